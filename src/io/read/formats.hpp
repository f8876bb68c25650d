#pragma once

#include "bayesdyn/io/read.hpp"
#include "io/local_file.hpp"
#include "io/read/array.hpp"

namespace bayesdyn::reading {

enum class Format { text, npy, npz, netcdf3, hdf5, matlab5, vtk };

/// By the file's first bytes. netCDF-4 and MATLAB 7.3 files are HDF5. Throws InputError for kinds
/// of file that we know and do not read.
Format detect_format(const Bytes& file);

/// The arrays in a file. A text table is one array of lines by columns, read whole at once.
Catalog read_catalog(const std::string& path, const ReadOptions& options = {});

std::vector<Variable> text_variables(const std::string& path, const ReadOptions& options);
Variable read_npy_variable(const std::shared_ptr<const Bytes>& file);
std::vector<Variable> read_matlab5_variables(const std::shared_ptr<const Bytes>& file);
Catalog read_npz_catalog(const std::string& path);
Catalog read_netcdf3_catalog(const std::shared_ptr<const Bytes>& file);
Catalog read_hdf5_catalog(const std::shared_ptr<const Bytes>& file);
Catalog read_vtk_catalog(const std::string& path);

}  // namespace bayesdyn::reading
