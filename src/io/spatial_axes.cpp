#include "io/spatial_axes.hpp"

#include "io/vtk_cells.hpp"
#include "io/words.hpp"

namespace bayesdyn {
namespace {

// 0 for x, 1 for y and 2 for z.
std::optional<int> find_direction(const Coordinate& coordinate) {
  const std::string axis = lower_case(get_text_attribute(coordinate, "axis"));
  const std::string units = lower_case(get_text_attribute(coordinate, "units"));
  std::string name = lower_case(coordinate.name);
  if (name.starts_with("cell_")) name.erase(0, 5);
  if (axis == "x" || units.ends_with("east") || is_one_of(name, {"x", "lon", "longitude"}))
    return 0;
  if (axis == "y" || units.ends_with("north") || is_one_of(name, {"y", "lat", "latitude"}))
    return 1;
  if (axis == "z" || name == "z") return 2;
  return {};
}

}  // namespace

std::string get_text_attribute(const Coordinate& coordinate, std::string_view name) {
  const auto found = std::ranges::find(coordinate.attributes, name, &Attribute::name);
  const auto* text =
      found == coordinate.attributes.end() ? nullptr : std::get_if<std::string>(&found->value);
  return text != nullptr ? *text : "";
}

std::array<const Coordinate*, 3> find_spatial_coordinates(const Layout& layout, const Grid& grid) {
  std::array<const Coordinate*, 3> found{};
  const auto is_on_grid = [&](const std::string& name) {
    return std::ranges::contains(grid.dimensions, name, &Dimension::name);
  };
  for (const Coordinate& coordinate : layout.coordinates) {
    const std::optional<int> direction = find_direction(coordinate);
    if (direction && found[*direction] == nullptr && !coordinate.dimensions.empty() &&
        std::ranges::all_of(coordinate.dimensions, is_on_grid)) {
      found[*direction] = &coordinate;
    }
  }
  return found;
}

SpatialGrid get_spatial_grid(const Layout& layout, Index quantity) {
  SpatialGrid spatial{layout.get_grid(quantity)};
  std::vector<Dimension>& dimensions = spatial.grid.dimensions;
  if (!dimensions.empty() && vtk_cells::is_component_dimension(dimensions.back())) {
    spatial.component_count = dimensions.back().size;
    dimensions.pop_back();
  }
  return spatial;
}

}  // namespace bayesdyn
