set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED)
set(HDF5_PREFER_PARALLEL ON)
find_package(HDF5 REQUIRED COMPONENTS C)
set(BLA_VENDOR OpenBLAS)
find_package(LAPACK REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS program_options)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(FastFloat REQUIRED)
find_package(ZLIB REQUIRED)
find_package(Threads REQUIRED)

# Debian's CMake packages for ScaLAPACK and netCDF name files that do not exist.
find_library(SCALAPACK_LIBRARY NAMES scalapack-openmpi scalapack REQUIRED)
find_library(LAPACKE_LIBRARY lapacke REQUIRED)
find_library(NETCDF_LIBRARY NAMES netcdf_mpi netcdf REQUIRED)
find_path(NETCDF_INCLUDE_DIR netcdf_par.h REQUIRED
  HINTS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/netcdf/mpi/include)
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_file(CHART_JS chart.min.js REQUIRED PATH_SUFFIXES share/javascript/chart.js
  DOC "Chart.js 3, which each report embeds")
