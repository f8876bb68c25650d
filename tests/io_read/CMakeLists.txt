bayesdyn_test(io_read RANKS 2 3)
target_compile_definitions(test_io_read PRIVATE SAMPLE_FILES="${CMAKE_CURRENT_SOURCE_DIR}/files")
