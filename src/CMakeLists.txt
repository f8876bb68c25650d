file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
include(../cmake/embed.cmake)
bayesdyn_embed(${CMAKE_CURRENT_BINARY_DIR}/assets.cpp chart_js ${CHART_JS}
  report_js ${CMAKE_CURRENT_SOURCE_DIR}/report/assets/report.js
  report_css ${CMAKE_CURRENT_SOURCE_DIR}/report/assets/report.css)

# Most compile time goes into instantiating the same templates in every file. Under CMAKE_UNITY_BUILD
# a folder's files are compiled together, so their private names must differ.
function(bayesdyn_group_by_directory)
  foreach(source IN LISTS ARGN)
    cmake_path(GET source PARENT_PATH directory)
    cmake_path(GET directory FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
bayesdyn_group_by_directory(${sources})

add_library(bayesdyn STATIC ${sources} ${CMAKE_CURRENT_BINARY_DIR}/assets.cpp)
add_library(bayesdyn::bayesdyn ALIAS bayesdyn)
set_target_properties(bayesdyn PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD_MODE GROUP)
target_compile_features(bayesdyn PUBLIC cxx_std_23)
target_include_directories(bayesdyn
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(bayesdyn SYSTEM
  PRIVATE ${format_include_directories} ${RANDOM123_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR})
# Matrices cross the library's boundary, so callers must allocate and multiply them as it does,
# whatever vector instructions they compile for.
target_compile_definitions(bayesdyn PUBLIC EIGEN_USE_BLAS EIGEN_MAX_ALIGN_BYTES=64)
set_source_files_properties(core/version.cpp
  PROPERTIES COMPILE_DEFINITIONS BAYESDYN_VERSION="${PROJECT_VERSION}")
target_link_libraries(bayesdyn
  PUBLIC Eigen3::Eigen MPI::MPI_CXX LAPACK::LAPACK fmt::fmt
  PRIVATE $<BUILD_INTERFACE:Boost::headers> $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>
          ${NETCDF_LIBRARY} HDF5::HDF5 ${format_libraries} ${CMAKE_DL_LIBS}
          ${SCALAPACK_LIBRARY} ZLIB::ZLIB $<BUILD_INTERFACE:FastFloat::fast_float>)
if(BAYESDYN_PRECOMPILE_HEADERS)
  target_precompile_headers(bayesdyn PRIVATE core/precompiled.hpp)
endif()
