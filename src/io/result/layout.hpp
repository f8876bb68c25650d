#pragma once

#include "io/write/grid_file.hpp"

namespace bayesdyn {

/// Adds the group `layout`, from which `get_layout` and `get_timeline` restore the input's.
void put_layout(const netcdf::Group& root, const GridFile& file, const Layout& layout,
                const Timeline& timeline);

/// With share `part` of `parts` of the coordinates' values, and for part 0 with any mesh.
Layout get_layout(const netcdf::Group& root, Index part, Index parts);
Timeline get_timeline(const netcdf::Group& root);

/// What follows the name of a field, such as "mode_real", in the variable that holds this quantity.
/// Empty if the quantities share a grid.
std::string get_field_suffix(const netcdf::Group& root, Index quantity);

/// Entries [first, first + count) of one quantity's maps in a field such as "mode_real". They count
/// through trajectories, modes and cells in C order.
RealVector read_map(const netcdf::Group& root, const std::string& field, Index quantity,
                    Index first, Index count);

}  // namespace bayesdyn
