file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(bayesdyn-lfm-study ${sources})
# The studies spend their time in the library; optimising them would only slow the build.
target_compile_options(bayesdyn-lfm-study PRIVATE ${light_optimisation})
target_link_libraries(bayesdyn-lfm-study PRIVATE bayesdyn)
