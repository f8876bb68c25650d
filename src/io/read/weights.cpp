#include "io/read/weights.hpp"

#include <filesystem>
#include <numbers>

#include "io/read/conventions.hpp"
#include "io/read/formats.hpp"
#include "io/read/gather.hpp"
#include "io/read/grid.hpp"
#include "io/read/memory.hpp"

namespace bayesdyn::reading {
namespace {

// A variable's value at cells [first, first + count) of a grid, repeated along axes that it lacks.
// Nothing if it does not fit the grid.
std::optional<std::vector<double>> broadcast_to_cells(const Variable& variable, const Grid& grid,
                                                      Index first, Index count) {
  const std::optional<std::vector<Index>> axes = match_axes(grid.dimensions, variable, false);
  const bool flattened = variable.long_axes() == 1 && !variable.has_named_dimensions() &&
                         variable.size() == static_cast<double>(grid.get_cell_count());
  if (!axes && !flattened) return {};
  require_memory(16 * static_cast<double>(count), variable.name);
  std::vector<double> values(count);
  if (count == 0) return values;
  std::vector<Index> sizes;
  sizes.reserve(grid.dimensions.size());
  for (const Dimension& dimension : grid.dimensions) sizes.push_back(dimension.size);
  const std::vector<Index> grid_strides = compute_strides(sizes);
  const std::vector<Index> own_strides = compute_strides(variable.shape());
  std::vector<Index> entries(count);
  for (Index c = 0; c < count; ++c) {
    if (flattened) entries[c] = first + c;
    for (Index i = 0; !flattened && i < variable.axes(); ++i) {
      const Index axis = (*axes)[i];
      if (axis >= 0) entries[c] += (first + c) / grid_strides[axis] % sizes[axis] * own_strides[i];
    }
  }
  const auto [low, high] = std::ranges::minmax(entries);
  const std::vector<double> span = read_values(variable, low, high - low + 1);
  for (Index c = 0; c < count; ++c) values[c] = span[entries[c] - low];
  return values;
}

// At each of this rank's rows, the value of the first of `variables` that fits its quantity's grid.
std::vector<double> broadcast_to_rows(const std::vector<Variable>& variables, const Layout& layout,
                                      RowRange range) {
  std::vector<double> values;
  const std::vector<Index> starts = layout.get_quantity_starts();
  for (Index q = 0; q < std::ssize(starts); ++q) {
    const Grid grid = layout.get_grid(q);
    const Index first = std::clamp<Index>(range.first - starts[q], 0, grid.get_cell_count());
    const Index end = std::clamp<Index>(range.end() - starts[q], 0, grid.get_cell_count());
    std::optional<std::vector<double>> part;
    for (const Variable& variable : variables) {
      if (!part) part = broadcast_to_cells(variable, grid, first, end - first);
    }
    if (!part) {
      throw InputError("{} is {}, which does not fit the grid of {}", variables.front().name,
                       format_shape(variables.front().dimensions), format_shape(grid.dimensions));
    }
    values.append_range(*part);
  }
  return values;
}

// "VARIABLE", "FILE" or "FILE:VARIABLE".
std::vector<double> read_option_values(std::string_view option, const std::string& source,
                                       const Catalog* own, const Layout& layout, RowRange range) {
  if (const Variable* variable = own != nullptr ? own->find(source) : nullptr) {
    return broadcast_to_rows({*variable}, layout, range);
  }
  std::error_code ignored;
  const bool whole = std::filesystem::exists(source, ignored) || source.contains("://");
  const std::size_t colon = whole ? std::string::npos : source.rfind(':');
  if (!whole && colon == std::string::npos) {
    throw InputError("--{} {} is neither a file nor a variable of the input", option, source);
  }
  const std::string path = source.substr(0, colon);
  const Catalog file = read_catalog(path);
  std::vector<const Variable*> all;
  std::vector<const Variable*> fitting;
  for (const Variable& variable : file.variables) {
    all.push_back(&variable);
    if (variable.size() == static_cast<double>(layout.cells())) fitting.push_back(&variable);
  }
  if (all.size() == 1) fitting = all;
  if (!whole) fitting = {file.find(source.substr(colon + 1))};
  if (fitting.size() != 1 || fitting.front() == nullptr) {
    throw InputError("--{} {} does not single out a variable; give FILE:VARIABLE with one of {}",
                     option, source, format_variable_list(all));
  }
  if (own != nullptr) require_same_order(file, *fitting.front(), *own, layout);
  return broadcast_to_rows({*fitting.front()}, layout, range);
}

std::vector<double> compute_latitude_weights(const Catalog* file, const Layout& layout,
                                             RowRange range) {
  std::vector<Variable> latitudes;
  for (const Coordinate& coordinate : layout.coordinates) {
    const Variable* variable = file != nullptr ? file->find(coordinate.name) : nullptr;
    if (variable != nullptr && get_geographic_axis(*variable) == GeographicAxis::latitude) {
      latitudes.push_back(remove_time_axis(*variable, layout));
    }
  }
  if (latitudes.empty()) {
    throw InputError("--weights cos-latitude needs a latitude coordinate, and the input has none");
  }
  std::vector<double> weights = broadcast_to_rows(latitudes, layout, range);
  // A cell at a pole is small, but not empty.
  for (double& value : weights) value = std::max(std::cos(value * std::numbers::pi / 180), 1e-3);
  return weights;
}

}  // namespace

RowWeightsAndMask read_weights_and_mask(const Comm& comm, const Layout& layout, RowRange range,
                                        const ReadOptions& options, const Catalog* file) {
  RowWeightsAndMask marks;
  const auto hide_where_empty = [&](const std::vector<double>& values) {
    marks.hidden.resize(range.count);
    for (Index i = 0; i < range.count; ++i) {
      if (values[i] == 0 || is_gap(values[i])) marks.hidden[i] = true;
    }
  };
  all_or_throw(comm, [&] {
    if (options.mask)
      hide_where_empty(read_option_values("mask", *options.mask, file, layout, range));
    if (!options.weights) return;
    const std::vector<double> weights =
        options.weights == "cos-latitude"
            ? compute_latitude_weights(file, layout, range)
            : read_option_values("weights", *options.weights, file, layout, range);
    for (const double weight : weights) {
      if (weight < 0 || weight == infinity) {
        throw InputError("weights must be finite and not negative, but one is {}", weight);
      }
    }
    hide_where_empty(weights);
    marks.weights = Eigen::Map<const RealVector>(weights.data(), range.count);
  });
  if (!options.weights) return marks;

  // Cells without weight are gaps. They get a harmless weight, so that nothing divides by zero.
  double largest = 0;
  for (const double weight : marks.weights) largest = std::max(largest, weight);
  largest = comm.max(largest);
  if (largest == 0) throw InputError("all weights are zero or missing");
  for (double& weight : marks.weights) weight = weight > 0 ? weight : largest;
  return marks;
}

}  // namespace bayesdyn::reading
