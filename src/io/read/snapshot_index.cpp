#include "io/read/snapshot_index.hpp"

#include <map>
#include <ranges>

#include "io/dates.hpp"
#include "io/read/file_order.hpp"
#include "io/read/packed_times.hpp"
#include "io/read/time_order.hpp"
#include "io/words.hpp"

namespace bayesdyn::reading {
namespace {

void take_times_from_names(std::vector<FileTimeInfo>& records, const ReadOptions& options,
                           Notes& notes) {
  std::vector<std::string> paths;
  for (const FileTimeInfo& record : records) {
    if (record.count != 1 && options.times_from_names) {
      throw InputError("--times-from-names needs one snapshot per file, but {} holds {}",
                       record.path, record.count);
    }
    if (record.count != 1) return;
    paths.push_back(record.path);
  }
  const std::optional<std::vector<double>> numbers = extract_path_numbers(paths);
  if (options.times_from_names) {
    if (!numbers) throw InputError("--times-from-names needs names that differ in one number");
    for (std::size_t i = 0; i < records.size(); ++i) {
      records[i].times = {(*numbers)[i]};
      records[i].axis = parse_time_axis("");
      records[i].attributes = {"the file names"};
      records[i].needs_unit = false;
    }
    return;
  }
  if (!numbers || !records.front().times.empty()) return;
  const double step = (*numbers)[1] - (*numbers)[0];
  for (std::size_t i = 2; i < numbers->size(); ++i) {
    if (std::abs((*numbers)[i] - (*numbers)[i - 1] - step) <= 0.01 * std::abs(step)) continue;
    notes.push_back(
        fmt::format("the files are taken as evenly spaced in time, though their numbers are not "
                    "(at {}); if the numbers are times, give --times-from-names",
                    paths[i]));
    return;
  }
}

// Puts all times on the first file's axis.
void convert_to_common_axis(std::vector<FileTimeInfo>& records) {
  const FileTimeInfo& first = records.front();
  for (FileTimeInfo& record : records) {
    if (record.times.empty() != first.times.empty()) {
      throw InputError("only one of {} and {} gives times", first.path, record.path);
    }
    const TimeAxis& own = record.axis;
    const TimeAxis& common = first.axis;
    const std::string& units = record.attributes.units;
    const bool has_other_origin = !own.has_dates() && lower_case(units).contains(" since ") &&
                                  units != first.attributes.units;
    if (own.units() == common.units() && own.calendar == common.calendar && !has_other_origin)
      continue;
    if (!own.seconds || !common.seconds || own.has_dates() != common.has_dates() ||
        has_other_origin) {
      throw InputError("times are in {} in {}, but in {} in {}",
                       has_other_origin ? first.attributes.units : common.units(), first.path,
                       has_other_origin ? units : own.units(), record.path);
    }
    const double shift =
        own.has_dates() ? to_elapsed_seconds(common, get_epoch_time(common, own)) : 0;
    for (double& time : record.times)
      time = from_elapsed_seconds(common, shift + to_elapsed_seconds(own, time));
    record.axis = common;
  }
}

// Counts seconds from the midnight before the first file, in the largest unit, up to days, that
// the median step fills.
void choose_date_unit(std::vector<FileTimeInfo>& records) {
  std::vector<double> steps;
  double previous = gap;
  for (const FileTimeInfo& record : records) {
    for (Index t = 0; t < record.count; t += 1 + record.count / 10'007) {
      const double step = std::abs(record.times[t] - (t > 0 ? record.times[t - 1] : previous));
      if (step > 0) steps.push_back(step);
    }
    previous = record.times.back();
  }
  const auto middle = steps.begin() + std::ssize(steps) / 2;
  std::ranges::nth_element(steps, middle);
  const double step = steps.empty() ? seconds_per_day : 1.05 * *middle;
  const std::string unit = step >= seconds_per_day ? "days"
                           : step >= 3600          ? "hours"
                           : step >= 60            ? "minutes"
                                                   : "seconds";
  const TimeAxis& seconds = records.front().axis;
  const double origin =
      seconds_per_day * std::floor(std::ranges::min(records.front().times) / seconds_per_day);
  if (!std::isfinite(origin)) return;
  TimeAxis axis =
      parse_time_axis(unit + " since " + format_date(seconds, origin), seconds.calendar);
  axis.name = seconds.name;
  for (FileTimeInfo& record : records) {
    record.axis = axis;
    for (double& time : record.times) time = (time - origin) / *axis.seconds;
  }
}

// Each trajectory's part in each file. Trajectories come in order of first appearance.
std::vector<std::vector<Run>> parts_by_trajectory(const std::vector<FileTimeInfo>& records,
                                                  bool separate_runs,
                                                  std::vector<std::string>& labels) {
  std::vector<std::vector<Run>> parts;
  std::map<std::pair<Index, std::string>, std::size_t> known;
  for (Index r = 0; r < std::ssize(records); ++r) {
    const FileTimeInfo& record = records[r];
    if (!separate_runs && record.labels.empty() != records.front().labels.empty()) {
      throw InputError("only one of {} and {} names trajectories", records[0].path, record.path);
    }
    std::vector<Run> own(std::max<std::size_t>(record.labels.size(), 1));
    if (own.size() == 1) own[0].reserve(record.count);
    for (Index t = 0; t < record.count; ++t) {
      own[record.label_of.empty() ? 0 : record.label_of[t]].push_back({r, t});
    }
    for (std::size_t j = 0; j < own.size(); ++j) {
      std::string label = record.labels.empty() ? "" : record.labels[j];
      if (separate_runs)
        label = fmt::format("{}{}{}", record.path, label.empty() ? "" : ":", label);
      const auto [entry, is_new] = known.try_emplace({separate_runs ? r : 0, label}, parts.size());
      if (is_new) parts.emplace_back();
      if (is_new && !label.empty()) labels.push_back(label);
      parts[entry->second].push_back(std::move(own[j]));
    }
  }
  return parts;
}

void apply_units(SnapshotIndex& schedule, const FileTimeInfo& first, const ReadOptions& options) {
  TimeAxis& axis = schedule.axis;
  RealVector& times = schedule.timeline.times;
  const auto set_unit = [&](const std::string& units, const std::string& calendar) {
    std::string name = std::move(axis.name);
    axis = parse_time_axis(units, calendar);
    axis.name = std::move(name);
  };
  const auto restart = [&] {
    if (axis.has_dates()) times.array() -= times.minCoeff();
    set_unit(options.time_unit.value_or(""), "");
  };
  if (first.times.empty()) {
    const std::optional<double> step = options.dt ? options.dt : first.step;
    times *= step.value_or(1);
    if (step || options.time_unit) restart();
    return;
  }
  if (options.time_unit) {
    const TimeAxis requested = parse_time_axis(*options.time_unit, axis.calendar);
    if (!axis.seconds) {
      set_unit(*options.time_unit, "");
    } else if (requested.seconds && !requested.has_dates()) {
      const TimeAxis old_axis = axis;
      set_unit(requested.unit + (axis.has_dates() ? " since " + axis.epoch : ""), axis.calendar);
      // Converted days stay evenly spaced, in months and years of the mean length.
      axis.counts_calendar_months = axis.counts_calendar_months && old_axis.counts_calendar_months;
      if (axis.counts_calendar_months) {
        times = times * *old_axis.seconds / *axis.seconds;
      } else {
        for (double& time : times) time = to_elapsed_seconds(old_axis, time) / *axis.seconds;
      }
    } else if (!options.dt) {
      throw InputError("times in {} cannot be converted to '{}'", axis.unit, *options.time_unit);
    } else {
      restart();
    }
  }
  if (!options.dt) return;
  const double ratio = *options.dt / schedule.timeline.step();
  if (std::abs(ratio - 1) < 1e-9) return;
  restart();
  times *= ratio;
}

// A date such as 2010-12 or 2010-12-31 lasts to its end.
double parse_last_time(const TimeAxis& axis, const std::string& text, double slack) {
  const double time = parse_time(axis, text);
  if (!axis.has_dates() || (text.size() != 7 && text.size() != 10) || text[4] != '-') {
    return time + slack;
  }
  const auto add_days = [&](double days) {
    return from_elapsed_seconds(axis, to_elapsed_seconds(axis, time) + days * seconds_per_day);
  };
  int days = 0;
  while (days < 31 && format_date(axis, add_days(days + 0.5)).starts_with(text)) ++days;
  return add_days(days) - slack;
}

// 2010 and 20101231 are numbers, but in a record that covers 2010 they were hardly meant as such.
void refuse_bare_date(const SnapshotIndex& schedule, std::string_view option,
                      const std::string& text) {
  const TimeAxis& axis = schedule.axis;
  if (!axis.has_dates() || !parse_integer(text) || (text.size() != 4 && text.size() != 8)) return;
  const auto get_year = [&](double time) { return format_date(axis, time).substr(0, 4); };
  const std::string year = text.substr(0, 4);
  const RealVector& times = schedule.timeline.times;
  if (year < get_year(times.minCoeff()) || year > get_year(times.maxCoeff())) return;
  throw InputError("--{0} {1} may be a date or a number of {2}: write it like {3}-{4}, or as {1}.0",
                   option, text, axis.unit, year, option == "to" ? "12-31" : "01-01");
}

void cut(SnapshotIndex& schedule, const ReadOptions& options) {
  refuse_bare_date(schedule, "from", options.from.value_or(""));
  refuse_bare_date(schedule, "to", options.to.value_or(""));
  const Timeline& all = schedule.timeline;
  const SnapshotSlice& slice = options.snapshots;
  const double slack = options.from || options.to ? 1e-6 * all.step() : 0;
  const double from = options.from ? parse_time(schedule.axis, *options.from) - slack : -infinity;
  const double to = options.to ? parse_last_time(schedule.axis, *options.to, slack) : infinity;

  SnapshotIndex kept{{RealVector(all.size()), {}}, schedule.axis, {}, {}};
  Index longest = 0;
  for (Index j = 0; j < all.trajectories(); ++j) {
    const Index start = std::ssize(kept.origins);
    const Index last = std::min(slice.last.value_or(all.length(j)), all.length(j));
    longest = std::max(longest, all.length(j));
    for (Index i = slice.first - 1; i < last; i += std::min(slice.stride, last)) {
      const Index t = all.starts[j] + i;
      if (all.times[t] < from || all.times[t] > to) continue;
      kept.timeline.times[std::ssize(kept.origins)] = all.times[t];
      kept.origins.push_back(schedule.origins[t]);
    }
    if (std::ssize(kept.origins) == start) continue;
    kept.timeline.starts.push_back(start);
    if (!schedule.trajectories.empty()) kept.trajectories.push_back(schedule.trajectories[j]);
  }
  if (kept.origins.empty()) {
    throw InputError("no snapshot is in the range asked for; the {} there are run from {} to {}",
                     longest, format_time(schedule.axis, all.times.minCoeff()),
                     format_time(schedule.axis, all.times.maxCoeff()));
  }
  kept.timeline.times.conservativeResize(std::ssize(kept.origins));
  schedule = std::move(kept);
}

}  // namespace

std::string format_time(const TimeAxis& axis, double time) {
  return axis.has_dates() ? format_date(axis, time) : fmt::format("{}", time);
}

TimeAxis make_time_axis(const std::string& path, const TimeAttributes& attributes,
                        const ReadOptions& options) {
  const std::string& units = attributes.units;
  try {
    const std::size_t end = options.time_format ? lower_case(units).find(" since ") : units.size();
    return parse_time_axis(units.substr(0, end), attributes.calendar);
  } catch (const InputError& error) {
    throw InputError("{} in {}: {}; --time-format number reads it as plain numbers",
                     attributes.name, path, error.what());
  }
}

SnapshotIndex build_snapshot_index(std::vector<FileTimeInfo> records, const ReadOptions& options,
                                   Notes& notes) {
  take_times_from_names(records, options, notes);
  decode_packed_times(records, options, notes);
  convert_to_common_axis(records);
  if (records.front().needs_unit) choose_date_unit(records);
  const bool timed = !records.front().times.empty();
  SnapshotIndex schedule{{{}, {}}, records.front().axis, {}, {}};
  TrajectoryJoiner joiner(records);
  Index total = 0;
  for (const FileTimeInfo& record : records) total += record.count;
  schedule.timeline.times.resize(total);
  for (auto& parts : parts_by_trajectory(records, options.separate_runs, schedule.trajectories)) {
    Run run =
        timed ? joiner.join(std::move(parts)) : parts | std::views::join | std::ranges::to<Run>();
    const Index start = schedule.timeline.starts.emplace_back(std::ssize(schedule.origins));
    for (Index t = 0; t < std::ssize(run); ++t) {
      schedule.timeline.times[start + t] = timed ? joiner.get_time(run[t]) : static_cast<double>(t);
    }
    if (start == 0) {
      schedule.origins = std::move(run);
    } else {
      schedule.origins.insert(schedule.origins.end(), run.begin(), run.end());
    }
  }
  schedule.timeline.times.conservativeResize(std::ssize(schedule.origins));
  joiner.add_notes(notes);
  if (!timed && !options.dt && records.front().step) {
    notes.push_back(fmt::format("the step is the file's dt, {}", *records.front().step));
  }
  apply_units(schedule, records.front(), options);
  if (options.cuts_time()) cut(schedule, options);
  schedule.timeline.validate();
  return schedule;
}

}  // namespace bayesdyn::reading
