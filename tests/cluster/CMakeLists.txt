bayesdyn_test(cluster RANKS 2 3)

add_library(network_file_system MODULE preload/network_file_system.cpp)
target_compile_features(network_file_system PRIVATE cxx_std_23)
# HDF5's definitions decide whether the program calls pwrite or pwrite64.
target_link_libraries(network_file_system PRIVATE ${CMAKE_DL_LIBS} $<COMPILE_ONLY:HDF5::HDF5>)
set_target_properties(network_file_system
  PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

# The last three make namespaces of their own, and skip themselves without root.
foreach(script IN ITEMS signals kill shared_files full_disk two_hosts slurm)
  add_test(NAME cluster_${script}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script}_test.sh $<TARGET_FILE_DIR:bayesdyn_program>)
  set_tests_properties(cluster_${script} PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77
    ENVIRONMENT "${test_environment}")
endforeach()
