#pragma once

#include <functional>

#include "bayesdyn/io/output_file.hpp"
#include "io/netcdf.hpp"

namespace bayesdyn {

/// Defines a file's contents and writes the small ones.
using Definitions = std::function<void(const netcdf::Group& root)>;

/// Has the first rank create the output's temporary file as netCDF-4, and returns to all ranks the
/// byte offsets of the `large` variables ("name" or "group/name"), whose contiguous storage is
/// allocated but not filled. Ranks then write their parts as plain bytes, at the disk's speed:
/// MPI-IO would wait for the whole file to be synced, and serial HDF5 rewrites short runs many
/// times over. Collective.
std::vector<Index> create_netcdf(const Comm& comm, const OutputFile& output,
                                 const Definitions& define,
                                 const std::vector<std::string>& large = {});

}  // namespace bayesdyn
