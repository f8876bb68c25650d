#include "bayesdyn/io/hdf5_setup.hpp"

#include <hdf5.h>

#include <cstdlib>

namespace bayesdyn {

void initialize_hdf5() {
  setenv("HDF5_USE_FILE_LOCKING", "FALSE", 0);
  H5dont_atexit();
  H5open();  // It hooks into MPI_Finalize only if MPI is running by now.
}

}  // namespace bayesdyn
