#pragma once

#include <array>

#include "bayesdyn/io/dataset.hpp"

namespace bayesdyn {

/// Empty if it is absent or numeric.
std::string get_text_attribute(const Coordinate& coordinate, std::string_view name);

/// The coordinates on a grid that give x, y and z, by their attributes or names; null for none.
std::array<const Coordinate*, 3> find_spatial_coordinates(const Layout& layout, const Grid& grid);

/// A quantity's grid, and apart from it the length of a last axis that counts a vector's
/// components.
struct SpatialGrid {
  Grid grid;
  Index component_count = 1;
};
SpatialGrid get_spatial_grid(const Layout& layout, Index quantity);

}  // namespace bayesdyn
