#include "io/write/netcdf_frame.hpp"

#include <hdf5.h>

#include <cstring>

#include "bayesdyn/core/version.hpp"

namespace bayesdyn {
namespace {

// HDF5 allocates a variable when it is first written to. Returns its HDF5 path, or "" if it is
// empty.
std::string allocate(const netcdf::Group& root, const std::string& path) {
  const std::size_t slash = path.find('/');
  const netcdf::Group group = slash == std::string::npos ? root : root.group(path.substr(0, slash));
  const netcdf::Variable variable = group.variable(path.substr(slash + 1));
  Hyperslab last = Hyperslab::whole(variable.shape());
  if (last.size() == 0) return "";
  for (std::size_t axis = 0; axis < last.count.size(); ++axis) {
    last.start[axis] = std::exchange(last.count[axis], 1) - 1;
  }
  const double zero = 0;
  variable.put(last, &zero);

  // netCDF-4 renames a variable that has the name of a dimension other than its own first.
  std::string name = variable.name();
  const std::vector<Dimension> own = variable.dimensions();
  for (const Dimension& dimension : group.dimensions()) {
    if (dimension.name == name && (own.empty() || own[0].name != name)) {
      name.insert(0, "_nc4_non_coord_");
    }
  }
  return path.substr(0, slash + 1) + name;
}

void find_offsets(const std::string& file_name, const std::vector<std::string>& paths,
                  std::vector<Index>& offsets) {
  const hid_t file = H5Fopen(file_name.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT);
  for (std::size_t i = 0; i < paths.size(); ++i) {
    if (paths[i].empty()) continue;
    const hid_t dataset = H5Dopen2(file, paths[i].c_str(), H5P_DEFAULT);
    offsets[i] = static_cast<Index>(H5Dget_offset(dataset));
    H5Dclose(dataset);
  }
  H5Fclose(file);
  for (std::size_t i = 0; i < paths.size(); ++i) {
    if (offsets[i] < 0) throw InputError("HDF5 has not allocated the variable {}", paths[i]);
  }
}

}  // namespace

std::vector<Index> create_netcdf(const Comm& comm, const OutputFile& output,
                                 const Definitions& define, const std::vector<std::string>& large) {
  std::vector<Index> offsets(large.size());
  all_or_throw(comm, [&] {
    if (!comm.is_root()) return;
    try {
      errno = 0;
      netcdf::File file = netcdf::File::create(output.temporary());
      file.set("Conventions", "CF-1.8");
      file.set("source", fmt::format("bayesdyn {}", version()));
      file.set("title", "Dynamics learned from snapshots");
      file.set("history", fmt::format("Written by bayesdyn {}", version()));
      define(file);
      for (const netcdf::Variable& variable : file.variables()) {
        if (!variable.text("long_name") && !variable.text("standard_name"))
          variable.set("long_name", variable.name());
      }
      std::vector<std::string> paths;
      paths.reserve(large.size());
      for (const std::string& path : large) paths.push_back(allocate(file, path));
      file.close();
      find_offsets(output.temporary(), paths, offsets);
    } catch (const InputError& error) {
      // netCDF calls every failed write an "HDF error".
      const bool full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
      throw InputError("cannot write {}: {}", output.name(),
                       full ? std::strerror(errno) : error.what());
    }
  });
  comm.broadcast_bytes(std::as_writable_bytes(std::span(offsets)));
  return offsets;
}

}  // namespace bayesdyn
