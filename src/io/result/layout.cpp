#include "io/result/layout.hpp"

#include <algorithm>

#include "io/result/mesh_group.hpp"
#include "io/write/netcdf_arrays.hpp"
#include "io/write/time_coordinate.hpp"

namespace bayesdyn {
namespace {

using netcdf::Group;
using netcdf::required_count;
using netcdf::required_text;

struct Names {
  std::string input;
  std::string stored;
};

// Lists are numbered attributes, since a name may hold any separator.
void put_names(const Group& group, const std::string& key, const std::string& name,
               const GridFile& file) {
  group.set(key, name);
  if (file.stored_name(name) != name) group.set(key + "_stored_as", file.stored_name(name));
}

Names get_names(const Group& group, const std::string& key) {
  const std::string name = required_text(group, key);
  return {name, group.text(key + "_stored_as").value_or(name)};
}

std::vector<Names> get_list(const Group& group, std::string_view stem) {
  std::vector<Names> list;
  while (group.text(fmt::format("{}_{}", stem, list.size()))) {
    list.push_back(get_names(group, fmt::format("{}_{}", stem, list.size())));
  }
  return list;
}

// Entries [first, first + count) in C order.
RealVector read_entries(const netcdf::Variable& variable, Index first, Index count) {
  const std::vector<Index> shape = variable.shape();
  if (first + count > Hyperslab::whole(shape).size())
    throw InputError("the variable {} has the wrong shape", variable.name());
  RealVector values(count);
  double* next = values.data();
  for (const Hyperslab& box : split_into_hyperslabs(shape, first, count))
    variable.get(box, std::exchange(next, next + box.size()));
  return values;
}

Coordinate get_coordinate(const Group& root, const Names& names, const std::vector<Names>& grid,
                          Index part, Index parts) {
  const netcdf::Variable variable = root.variable(names.stored);
  const std::vector<Index> shape = variable.shape();
  Coordinate coordinate{names.input,
                        {},
                        variable.attributes(),
                        even_share(Hyperslab::whole(shape).size(), part, parts),
                        {}};
  for (const Dimension& dimension : variable.dimensions()) {
    const auto found = std::ranges::find(grid, dimension.name, &Names::stored);
    if (found == grid.end()) throw InputError("the coordinate {} is off the grid", names.stored);
    coordinate.dimensions.push_back(found->input);
  }
  const RealVector values = read_entries(variable, coordinate.range.first, coordinate.range.count);
  coordinate.values.assign(values.begin(), values.end());
  return coordinate;
}

Grid get_quantity_grid(const Group& group, const std::string& key, const Layout& layout) {
  Grid grid{{}, required_count(group, key + "_time_position")};
  for (const double axis : group.numbers(key + "_dimensions")) {
    if (!(axis >= 0 && axis < static_cast<double>(layout.dimensions.size())))
      throw InputError("the attribute {}_dimensions has the invalid index {}", key, axis);
    grid.dimensions.push_back(layout.dimensions[static_cast<std::size_t>(axis)]);
  }
  if (grid.time_position > std::ssize(grid.dimensions))
    throw InputError("the attribute {}_time_position exceeds the dimension count {}", key,
                     grid.dimensions.size());
  return grid;
}

}  // namespace

void put_layout(const Group& root, const GridFile& file, const Layout& layout,
                const Timeline& timeline) {
  const Group group = root.add_group("layout");
  const auto put_count = [&](const std::string& key, Index count) {
    group.set(key, {static_cast<double>(count)}, netcdf::Type::int32);
  };
  for (std::size_t i = 0; i < layout.dimensions.size(); ++i) {
    put_names(group, fmt::format("dimension_{}", i), layout.dimensions[i].name, file);
  }
  for (std::size_t i = 0; i < layout.coordinates.size(); ++i) {
    put_names(group, fmt::format("coordinate_{}", i), layout.coordinates[i].name, file);
  }
  put_count("named_channels", Index{!layout.channels.empty()});
  put_count("named_trajectories", Index{!layout.trajectories.empty()});
  put_count("time_position", layout.time_position);
  put_names(group, "time", layout.time.name, file);
  group.set("time_unit", layout.time.unit);
  if (layout.time.seconds) group.set("time_unit_seconds", std::vector{*layout.time.seconds});
  if (layout.time.has_dates()) {
    group.set("epoch", layout.time.epoch);
    group.set("calendar", layout.time.calendar);
    if (layout.time.counts_calendar_months) put_count("calendar_months", 1);
  }
  if (is_stored_in_days(layout.time)) {
    netcdf::put_array(group, "snapshot_time", {{"snapshot", timeline.size()}},
                      timeline.times.data(), "time in time_unit");
  }
  if (layout.mesh) put_mesh(group.add_group("mesh"), *layout.mesh);
  netcdf::put_array(group, "trajectory_start", {{"trajectory", timeline.trajectories()}},
                    timeline.starts.data(), "the position of each trajectory's first time");

  // As CF does for a map projection, a scalar variable holds each quantity's attributes.
  for (std::size_t i = 0; i < layout.quantities.size(); ++i) {
    const Quantity& quantity = layout.quantities[i];
    const std::string key = fmt::format("quantity_{}", i);
    group.set(key, quantity.name);
    if (!layout.grids.empty()) {
      std::vector<double> axes;
      for (const Dimension& dimension : layout.grids[i].dimensions) {
        axes.push_back(static_cast<double>(std::ranges::find(layout.dimensions, dimension) -
                                           layout.dimensions.begin()));
      }
      if (!axes.empty()) group.set(key + "_dimensions", axes, netcdf::Type::int32);
      put_count(key + "_time_position", layout.grids[i].time_position);
      group.set(key + "_suffix", file.get_suffix(i));
    }
    const signed char nothing = 0;
    const netcdf::Variable holder = netcdf::put_array(group, key, {}, &nothing, "", quantity.units);
    for (const Attribute& attribute : quantity.attributes) holder.set(attribute);
  }
}

Layout get_layout(const Group& root, Index part, Index parts) {
  const Group group = root.group("layout");
  Layout layout;
  const std::vector<Names> grid = get_list(group, "dimension");
  for (const Names& names : grid) {
    layout.dimensions.push_back({names.input, root.dimension(names.stored)});
  }
  for (const Names& names : get_list(group, "coordinate")) {
    layout.coordinates.push_back(get_coordinate(root, names, grid, part, parts));
  }
  for (const Names& names : get_list(group, "quantity")) {
    const netcdf::Variable holder =
        group.variable(fmt::format("quantity_{}", layout.quantities.size()));
    std::vector<Attribute> attributes = holder.attributes();
    std::erase_if(attributes, [](const Attribute& attribute) { return attribute.name == "units"; });
    layout.quantities.push_back({names.input, holder.text("units").value_or(""), attributes});
  }
  if (group.text("quantity_0_suffix")) {
    for (std::size_t q = 0; q < layout.quantities.size(); ++q)
      layout.grids.push_back(get_quantity_grid(group, fmt::format("quantity_{}", q), layout));
  }
  if (const auto mesh = group.find_group("mesh"); mesh && part == 0)
    layout.mesh = std::make_shared<const Mesh>(get_mesh(*mesh));
  layout.time_position = required_count(group, "time_position");
  if (layout.quantities.empty() || layout.time_position > std::ssize(grid)) {
    throw InputError("its layout is incomplete");
  }
  if (required_count(group, "named_channels") != 0 && !grid.empty()) {
    layout.channels = root.variable(grid.front().stored).get_strings();
  }
  if (required_count(group, "named_trajectories") != 0) {
    layout.trajectories = root.variable("trajectory").get_strings();
  }
  layout.time = {get_names(group, "time").input,
                 required_text(group, "time_unit"),
                 {},
                 group.text("epoch").value_or(""),
                 group.text("calendar").value_or(""),
                 !group.numbers("calendar_months").empty()};
  for (const double seconds : group.numbers("time_unit_seconds")) layout.time.seconds = seconds;
  return layout;
}

std::string get_field_suffix(const Group& root, Index quantity) {
  return root.group("layout").text(fmt::format("quantity_{}_suffix", quantity)).value_or("");
}

RealVector read_map(const Group& root, const std::string& field, Index quantity, Index first,
                    Index count) {
  const std::string suffix = get_field_suffix(root, quantity);
  const netcdf::Variable variable = root.variable(field + suffix);
  const Index stride = suffix.empty() ? Hyperslab::whole(variable.shape()).size() /
                                            std::ssize(get_list(root.group("layout"), "quantity"))
                                      : 0;
  return read_entries(variable, quantity * stride + first, count);
}

Timeline get_timeline(const Group& root) {
  const Group group = root.group("layout");
  const std::string name = get_names(group, "time").stored;
  Timeline timeline{
      netcdf::get_matrix<double>(group.find_variable("snapshot_time").value_or(root.variable(name)),
                                 root.dimension(name), 1),
      group.variable("trajectory_start").get_all<Index>()};
  timeline.validate();
  return timeline;
}

}  // namespace bayesdyn
