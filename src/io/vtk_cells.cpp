#include "io/vtk_cells.hpp"

#include "io/hyperslab.hpp"

namespace bayesdyn::vtk_cells {

void append_structured_cells(const std::vector<Index>& shape, Index first_point, Mesh& mesh) {
  const std::vector<Index> strides = compute_strides(shape);
  std::vector<Index> cell_counts = shape;
  std::vector<Index> corners{0};
  Index dimension_count = 0;
  for (Index axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    if (shape[axis] == 1) continue;
    --cell_counts[axis];
    for (const Index corner : std::vector(corners)) corners.push_back(corner + strides[axis]);
    // A face's corners run around it.
    if (++dimension_count == 2) std::swap(corners[2], corners[3]);
  }
  constexpr std::array types{vertex, line, quad, hexahedron};
  for_each_offset(cell_counts, strides, first_point, [&](Index point) {
    for (const Index corner : corners) mesh.connectivity.push_back(point + corner);
    mesh.cell_ends.push_back(std::ssize(mesh.connectivity));
    mesh.cell_types.push_back(types[dimension_count]);
  });
}

}  // namespace bayesdyn::vtk_cells
