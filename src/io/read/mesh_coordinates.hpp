#pragma once

#include "io/read/array.hpp"

namespace bayesdyn::reading {

/// The dimensions of a mesh's points or cells, which have this shape: "point" or "cell" if it is
/// unstructured, and otherwise z, y, x or, if curvilinear, k, j, i, with the prefix "cell_" for
/// cells.
std::vector<Dimension> make_mesh_dimensions(const std::vector<Index>& shape, bool is_cell_data,
                                            bool is_rectilinear);

/// Adds the mesh to the layout, with the coordinates of the points or cell centres that its
/// quantities lie on. The first rank holds them all. Does not communicate.
void add_mesh(const Comm& comm, const MeshSource& source, Layout& layout);

}  // namespace bayesdyn::reading
