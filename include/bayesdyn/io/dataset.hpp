#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "bayesdyn/data/snapshots.hpp"

namespace bayesdyn {

struct Attribute {
  std::string name;
  std::variant<std::string, std::vector<double>> value;
};

struct Dimension {
  std::string name;
  Index size = 0;

  bool operator==(const Dimension&) const = default;
};

/// One of the quantities that are stacked into the state.
struct Quantity {
  std::string name;
  std::string units;
  /// Those that still hold for unpacked doubles: no units, fill values, packing or valid ranges.
  std::vector<Attribute> attributes;
};

/// A variable that describes the grid: an axis, an auxiliary latitude, a map projection.
struct Coordinate {
  std::string name;
  /// Names of some of the layout's dimensions; none for a scalar.
  std::vector<std::string> dimensions;
  std::vector<Attribute> attributes;
  /// It may be as large as the grid, so each rank holds only this range of its C-order values.
  RowRange range;
  std::vector<double> values;
};

/// What the numbers of a Timeline mean.
struct TimeAxis {
  std::string name = "time";
  /// A plural such as "hours". "samples" without times or a step; "time units" if it is unnamed.
  std::string unit = "samples";
  /// The unit's length, if known.
  std::optional<double> seconds;
  /// The date of time 0, as in the CF units "<unit> since <epoch>"; empty if times are not dates.
  std::string epoch;
  /// The CF calendar; empty if times are not dates.
  std::string calendar;
  /// Times in months or years count calendar months from the epoch, not twelfths of a mean year.
  bool counts_calendar_months = false;

  [[nodiscard]] bool has_dates() const { return !epoch.empty(); }
  /// The CF `units` attribute.
  [[nodiscard]] std::string units() const { return has_dates() ? unit + " since " + epoch : unit; }
};

/// The axes of one quantity.
struct Grid {
  std::vector<Dimension> dimensions;  ///< Other than time.
  Index time_position = 0;            ///< How many of `dimensions` precede time in the input.

  [[nodiscard]] Index get_cell_count() const {
    Index count = 1;
    for (const Dimension& dimension : dimensions) count *= dimension.size;
    return count;
  }
};

/// Points and cells, with the cell types and vertex order of VTK.
struct Mesh {
  std::vector<double> points;  ///< x, y and z of each.
  /// The point counts along z, y and x of a structured mesh, whose cells are implicit.
  std::vector<Index> shape;
  std::vector<Index> connectivity;  ///< The point indices of all cells.
  std::vector<Index> cell_ends;     ///< Where each cell ends in `connectivity`.
  std::vector<Index> cell_types;
  /// For each polyhedron, its face count, and then each face's point count and point indices.
  std::vector<Index> faces;
  /// Where each cell ends in `faces`, or -1 if it is no polyhedron. Empty without polyhedra.
  std::vector<Index> face_ends;
};

/// The shape and labels of the input, so that output can be given the same. Rows count through the
/// quantities, and within each through its cells in C order, however the file stores them. Apart
/// from coordinates' values and the mesh, it is the same on every rank.
struct Layout {
  /// The axes other than time, in the input's order. None for a single series; "channel" for a
  /// table; "dim_0", "dim_1", ... (counting time too) where the format has no names. With `grids`,
  /// the union of their dimensions.
  std::vector<Dimension> dimensions;
  /// How many of `dimensions` come before time in the input: 0 for a table.
  Index time_position = 0;
  /// At least one; called "data" where the format has no names.
  std::vector<Quantity> quantities;
  std::vector<Coordinate> coordinates;
  /// One name per row, from a table's header or a coordinate of text; otherwise empty.
  std::vector<std::string> channels;
  /// One label per trajectory, or empty if the input names none.
  std::vector<std::string> trajectories;
  TimeAxis time;
  /// One per quantity if their shapes differ, as on a staggered grid; otherwise empty.
  std::vector<Grid> grids;
  /// The geometry of VTK input, on the first rank only.
  std::shared_ptr<const Mesh> mesh;

  [[nodiscard]] Grid get_grid(Index quantity) const {
    return grids.empty() ? Grid{dimensions, time_position} : grids[quantity];
  }
  /// The cell count of a quantity.
  [[nodiscard]] Index cells(Index quantity = 0) const {
    return get_grid(quantity).get_cell_count();
  }
  [[nodiscard]] Index rows() const {
    Index count = 0;
    for (Index q = 0; q < std::ssize(quantities); ++q) count += cells(q);
    return count;
  }
  /// The first row of each quantity.
  [[nodiscard]] std::vector<Index> get_quantity_starts() const {
    std::vector<Index> starts(quantities.size());
    for (Index q = 1; q < std::ssize(starts); ++q) starts[q] = starts[q - 1] + cells(q - 1);
    return starts;
  }
};

/// The layout of a table of these channels.
inline Layout table_layout(std::vector<std::string> channels, TimeAxis time,
                           std::vector<std::string> trajectories = {}) {
  Layout layout;
  layout.dimensions = {{"channel", std::ssize(channels)}};
  layout.quantities = {{"data", "", {}}};
  layout.channels = std::move(channels);
  layout.trajectories = std::move(trajectories);
  layout.time = std::move(time);
  return layout;
}

struct Dataset {
  std::variant<Snapshots<double>, Snapshots<Complex>> snapshots;
  Layout layout;
  /// Choices that the reader made and the user should hear of, one sentence each.
  std::vector<std::string> notes;

  [[nodiscard]] const Timeline& timeline() const {
    return std::visit([](const auto& data) -> const Timeline& { return data.timeline; }, snapshots);
  }
};

}  // namespace bayesdyn
