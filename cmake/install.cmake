include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/bayesdyn)
set_target_properties(bayesdyn_program PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS bayesdyn_program)
install(TARGETS bayesdyn EXPORT bayesdyn INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/bayesdyn TYPE INCLUDE)
install(DIRECTORY docs examples TYPE DOC)
install(DIRECTORY jobs/slurm TYPE DOC USE_SOURCE_PERMISSIONS)
install(EXPORT bayesdyn NAMESPACE bayesdyn:: FILE bayesdyn-targets.cmake
  DESTINATION ${package_folder})
write_basic_package_version_file(bayesdyn-config-version.cmake COMPATIBILITY SameMinorVersion)
configure_file(cmake/bayesdyn-config.cmake.in bayesdyn-config.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/bayesdyn-config.cmake
  ${PROJECT_BINARY_DIR}/bayesdyn-config-version.cmake DESTINATION ${package_folder})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The bayesdyn project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS openmpi-bin)
# What a program needs in order to link the library.
string(JOIN ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS libdeflate-dev libeigen3-dev libfmt-dev
  libhdf5-openmpi-dev liblz4-dev liblzma-dev libnetcdf-mpi-dev libopenblas-dev libopenmpi-dev
  libpugixml-dev libscalapack-openmpi-dev libzip-dev zlib1g-dev)
if(BAYESDYN_NATIVE)
  # Such a package runs only on processors like this one, and its version says so.
  set(CPACK_DEBIAN_PACKAGE_RELEASE native)
endif()
include(CPack)
