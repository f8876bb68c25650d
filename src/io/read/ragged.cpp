#include "io/read/ragged.hpp"

#include "io/read/conventions.hpp"
#include "io/read/gather.hpp"
#include "io/read/memory.hpp"
#include "io/read/unpack.hpp"
#include "io/words.hpp"

namespace bayesdyn::reading {
namespace {

// Which station each stored observation belongs to.
struct StationAssignment {
  Dimension stations;
  const Variable* times = nullptr;       // Its dimensions are those of the observations.
  std::vector<Index> station_indices{};  // Negative for unused storage.
};

struct Observation {
  Index cell = 0;   // station × time count + time
  Index entry = 0;  // In the stored array.
};

std::vector<double> read_all_values(const Variable& variable) {
  require_memory(48 * variable.size(), variable.name);
  return read_values(variable, 0, static_cast<Index>(variable.size()));
}

bool holds_times(const Variable& variable) {
  return !variable.element.complex && !variable.base_name().contains("bnd") &&
         !variable.base_name().contains("bound") &&
         (variable.text("standard_name") == "time" || variable.text("axis") == "T" ||
          lower_case(variable.text("units")).contains(" since ") ||
          lower_case(variable.base_name()) == "time");
}

const Variable* find_times_along(const Catalog& file, const std::string& dimension) {
  const auto found = std::ranges::find_if(file.variables, [&](const Variable& variable) {
    return variable.axes() == 1 && variable.dimensions[0].name == dimension &&
           holds_times(variable);
  });
  return found == file.variables.end() ? nullptr : &*found;
}

std::optional<StationAssignment> assign_contiguous(const Catalog& file, const Variable& counts) {
  StationAssignment assignment{counts.dimensions[0],
                               find_times_along(file, counts.text("sample_dimension"))};
  if (assignment.times == nullptr) return {};
  require_memory(48 * assignment.times->size(), assignment.times->name);
  Index station = 0;
  for (const double count : read_all_values(counts)) {
    if (count < 0 ||
        count > assignment.times->size() - static_cast<double>(assignment.station_indices.size())) {
      throw InputError("the counts in {} of {} are negative or exceed its {} observations",
                       counts.name, file.path, assignment.times->size());
    }
    if (count > 0)
      assignment.station_indices.resize(
          assignment.station_indices.size() + static_cast<std::size_t>(count), station);
    ++station;
  }
  return assignment;
}

std::optional<StationAssignment> assign_indexed(const Catalog& file, const Variable& indices) {
  StationAssignment assignment{{indices.text("instance_dimension"), 0},
                               find_times_along(file, indices.dimensions[0].name)};
  if (assignment.times == nullptr) return {};
  Dimension& stations = assignment.stations;
  for (const auto* variables : {&file.variables, &file.text_variables}) {
    for (const Variable& variable : *variables) {
      if (variable.axes() > 0 && variable.dimensions[0].name == stations.name)
        stations.size = variable.dimensions[0].size;
    }
  }
  const double limit = stations.size > 0 ? static_cast<double>(stations.size) : indices.size();
  for (const double index : read_all_values(indices)) {
    if (index < 0 || index >= limit) {
      throw InputError("{} in {} has the index {}, outside [0, {})", indices.name, file.path, index,
                       limit);
    }
    stations.size = std::max(stations.size, assignment.station_indices.emplace_back(
                                                is_gap(index) ? -1 : static_cast<Index>(index)) +
                                                1);
  }
  return assignment;
}

// Stations come first, unless another variable identifies them along the second dimension.
StationAssignment assign_multidimensional(const Catalog& file, const Variable& times) {
  const auto is_on_second = [&](const Variable& variable) {
    return variable.dimensions == std::vector{times.dimensions[1]} &&
           (!variable.text("cf_role").empty() ||
            get_geographic_axis(variable) != GeographicAxis::none);
  };
  const bool is_transposed = std::ranges::any_of(file.variables, is_on_second) ||
                             std::ranges::any_of(file.text_variables, is_on_second);
  require_memory(48 * times.size(), times.name);
  StationAssignment assignment{times.dimensions[is_transposed ? 1 : 0], &times,
                               std::vector<Index>(static_cast<std::size_t>(times.size()))};
  const Index width = times.dimensions[1].size;
  for (Index i = 0; i < std::ssize(assignment.station_indices); ++i)
    assignment.station_indices[i] = is_transposed ? i % width : i / width;
  return assignment;
}

std::optional<StationAssignment> assign_stations(const Catalog& file) {
  for (const Variable& variable : file.variables) {
    if (variable.axes() != 1 || !variable.has_named_dimensions()) continue;
    if (!variable.text("sample_dimension").empty()) {
      if (auto assignment = assign_contiguous(file, variable)) return assignment;
    } else if (!variable.text("instance_dimension").empty()) {
      if (auto assignment = assign_indexed(file, variable)) return assignment;
    }
  }
  if (!is_one_of(lower_case(file.feature_type), {"timeseries", "trajectory", "timeseriesprofile"}))
    return {};
  for (const Variable& times : file.variables) {
    if (times.axes() == 2 && times.has_named_dimensions() && holds_times(times) &&
        std::ranges::none_of(times.dimensions, [&](const Dimension& axis) {
          return find_times_along(file, axis.name) != nullptr;
        })) {
      return assign_multidimensional(file, times);
    }
  }
  return {};
}

// Station × time × any further axes, with gaps where there is no observation. Holds the stored
// values.
class AlignedArray final : public Array {
 public:
  AlignedArray(const Variable& stored, std::shared_ptr<const std::vector<Observation>> observations,
               std::vector<Index> shape)
      : observations_(std::move(observations)),
        shape_(std::move(shape)),
        values_(read_all_values(stored)) {}

