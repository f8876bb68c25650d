bayesdyn_test(program)
add_dependencies(test_program bayesdyn_program)
target_compile_options(test_program PRIVATE -O0)
set_source_files_properties(program.cpp PROPERTIES COMPILE_DEFINITIONS
  "BAYESDYN_PROGRAM=\"$<TARGET_FILE:bayesdyn_program>\";BAYESDYN_MPIEXEC=\"${MPIEXEC_EXECUTABLE}\"")
target_compile_definitions(test_program PRIVATE STORED_RESULTS="${CMAKE_CURRENT_SOURCE_DIR}")
# The longest test starts first, also where ctest has no earlier timings.
set_tests_properties(program PROPERTIES COST 1000)
