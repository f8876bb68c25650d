#!/usr/bin/env bash
# Builds and tests on a second set of libraries: MPICH, BLIS with the reference LAPACK, serial
# netCDF and HDF5, and Eigen 5. micromamba installs them from conda-forge into the user's cache,
# since an installed package must not refer to the checkout. Arguments go to ctest.
set -euo pipefail
# shellcheck source=jobs/setup.sh
source "$(dirname "$0")/setup.sh"

install_build_packages
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/bayesdyn-portability
[ -d "$prefix" ] || micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge \
  mpich scalapack 'libblas=*=*blis' liblapack 'libnetcdf=*=nompi*' 'hdf5=*=nompi*' eigen=5 \
  libdeflate liblzma-devel zlib

# As a cluster's environment modules would set them. The MPI wrappers call the usual compilers.
export PATH=$prefix/bin:$PATH CMAKE_PREFIX_PATH=$prefix MPICH_CC=gcc MPICH_CXX=g++ HDF5_CC=gcc
# Three ranks share two cores in some tests.
export MPIR_CVAR_ENABLE_HEAVY_YIELD=1

cmake -S . -B build-portability -G Ninja -DCMAKE_UNITY_BUILD=ON -DBLA_VENDOR=Generic \
  -DHDF5_PREFER_PARALLEL=OFF -DCMAKE_CXX_FLAGS_RELEASE='-O1 -DNDEBUG' --log-level=WARNING
cmake --build build-portability --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(job_count)}"
ldd build-portability/bin/bayesdyn | grep -E 'mpi|blas|blis|lapack|netcdf|hdf5'
# The excluded tests cover Debian's package, and the options of Open MPI's launcher and PMIx.
# Tests run one at a time, because BLIS's threads busy-wait when they share a core.
ctest --test-dir build-portability --output-on-failure --no-tests=error \
  --exclude-regex 'install_deb|cluster_(two_hosts|slurm)' "$@"