  [[nodiscard]] Access access() const override { return {.cheap = true, .chunks = {}}; }

  void read(const Hyperslab& box, double* values) const override {
    std::fill_n(values, box.size(), gap);
    const std::vector<Index> strides = compute_strides(shape_);
    const std::vector<Index> box_strides = compute_strides(box.count);
    Index inner_start = 0;
    for (std::size_t axis = 2; axis < shape_.size(); ++axis)
      inner_start += box.start[axis] * strides[axis];
    for (Index station = 0; station < box.count[0]; ++station) {
      const Index first = (box.start[0] + station) * shape_[1] + box.start[1];
      for (auto next = std::ranges::lower_bound(*observations_, first, {}, &Observation::cell);
           next != observations_->end() && next->cell < first + box.count[1]; ++next) {
        double* target = values + station * box_strides[0] + (next->cell - first) * box_strides[1];
        for_each_offset(std::span(box.count).subspan(2), std::span(strides).subspan(2),
                        next->entry * strides[1] + inner_start,
                        [&](Index offset) { *target++ = values_[offset]; });
      }
    }
  }

 private:
  std::shared_ptr<const std::vector<Observation>> observations_;
  std::vector<Index> shape_;
  std::vector<double> values_;
};

Variable align_variable(const Variable& stored, const std::vector<Dimension>& observation_axes,
                        std::vector<Dimension> dimensions,
                        const std::shared_ptr<const std::vector<Observation>>& observations,
                        const std::string& conflict) {
  dimensions.insert(dimensions.end(), stored.dimensions.begin() + std::ssize(observation_axes),
                    stored.dimensions.end());
  Variable aligned;
  aligned.name = stored.name;
  aligned.dimensions = std::move(dimensions);
  aligned.attributes = get_unpacked_attributes(stored);
  for (const char* link : {"coordinates", "grid_mapping", "ancillary_variables"})
    aligned.attributes.push_back({link, stored.text(link)});
  aligned.is_auxiliary = !stored.text("instance_dimension").empty();
  aligned.open = [stored, observations, conflict, shape = aligned.shape()] {
    if (!conflict.empty()) throw InputError("{}", conflict);
    return std::make_shared<AlignedArray>(stored, observations, shape);
  };
  return aligned;
}

}  // namespace

void align_station_series(Catalog& file) {
  const std::optional<StationAssignment> assignment = assign_stations(file);
  if (!assignment) return;
  const Variable stored_times = *assignment->times;
  const std::vector<double> times = read_all_values(stored_times);
  const std::vector<Index>& stations = assignment->station_indices;
  std::vector<double> distinct;
  const auto observations = std::make_shared<std::vector<Observation>>();
  for (Index i = 0; i < std::min(std::ssize(stations), std::ssize(times)); ++i) {
    if (stations[i] < 0 || is_gap(times[i])) continue;
    distinct.push_back(times[i]);
    observations->push_back({0, i});
  }
  std::ranges::sort(distinct);
  distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
  require_memory(8 * static_cast<double>(assignment->stations.size), assignment->stations.name);
  for (auto& [cell, entry] : *observations) {
    cell = stations[entry] * std::ssize(distinct) +
           (std::ranges::lower_bound(distinct, times[entry]) - distinct.begin());
  }
  std::ranges::sort(*observations, {}, &Observation::cell);
  std::string conflict;
  if (const auto same = std::ranges::adjacent_find(*observations, {}, &Observation::cell);
      same != observations->end()) {
    conflict =
        fmt::format("{} in {}: {} {} has two observations at {}", stored_times.name, file.path,
                    assignment->stations.name, stations[same->entry], times[same->entry]);
  }

  const Dimension time_axis{stored_times.base_name(), std::ssize(distinct)};
  const std::vector<Dimension>& observation_axes = stored_times.dimensions;
  for (Variable& variable : file.variables) {
    if (variable.name == stored_times.name) {
      variable = make_memory_variable(stored_times.name, {time_axis}, distinct);
      variable.attributes = get_unpacked_attributes(stored_times);
    } else if (variable.axes() >= stored_times.axes() &&
               std::equal(observation_axes.begin(), observation_axes.end(),
                          variable.dimensions.begin())) {
      variable = align_variable(variable, observation_axes, {assignment->stations, time_axis},
                                observations, conflict);
    } else if (!variable.text("sample_dimension").empty()) {
      variable.is_auxiliary = true;
    }
  }
}

}  // namespace bayesdyn::reading
