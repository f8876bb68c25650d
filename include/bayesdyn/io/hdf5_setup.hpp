#pragma once

namespace bayesdyn {

/// Turns off HDF5's file locking, which some Lustre, GPFS and NFS mounts refuse, unless
/// HDF5_USE_FILE_LOCKING is set. Also keeps HDF5 from shutting down with MPI or at exit, where
/// version 1.10 crashes if a file could not be closed, as on a full disk. For `main` only, before
/// MPI starts.
void initialize_hdf5();

}  // namespace bayesdyn
