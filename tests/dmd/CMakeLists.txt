bayesdyn_test(dmd RANKS 2 3)

add_test(NAME calibration COMMAND bayesdyn-calibration --sets 24)
set_tests_properties(calibration PROPERTIES TIMEOUT ${test_timeout} ENVIRONMENT "${test_environment}")
