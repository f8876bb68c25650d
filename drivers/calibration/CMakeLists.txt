file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(bayesdyn-calibration ${sources})
target_link_libraries(bayesdyn-calibration PRIVATE bayesdyn Boost::program_options)
