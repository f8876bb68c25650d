cmake_minimum_required(VERSION 4.4)
project(embed LANGUAGES C CXX)

set(BAYESDYN_GIT "" CACHE STRING "A git URL to build bayesdyn from, instead of an installed copy")
if(BAYESDYN_GIT)
  include(FetchContent)
  FetchContent_Declare(bayesdyn GIT_REPOSITORY ${BAYESDYN_GIT} GIT_TAG main)
  FetchContent_MakeAvailable(bayesdyn)
else()
  find_package(bayesdyn 0.1 REQUIRED)
endif()

add_executable(embed main.cpp)
target_link_libraries(embed PRIVATE bayesdyn::bayesdyn)
