#include "bayesdyn/io/row_names.hpp"

#include <algorithm>
#include <charconv>
#include <ranges>

namespace bayesdyn {
namespace {

// The cell that indices such as "_2_8" name.
std::optional<Index> find_cell(const Grid& grid, std::string_view indices) {
  Index cell = 0;
  for (const Dimension& dimension : grid.dimensions) {
    if (!indices.starts_with('_')) return {};
    Index index = -1;
    const char* end = std::from_chars(indices.begin() + 1, indices.end(), index).ptr;
    if (index < 0 || index >= dimension.size) return {};
    cell = cell * dimension.size + index;
    indices.remove_prefix(end - indices.begin());
  }
  if (!indices.empty()) return {};
  return cell;
}

}  // namespace

std::string row_name(const Layout& layout, Index row) {
  if (!layout.channels.empty()) return layout.channels[row];
  const std::vector<Index> starts = layout.get_quantity_starts();
  const Index quantity = find_segment_index(starts, row);
  const Grid grid = layout.get_grid(quantity);
  Index cell = row - starts[quantity];
  std::string indices;
  for (const Dimension& axis : std::views::reverse(grid.dimensions)) {
    indices.insert(0, fmt::format("_{}", cell % axis.size));
    cell /= axis.size;
  }
  return layout.quantities[quantity].name + indices;
}

Index find_row(const Layout& layout, const std::string& name) {
  if (const auto found = std::ranges::find(layout.channels, name); found != layout.channels.end()) {
    return found - layout.channels.begin();
  }
  // In a table, an index from 0 would be mistaken for a column's position from 1.
  if (layout.channels.empty() || layout.dimensions.at(0).name != "channel") {
    for (Index v = 0; v < std::ssize(layout.quantities); ++v) {
      const std::string& quantity = layout.quantities[v].name;
      std::optional<Index> cell;
      if (name.starts_with(quantity))
        cell = find_cell(layout.get_grid(v), name.substr(quantity.size()));
      if (!cell && layout.quantities.size() == 1) cell = find_cell(layout.get_grid(v), "_" + name);
      if (cell) return layout.get_quantity_starts()[v] + *cell;
    }
  }
  throw InputError("there is no channel '{}'; they run from '{}' to '{}'", name,
                   row_name(layout, 0), row_name(layout, layout.rows() - 1));
}

std::string trajectory_name(const Layout& layout, Index trajectory) {
  return layout.trajectories.empty() ? std::to_string(trajectory + 1)
                                     : layout.trajectories[trajectory];
}

}  // namespace bayesdyn
