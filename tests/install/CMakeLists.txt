# Checked for warnings here, and linked by the tests as a user's project would link it.
add_library(embed_example OBJECT ${PROJECT_SOURCE_DIR}/examples/embed/main.cpp)
target_link_libraries(embed_example PRIVATE bayesdyn)

list(APPEND test_environment CXX=${CMAKE_CXX_COMPILER} CMAKE_GENERATOR=${CMAKE_GENERATOR}
  MPIEXEC=${MPIEXEC_EXECUTABLE} UNITY=$<BOOL:${CMAKE_UNITY_BUILD}>)
foreach(route IN ITEMS find_package deb fetch_content)
  add_test(NAME install_${route} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install_test.sh ${route}
    ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
  set_tests_properties(install_${route} PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77
    ENVIRONMENT "${test_environment}")
endforeach()
