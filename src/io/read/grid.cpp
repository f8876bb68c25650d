#include "io/read/grid.hpp"

#include <array>

#include "io/read/conventions.hpp"
#include "io/read/gather.hpp"
#include "io/read/unpack.hpp"
#include "io/words.hpp"

namespace bayesdyn::reading {
namespace {

// False if it is not a real variable on the grid.
bool add_coordinate(const Comm& comm, const Variable* stored, bool by_name, Layout& layout) {
  if (stored == nullptr || stored->element.complex || stored->read_strings) return false;
  const Variable variable = remove_time_axis(*stored, layout);
  const std::string name = variable.base_name();
  const auto axes = match_axes(layout.dimensions, variable, by_name);
  if (!axes || name == layout.time.name || variable.text("units").contains(" since ")) return false;
  if (std::ranges::contains(layout.coordinates, name, &Coordinate::name)) return true;
  const RowRange range = even_share(comm, Hyperslab::whole(variable.shape()).size());
  Coordinate coordinate{name,
                        {},
                        get_unpacked_attributes(variable),
                        range,
                        read_values(variable, range.first, range.count)};
  for (const Index axis : *axes) {
    if (axis >= 0) coordinate.dimensions.push_back(layout.dimensions[axis].name);
  }
  layout.coordinates.push_back(std::move(coordinate));
  return true;
}

// A map projection's attributes are often carried by a character, whose value has no meaning.
bool add_text_mapping(const Comm& comm, const Catalog& file, const std::string& name,
                      Layout& layout) {
  const auto found = std::ranges::find(file.text_variables, name, &Variable::base_name);
  if (found == file.text_variables.end()) return false;
  Variable scalar = make_memory_variable(name, {}, {0});
  scalar.attributes = found->attributes;
  return add_coordinate(comm, &scalar, true, layout);
}

// In formats without names, a vector called x is the coordinate of the one axis of its length.
std::vector<std::string> add_unnamed_coordinates(const Comm& comm, const Catalog& file,
                                                 const Variable& field, Layout& layout) {
  std::vector<std::string> added;
  for (const char* name : {"x", "y", "z", "lat", "lon", "latitude", "longitude", "depth"}) {
    const Variable* vector = file.find_near(field, name);
    if (vector == nullptr || vector == &field || vector->long_axes() != 1) continue;
    const Index length = std::ranges::max(vector->shape());
    if (std::ranges::count(layout.dimensions, length, &Dimension::size) == 1 &&
        add_coordinate(comm, vector, false, layout)) {
      added.emplace_back(name);
    }
  }
  return added;
}

// The first and last value of a dimension's coordinate, or gaps if it has none.
std::array<double, 2> read_end_values(const Variable* coordinate, Index size) {
  if (coordinate == nullptr || coordinate->element.complex ||
      coordinate->shape() != std::vector{size}) {
    return {gap, gap};
  }
  return {read_values(*coordinate, 0, 1)[0], read_values(*coordinate, size - 1, 1)[0]};
}

// Stations without identifiers are known by their positions, which may differ by rounding.
void require_same_stations(const Catalog& file, const Catalog& first, const Dimension& axis) {
  constexpr double tolerance_degrees = 0.05;
  constexpr Index max_compared = 1000;
  for (const Variable& position : first.variables) {
    const Variable* other = position.dimensions == std::vector{axis} &&
                                    get_geographic_axis(position) != GeographicAxis::none
                                ? file.find(position.name)
                                : nullptr;
    if (other == nullptr || other->dimensions != position.dimensions) continue;
    const auto is_near = [](double a, double b) {
      return !(std::abs(std::remainder(a - b, 360)) > tolerance_degrees);
    };
    const Index count = std::min(axis.size, max_compared);
    if (!std::ranges::equal(read_values(position, 0, count), read_values(*other, 0, count),
                            is_near)) {
      throw InputError("{} along {} differs between {} and {}", position.name, axis.name,
                       first.path, file.path);
    }
  }
}

}  // namespace

std::optional<std::vector<Index>> match_axes(const std::vector<Dimension>& grid,
                                             const Variable& variable, bool by_name) {
  std::vector<Index> axes;
  auto next = grid.begin();
  for (const Dimension& dimension : variable.dimensions) {
    auto found = std::ranges::find(grid, dimension.name, &Dimension::name);
    if (found == grid.end() && !by_name && dimension.size != 1) {
      found = std::ranges::find(next, grid.end(), dimension.size, &Dimension::size);
      if (found != grid.end()) next = found + 1;
    }
    const bool absent = found == grid.end();
    if (absent ? by_name || dimension.size != 1 : found->size != dimension.size) return {};
    axes.push_back(absent ? -1 : found - grid.begin());
  }
  return axes;
}

Variable remove_time_axis(const Variable& variable, const Layout& layout) {
  const auto time = std::ranges::find(variable.dimensions, layout.time.name, &Dimension::name);
  if (time == variable.dimensions.end() || variable.axes() == 1 || time->size == 0) return variable;
  return select_index(variable, time - variable.dimensions.begin(), 0);
}

std::vector<Dimension> get_cell_dimensions(const Variable& variable,
                                           std::optional<Index> time_axis) {
  std::vector<Dimension> dimensions;
  for (Index axis = 0; axis < variable.axes(); ++axis) {
    if (axis == time_axis) continue;
    Dimension dimension = variable.dimensions[axis];
    if (dimension.name.empty() ||
        std::ranges::contains(dimensions, dimension.name, &Dimension::name)) {
      dimension.name = fmt::format("dim_{}", axis);
    }
    dimensions.push_back(std::move(dimension));
  }
  return dimensions;
}

void add_quantity(const Comm& comm, const Catalog& file, const Variable& variable, Layout& layout) {
  Quantity quantity{variable.base_name(), variable.text("units"),
                    get_unpacked_attributes(variable)};
  std::erase_if(quantity.attributes, [](const Attribute& one) { return one.name == "units"; });
  if (std::ranges::contains(layout.quantities, quantity.name, &Quantity::name)) {
    quantity.name = variable.name;
    std::ranges::replace(quantity.name, '/', '_');
  }
  const auto add = [&](const std::string& name) {
    const Variable* other = file.find_near(variable, name);
    return other != &variable && add_coordinate(comm, other, true, layout);
  };
  for (const Dimension& dimension : layout.dimensions) add(dimension.name);

  std::vector<std::string> auxiliary = variable.words("coordinates");
  for (const Variable& other : file.variables) {
    if (variable.has_named_dimensions() && get_geographic_axis(other) != GeographicAxis::none &&
        other.axes() > 0 &&
        std::ranges::all_of(other.dimensions,
                            [&](const Dimension& axis) {
                              return std::ranges::contains(variable.dimensions, axis);
                            }) &&
        !std::ranges::contains(auxiliary, other.base_name()) &&
        !std::ranges::contains(variable.dimensions, other.base_name(), &Dimension::name)) {
      auxiliary.push_back(other.base_name());
    }
  }
  std::erase_if(auxiliary, std::not_fn(add));
  if (!variable.has_named_dimensions()) {
    auxiliary = add_unnamed_coordinates(comm, file, variable, layout);
  }
  std::string names;
  for (const std::string& name : auxiliary) names += (names.empty() ? "" : " ") + name;
  if (!names.empty()) quantity.attributes.push_back({"coordinates", names});
  if (const std::string mapping = variable.text("grid_mapping");
      add(mapping) || add_text_mapping(comm, file, mapping, layout)) {
    quantity.attributes.push_back({"grid_mapping", mapping});
  }
  layout.quantities.push_back(std::move(quantity));
}

void require_same_order(const Catalog& file, const Variable& variable, const Catalog& first,
                        const Layout& layout) {
  for (const Dimension& axis : layout.dimensions) {
    const Variable* reference = first.find(axis.name);
    const GeographicAxis kind =
        reference != nullptr ? get_geographic_axis(*reference) : GeographicAxis::none;
    // One file's lat is another's latitude.
    const auto own = std::ranges::find_if(variable.dimensions, [&](const Dimension& other) {
      const Variable* coordinate = file.find_near(variable, other.name);
      return other.size == axis.size &&
             (other.name == axis.name || (kind != GeographicAxis::none && coordinate != nullptr &&
                                          get_geographic_axis(*coordinate) == kind));
    });
    if (axis.size < 2 || own == variable.dimensions.end()) continue;
    const auto [from, to] = read_end_values(file.find_near(variable, own->name), axis.size);
    const auto [first_from, first_to] = read_end_values(reference, axis.size);
    // Other coordinates may be staggered, or follow a moving frame.
    const bool shifted =
        kind != GeographicAxis::none && std::abs(std::remainder(from - first_from, 360)) >
                                            std::abs(first_to - first_from) / (axis.size - 1);
    if (shifted || (to - from) * (first_to - first_from) < 0) {
      throw InputError("{} runs from {:g} to {:g} in {}, but from {:g} to {:g} in {}", axis.name,
                       first_from, first_to, first.path, from, to, file.path);
    }
    const std::vector<std::string> labels = read_labels(file, axis.name);
    if (const auto first_labels = labels.empty() ? labels : read_labels(first, axis.name);
        !first_labels.empty() && labels != first_labels) {
      throw InputError("the names along {} differ between {} and {}", axis.name, first.path,
                       file.path);
    }
    if (labels.empty() && reference == nullptr) require_same_stations(file, first, axis);
  }
}

}  // namespace bayesdyn::reading
