#pragma once

#include "bayesdyn/io/output_file.hpp"

namespace bayesdyn {

/// Writes the modes in a result of `fit` or `dmd` on the input's mesh or grid, as .vtu, .vts or
/// .vti, and commits the file. The first rank holds the mesh and one map at a time. Returns the
/// file's size in bytes. Collective.
Index export_modes(const Comm& comm, const std::string& result_path, const OutputFile& output);

}  // namespace bayesdyn
