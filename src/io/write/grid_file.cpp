#include "io/write/grid_file.hpp"

#include <algorithm>

#include "bayesdyn/io/row_names.hpp"
#include "io/write/netcdf_arrays.hpp"
#include "io/write/time_coordinate.hpp"

namespace bayesdyn {
namespace {

using netcdf::Type;

// A map projection is a variable that fields name in `grid_mapping`, not in `coordinates`.
bool is_auxiliary(const Coordinate& coordinate) {
  return coordinate.dimensions != std::vector{coordinate.name} &&
         !std::ranges::contains(coordinate.attributes, "grid_mapping_name", &Attribute::name);
}

bool share_units(std::span<const Quantity> quantities) {
  return std::ranges::count(quantities, quantities.front().units, &Quantity::units) ==
         std::ssize(quantities);
}

void define_times(const netcdf::Group& root, const Dimension& dimension, const Layout& layout,
                  const Timeline& timeline) {
  put_time_coordinate(root, dimension.name, layout.time, timeline.times);
  if (timeline.trajectories() == 1 && layout.trajectories.empty()) return;
  std::vector<std::string> labels;
  std::vector<Index> indices;
  for (Index j = 0; j < timeline.trajectories(); ++j) {
    labels.push_back(trajectory_name(layout, j));
    indices.insert(indices.end(), timeline.length(j), j);
  }
  netcdf::put_labels(root, "trajectory", "trajectory", labels);
  netcdf::put_array(root, "trajectory_index", {dimension}, indices.data(),
                    "the position, from 0, of each time's trajectory");
}

void define_quantities(const netcdf::Group& root, std::span<const Quantity> quantities) {
  if (quantities.size() == 1) return;
  std::vector<std::string> names;
  std::vector<std::string> units;
  for (const Quantity& quantity : quantities) {
    names.push_back(quantity.name);
    units.push_back(quantity.units);
  }
  netcdf::put_labels(root, "variable", "variable", names);
  netcdf::put_labels(root, "variable_units", "variable", units);
}

}  // namespace

GridFile::GridFile(const Comm& comm, const Layout& layout, const Timeline& timeline, RowRange range,
                   std::set<std::string> reserved)
    : comm_(comm),
      layout_(layout),
      timeline_(timeline),
      range_(range),
      reserved_(std::move(reserved)) {
  reserved_.insert("complex");
  if (layout.quantities.size() > 1) reserved_.insert({"variable", "variable_units"});
  if (layout.grids.empty()) stacks_.push_back({layout.get_grid(0), layout.quantities, 0, ""});
  const std::vector<Index> starts = layout.get_quantity_starts();
  for (std::size_t q = 0; q < layout.grids.size(); ++q) {
    stacks_.push_back({layout.grids[q], std::span(layout.quantities).subspan(q, 1), starts[q],
                       "_" + stored_name(layout.quantities[q].name)});
  }
  if (timeline.trajectories() > 1 || !layout.trajectories.empty()) {
    reserved_.insert({"trajectory", "trajectory_index"});
  }
}

template <class S>
void GridFile::add(const std::vector<Field>& fields, std::optional<std::vector<Dimension>> axes,
                   RowBlocks<S> blocks) {
  for (const Stack& stack : stacks_) {
    for (const Field& field : fields) reserved_.insert(field.name + stack.suffix);
    const RowOrder order =
        axes ? make_row_order({stack.grid.dimensions, 0}, Grid{*axes}.get_cell_count())
             : make_row_order(stack.grid, timeline_.size());
    auto write = [this, &stack, order, blocks](const std::vector<ArrayLocation>& arrays,
                                               RowRange range, const Progress& progress) {
      const Index total = stack.grid.get_cell_count() * std::ssize(stack.quantities);
      const Index first = std::clamp<Index>(range.first - stack.first_row, 0, total);
      const Index end = std::clamp<Index>(range.end() - stack.first_row, 0, total);
      const Index skipped = stack.first_row + first - range.first;
      const RowBlocks<S> own_blocks = [&](Index row, Index count) {
        return blocks(skipped + row, count);
      };
      write_rows(comm_, arrays, order, {first, end - first, total}, own_blocks, progress);
    };
    sets_.push_back({fields, &stack, axes, is_complex<S>, std::move(write)});
  }
}

template <class S>
void GridFile::add_series(const std::vector<Field>& fields, RowBlocks<S> blocks) {
  add(fields, {}, std::move(blocks));
}

template <class S>
void GridFile::add_maps(const std::vector<Field>& fields, const std::vector<Dimension>& axes,
                        RowBlocks<S> blocks) {
  for (const Dimension& axis : axes) reserved_.insert(axis.name);
  add(fields, axes, std::move(blocks));
}

std::vector<Dimension> GridFile::by_trajectory(std::vector<Dimension> axes) const {
  if (timeline_.trajectories() > 1) {
    axes.insert(axes.begin(), {"trajectory", timeline_.trajectories()});
  }
  return axes;
}

// A table's header may hold what a netCDF name may not.
std::string GridFile::stored_name(const std::string& name) const {
  constexpr std::size_t longest = 200;
  std::string stored = name.size() <= longest ? name : name.substr(0, longest);
  for (char& letter : stored) {
    const bool cut_letter = name.size() > longest && isascii(letter) == 0;
    if (letter == '/' || std::iscntrl(static_cast<unsigned char>(letter)) != 0 || cut_letter) {
      letter = '_';
    }
  }
  if (stored.ends_with(' ')) stored.back() = '_';
  const bool starts_well =
      isascii(stored[0]) == 0 || std::isalnum(stored[0]) != 0 || stored[0] == '_';
  return starts_well && !reserved_.contains(stored) ? stored : "input_" + stored;
}

std::vector<Dimension> GridFile::get_stored_dimensions(std::vector<Dimension> dimensions) const {
  for (Dimension& dimension : dimensions) dimension.name = stored_name(dimension.name);
  return dimensions;
}

void GridFile::define_grid(const netcdf::Group& root) const {
  define_times(root, time(), layout_, timeline_);
  define_quantities(root, stacks_.front().quantities);
  const std::vector<Dimension> grid = get_stored_dimensions(layout_.dimensions);
  if (!layout_.channels.empty()) {
    netcdf::put_labels(root, grid.at(0).name, grid.at(0).name, layout_.channels);
  }
  for (const Coordinate& coordinate : layout_.coordinates) {
    std::vector<Dimension> dimensions;
    dimensions.reserve(coordinate.dimensions.size());
    for (const std::string& name : coordinate.dimensions) {
      dimensions.push_back(*std::ranges::find(grid, stored_name(name), &Dimension::name));
    }
    const netcdf::Variable variable =
        netcdf::add_array(root, stored_name(coordinate.name), Type::float64, dimensions);
    for (const Attribute& attribute : coordinate.attributes) variable.set(attribute);
  }
}

void GridFile::describe(const netcdf::Variable& variable, const Field& field,
                        const FieldSet& set) const {
  variable.set("_FillValue", std::vector{gap});
  const std::span<const Quantity> quantities = set.stack->quantities;
  const bool is_quantity = field.long_name.empty() && quantities.size() == 1;
  for (const Attribute& attribute : quantities.front().attributes) {
    const bool stale = attribute.name == "coordinates" || attribute.name == "actual_range";
    if (attribute.name == "grid_mapping" || (is_quantity && !stale)) variable.set(attribute);
  }
  if (!field.long_name.empty()) variable.set("long_name", field.long_name);
  if (field.has_units && share_units(quantities) && !quantities.front().units.empty()) {
    variable.set("units", quantities.front().units);
  }

  std::string coordinates;
  for (const Coordinate& coordinate : layout_.coordinates) {
    const auto is_on_grid = [&](const std::string& name) {
      return std::ranges::contains(set.stack->grid.dimensions, name, &Dimension::name);
    };
    if (is_auxiliary(coordinate) && std::ranges::all_of(coordinate.dimensions, is_on_grid))
      coordinates += " " + stored_name(coordinate.name);
  }
  if (quantities.size() > 1) coordinates += " variable_units";
  if (!set.axes && reserved_.contains("trajectory_index")) coordinates += " trajectory_index";
  if (!coordinates.empty()) variable.set("coordinates", coordinates.substr(1));
}

void GridFile::define_fields(const netcdf::Group& root, const FieldSet& set) const {
  const Stack& stack = *set.stack;
  std::vector<Dimension> dimensions = get_stored_dimensions(stack.grid.dimensions);
  if (set.axes) {
    dimensions.insert(dimensions.begin(), set.axes->begin(), set.axes->end());
  } else {
    dimensions.insert(dimensions.begin() + stack.grid.time_position, time());
  }
  if (stack.quantities.size() > 1) {
    dimensions.insert(dimensions.begin(), {"variable", std::ssize(stack.quantities)});
  }
  for (const Field& field : set.fields) {
    describe(
        netcdf::add_array(root, field.name + stack.suffix, Type::float64, dimensions, set.complex),
        field, set);
  }
}

void GridFile::write(const OutputFile& output, const Definitions& define,
                     const Progress& progress) {
  std::vector<std::string> large;
  large.reserve(layout_.coordinates.size() + pieces_.size());
  for (const Coordinate& coordinate : layout_.coordinates) {
    large.push_back(stored_name(coordinate.name));
  }
  for (const IndexList& list : index_lists_) large.push_back(list.path);
  for (const Piece& piece : pieces_) large.push_back(piece.path);
  for (const FieldSet& set : sets_) {
    for (const Field& field : set.fields) large.push_back(field.name + set.stack->suffix);
  }
  const auto define_all = [&](const netcdf::Group& root) {
    define_grid(root);
    for (const FieldSet& set : sets_) define_fields(root, set);
    define(root);
  };
  const std::vector<Index> offsets = create_netcdf(comm_, output, define_all, large);

  auto next_offset = offsets.begin();
  std::optional<RawFile> file;
  all_or_throw(comm_, [&] {
    file.emplace(output, comm_);
    for (const Coordinate& coordinate : layout_.coordinates) {
      file->write(*next_offset++ + coordinate.range.first * Index{sizeof(double)},
                  std::as_bytes(std::span(coordinate.values)));
    }
    for (const IndexList& list : index_lists_) {
      const auto write_as = [&]<class T>(const std::vector<T>& values) {
        file->write(*next_offset++ + list.first * Index{sizeof(T)}, values.data(),
                    std::ssize(values));
      };
      if (list.type == Type::int32) {
        write_as(std::vector<std::int32_t>(list.values.begin(), list.values.end()));
      } else {
        write_as(std::vector<double>(list.values.begin(), list.values.end()));
      }
    }
  });
  for (Index done = 0; comm_.any(done < range_.count);) {
    const RowRange slab{range_.first + done, std::min(slab_rows_, range_.count - done),
                        range_.total};
    auto offset = next_offset;
    all_or_throw(comm_, [&] {
      if (load_) load_(done, slab.count);
      for (const Piece& piece : pieces_) {
        file->write(*offset++ + slab.first * piece.row_bytes, piece.bytes());
      }
    });
    for (const FieldSet& set : sets_) {
      std::vector<ArrayLocation> arrays(set.fields.size());
      for (ArrayLocation& array : arrays) array = {&*file, *offset++};
      set.write(arrays, slab, progress);
    }
    done += slab.count;
  }
  all_or_throw(comm_, [&] { file->close(); });
}

#define BAYESDYN_INSTANTIATE(S)                                                                 \
  template void GridFile::add_series<S>(const std::vector<Field>&, RowBlocks<S>);               \
  template void GridFile::add_maps<S>(const std::vector<Field>&, const std::vector<Dimension>&, \
                                      RowBlocks<S>);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
