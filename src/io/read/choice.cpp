#include "io/read/choice.hpp"

#include <map>
#include <set>

#include "bayesdyn/io/calendar.hpp"
#include "io/read/conventions.hpp"
#include "io/read/gather.hpp"
#include "io/words.hpp"

namespace bayesdyn::reading {
namespace {

// How strongly a variable claims to hold times: 0 not at all. Forecast files have several that do.
int score_time_variable(const Variable& variable) {
  if (variable.long_axes() > 1 || variable.element.complex || variable.size() == 0) return 0;
  const std::string name = lower_case(variable.base_name());
  for (const char* other : {"step", "bnd", "bound", "wall", "cpu"}) {
    if (name.contains(other)) return 0;
  }
  return (variable.text("axis") == "T" || !variable.text("time_unit").empty() ? 8 : 0) +
         (variable.text("standard_name") == "time" ? 8 : 0) +
         (lower_case(variable.text("units")).contains(" since ") ? 4 : 0) +
         (is_one_of(name, {"time", "t"}) && variable.base_name() != "T" ? 2 : 0) +
         (is_time_name(variable.base_name()) || is_one_of(name, {"date", "dates"}) ||
                  name.starts_with("yyyy")
              ? 1
              : 0) +
         (variable.text("units").contains(" as %") ||
                  lower_case(variable.text("units")).starts_with("yyyy")
              ? 4
              : 0);
}

bool is_coordinate_variable(const Variable& variable) {
  return variable.axes() == 1 && variable.dimensions[0].name == variable.base_name();
}

// How near `times` is: positive in the variable's group or one around it, and 0 elsewhere.
Index get_group_proximity(const Variable& variable, const Variable& times) {
  const std::string_view group = std::string_view(times.name).substr(0, times.name.rfind('/') + 1);
  return variable.name.starts_with(group) ? 1 + std::ssize(group) : 0;
}

// The axis of `variable` along which a vector runs: by name, or else the last of its length.
std::optional<Index> find_matching_axis(const Variable& variable, const Variable& vector) {
  const bool by_name =
      vector.axes() == 1 && vector.has_named_dimensions() && variable.has_named_dimensions();
  for (Index axis = variable.axes() - 1; axis >= 0; --axis) {
    const Dimension& dimension = variable.dimensions[axis];
    // Along an unlimited dimension of netCDF-4, each variable is only as long as was written.
    if (by_name ? dimension.name == vector.dimensions[0].name
                : vector.axes() > 0 && static_cast<double>(dimension.size) == vector.size()) {
      return axis;
    }
  }
  return {};
}

// The best vector of times among those that `accept` takes.
template <class Accept>
const Variable* find_best_times(const Catalog& file, const Variable& variable, Accept accept) {
  const Variable* best = nullptr;
  std::pair<Index, int> best_rank{-1, 0};
  Index unrelated_count = 0;
  for (const Variable& other : file.variables) {
    // Dates that could not be converted rank below all other times.
    const int claim = std::min(score_time_variable(other), other.read_strings ? 1 : 100);
    if (claim == 0 || &other == &variable || !accept(other)) continue;
    // A dimension's own coordinate comes first, and a snapshot's date last.
    const std::pair rank{get_group_proximity(variable, other),
                         claim + (is_coordinate_variable(other) && !other.read_strings ? 32 : 0) +
                             (other.size() > 1 ? 64 : 0)};
    if (rank.first == 0 && !other.is_auxiliary) ++unrelated_count;
    if (rank <= best_rank) continue;
    best = &other;
    best_rank = rank;
  }
  // Times in another group, such as "grid", count only if they are the only ones.
  return best_rank.first == 0 && unrelated_count > 1 ? nullptr : best;
}

TimeSource along(const Catalog& file, const Variable& variable, Index axis) {
  const Dimension& dimension = variable.dimensions[axis];
  const auto fits = [&](const Variable& times) {
    if (times.size() != static_cast<double>(dimension.size) || times.long_axes() > 1) return false;
    return dimension.name.empty() || !times.has_named_dimensions() ||
           times.dimensions[0].name == dimension.name;
  };
  const Variable* times = find_best_times(file, variable, fits);
  if (times == nullptr && !dimension.name.empty()) {
    times = file.find_near(variable, dimension.name);
    if (times != nullptr && (times == &variable || !fits(*times))) times = nullptr;
  }
  return {axis, times};
}

TimeSource find_snapshot_time(const Catalog& file, const Variable& variable) {
  return {{},
          find_best_times(file, variable, [](const Variable& times) { return times.size() == 1; })};
}

// Nothing if the variable has no such axis.
std::optional<TimeSource> find_requested_time(const Catalog& file, const Variable& variable,
                                              const std::string& requested) {
  if (requested == "none") return find_snapshot_time(file, variable);
  if (const std::optional<Index> axis = parse_integer(requested)) {
    if (*axis < -variable.axes() || *axis >= variable.axes()) return {};
    return along(file, variable, *axis < 0 ? *axis + variable.axes() : *axis);
  }
  const auto named = std::ranges::find(variable.dimensions, requested, &Dimension::name);
  if (named != variable.dimensions.end()) {
    return along(file, variable, named - variable.dimensions.begin());
  }
  const Variable* times = file.find(requested);
  if (times == nullptr || times == &variable || times->long_axes() > 1) return {};
  const std::optional<Index> found = find_matching_axis(variable, *times);
  if (!found && times->size() != 1) return {};
  return TimeSource{found, times};
}

// Nothing if the file gives no sign of time along this variable.
std::optional<TimeSource> find_declared_time(const Catalog& file, const Variable& variable) {
  // On a mesh, an array such as arrival_time does not make the points a time axis.
  if (file.mesh && !std::ranges::contains(variable.dimensions, "time", &Dimension::name))
    return find_snapshot_time(file, variable);
  const Variable* times = find_best_times(file, variable, [&](const Variable& other) {
    return (other.size() > 1 || other.has_named_dimensions()) &&
           find_matching_axis(variable, other);
  });
  if (times != nullptr) return TimeSource{find_matching_axis(variable, *times), times};
  for (Index axis = 0; axis < variable.axes(); ++axis) {
    const std::string& name = variable.dimensions[axis].name;
    if (is_time_name(name) ||
        is_one_of(lower_case(name), {"t", "nt", "ntime", "step", "steps", "snapshot", "snapshots",
                                     "frame", "record", "date", "day", "month", "year"})) {
      return along(file, variable, axis);
    }
  }
  return {};
}

std::optional<TimeSource> find_explicit_time(const Catalog& file, const Variable& variable,
                                             const ReadOptions& options) {
  return options.time_axis ? find_requested_time(file, variable, *options.time_axis)
                           : find_declared_time(file, variable);
}

// Variables that describe others.
std::set<std::string> list_auxiliary_names(const Catalog& file) {
  std::set<std::string> names;
  for (const Variable& variable : file.variables) {
    for (const char* link : {"bounds", "climatology", "coordinates", "grid_mapping",
                             "ancillary_variables", "cell_measures"}) {
      for (std::string& word : variable.words(link)) names.insert(std::move(word));
    }
    const std::string name = variable.base_name();
    if (is_coordinate_variable(variable) || score_time_variable(variable) > 0 ||
        variable.size() <= 1 || name.ends_with("_bnds") || name.ends_with("_bounds") ||
        !variable.text("flag_meanings").empty() || !variable.text("cf_role").empty() ||
        (get_geographic_axis(variable) != GeographicAxis::none && !variable.attributes.empty())) {
      names.insert(name);
    }
  }
  return names;
}

}  // namespace

const Variable& select_default_variable(const Catalog& file, const ReadOptions& options,
                                        bool in_series) {
  if (!file.unreadable.empty()) {
    throw InputError(
        "cannot open {} in {}: {}; if it is not needed, choose another with --variable",
        file.unreadable.front().name, file.path, file.unreadable.front().cause);
  }
  if (file.variables.size() == 1 && !is_coordinate_variable(file.variables.front()) &&
      !file.variables.front().holds_converted_dates)
    return file.variables.front();
  const std::set<std::string> helpers = list_auxiliary_names(file);
  std::vector<const Variable*> all;
  std::vector<const Variable*> fields;
  for (const Variable& variable : file.variables) {
    all.push_back(&variable);
    if (!helpers.contains(variable.base_name()) && !variable.is_auxiliary)
      fields.push_back(&variable);
  }
  const auto prefer = [&](const auto& better) {
    if (std::ranges::any_of(fields, better)) std::erase_if(fields, std::not_fn(better));
  };
  // Looking for each one's times takes a pass over the file's variables.
  if (fields.size() * all.size() <= 1'000'000) {
    prefer([&](const Variable* field) {
      return find_explicit_time(file, *field, options).has_value();
    });
  }
  // On a mesh, a scalar is as much a field as a vector is.
  prefer([&](const Variable* field) { return file.mesh || field->long_axes() > 1; });
  // Without names, a grid's coordinates and masks show only by having fewer axes.
  Index max_count = 0;
  for (const Variable* field : fields) max_count = std::max(max_count, field->long_axes());
  prefer([&](const Variable* field) {
    return field->has_named_dimensions() || field->long_axes() == max_count;
  });
  if (fields.size() == 1) return *fields.front();
  if (fields.empty()) {
    throw InputError("no variable in {} looks like a time series; it holds {}", file.path,
                     format_variable_list(all));
  }
  const auto is_single = [&](const Variable* field) {
    const std::optional<TimeSource> source = find_explicit_time(file, *field, options);
    return source && (!source->axis || field->dimensions[*source->axis].size == 1);
  };
  if (!in_series && std::ranges::all_of(fields, is_single)) {
    throw InputError("{} holds only one snapshot, of {}; name the other files of its series too",
                     file.path, format_variable_list(fields));
  }
  throw InputError("{} holds several variables; choose one or more with --variable: {}", file.path,
                   format_variable_list(fields));
}

TimeSource find_time_source(const Catalog& file, const Variable& variable,
                            const ReadOptions& options, bool in_series) {
  if (const auto source = find_explicit_time(file, variable, options)) return *source;
  if (options.time_axis) {
    throw InputError("--time-axis {} is not an axis of {} in {}, which is {}", *options.time_axis,
                     variable.name, file.path, format_shape(variable.dimensions));
  }
  const bool named = std::ranges::any_of(variable.dimensions, [](const Dimension& dimension) {
    return !dimension.name.empty() && !dimension.name.contains("dim_");
  });
  const TimeSource snapshot = find_snapshot_time(file, variable);
  if (variable.axes() == 0 || (snapshot.times != nullptr && (named || in_series))) return snapshot;
  if (variable.record_axis) return along(file, variable, *variable.record_axis);
  // MATLAB has no vectors, only matrices of one row or column.
  const bool vector = variable.axes() == 1 || (variable.reversed && variable.long_axes() <= 1);
  if (in_series && (named || vector || options.times_from_names)) return snapshot;
  if (named && variable.axes() > 1) {
    throw InputError("no dimension of {} in {} is marked as time; choose with --time-axis: {}",
                     variable.name, file.path, format_shape(variable.dimensions));
  }
  return {vector && variable.dimensions.back().size == 1 ? 0 : variable.axes() - 1, nullptr, true};
}

FileTimeInfo read_time_info(const Catalog& file, const Variable& variable, const TimeSource& source,
                            const ReadOptions& options) {
  FileTimeInfo record;
  record.path = file.path;
  record.count = source.axis ? variable.dimensions[*source.axis].size : 1;
  if (source.times != nullptr) {
    if (source.times->size() < static_cast<double>(record.count)) {
      throw InputError("{} has {} snapshots of {}, but only {} times", file.path, record.count,
                       variable.name, source.times->size());
    }
    const Variable& times = *source.times;
    record.times = read_values(times, 0, record.count);
    // Our own files keep a unit that UDUNITS does not know in time_unit.
    record.attributes = {times.name, times.text(times.text("units") == "1" ? "time_unit" : "units"),
                         times.text("calendar"), times.text("long_name")};
    record.axis = make_time_axis(file.path, record.attributes,
                                 times.holds_converted_dates ? ReadOptions{} : options);
    record.needs_unit = times.holds_converted_dates && !record.axis.counts_calendar_months;
    if (record.needs_unit) {
      for (double& time : record.times) time *= *record.axis.seconds;
      record.axis = parse_time_axis("seconds since " + record.axis.epoch, record.axis.calendar);
    }
  } else {
    for (const auto& [name, cause] : file.unreadable) {
      if (is_time_name(name.substr(name.rfind('/') + 1)))
        throw InputError("cannot open {} in {}: {}", name, file.path, cause);
    }
    const Variable* step = file.find_near(variable, "dt");
    const std::vector<double> steps =
        step != nullptr && step->size() == 1 ? read_values(*step, 0, 1) : variable.numbers("dt");
    if (steps.size() == 1 && steps[0] > 0 && steps[0] < infinity) record.step = steps[0];
  }
  if (source.axis && !variable.dimensions[*source.axis].name.empty()) {
    record.axis.name = variable.dimensions[*source.axis].name;
  }
  const Variable* runs = file.find_near(variable, "trajectory_index");
  if (runs != nullptr && runs->axes() == 1 && runs->dimensions[0].name == record.axis.name &&
      runs->dimensions[0].size == record.count) {
    const std::vector<std::string> names = read_labels(file, "trajectory");
    std::map<std::string, Index> known;
    for (const double run : read_values(*runs, 0, record.count)) {
      const bool named = run >= 0 && run < std::ssize(names) && run == std::floor(run);
      const auto [entry, is_new] = known.try_emplace(
          named ? names[static_cast<std::size_t>(run)] : fmt::format("{}", run), std::ssize(known));
      if (is_new) record.labels.push_back(entry->first);
      record.label_of.push_back(entry->second);
    }
  }
  return record;
}

}  // namespace bayesdyn::reading
