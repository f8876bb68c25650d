add_executable(bayesdyn-benchmark main.cpp)
target_link_libraries(bayesdyn-benchmark PRIVATE bayesdyn Boost::program_options)
