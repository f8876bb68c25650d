#pragma once

#include "bayesdyn/io/write.hpp"

namespace bayesdyn {

/// Writes a file for each time, NAME_0000.vtu and so on, and their collection to the temporary file
/// of `output`, NAME.pvd. The ranks divide the times. No file may be one of `inputs`. Collective.
template <class S>
void write_vtk_series(const Comm& comm, const OutputFile& output,
                      const std::vector<std::string>& inputs, const std::vector<Field>& fields,
                      const Layout& layout, const Timeline& timeline, RowRange range,
                      const RowBlocks<S>& blocks, const Progress& progress);

}  // namespace bayesdyn
