add_executable(bayesdyn-scaling main.cpp)
target_compile_options(bayesdyn-scaling PRIVATE ${light_optimisation})
target_link_libraries(bayesdyn-scaling PRIVATE bayesdyn Boost::program_options)
