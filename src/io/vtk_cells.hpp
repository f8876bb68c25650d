#pragma once

#include "bayesdyn/io/dataset.hpp"

/// VTK's numbers for the types of cell.
namespace bayesdyn::vtk_cells {

inline constexpr Index vertex = 1;
inline constexpr Index poly_vertex = 2;
inline constexpr Index line = 3;
inline constexpr Index poly_line = 4;
inline constexpr Index triangle = 5;
inline constexpr Index triangle_strip = 6;
inline constexpr Index polygon = 7;
inline constexpr Index quad = 9;
inline constexpr Index hexahedron = 12;

/// Appends the cells of a structured mesh with these point counts along z, y and x, whose first
/// point has the index `first_point`.
void append_structured_cells(const std::vector<Index>& shape, Index first_point, Mesh& mesh);

/// Whether a dimension of VTK input counts cells rather than points, or a vector's components.
inline bool is_cell_dimension(const Dimension& dimension) {
  return dimension.name.starts_with("cell");
}
inline bool is_component_dimension(const Dimension& dimension) {
  return dimension.name.starts_with("component_of_");
}

}  // namespace bayesdyn::vtk_cells
