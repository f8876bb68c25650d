#include "io/read/text/table_times.hpp"

#include "io/dates.hpp"
#include "io/read/packed_times.hpp"

namespace bayesdyn::reading {
namespace {

// Whether dates such as 01/02/2024 have the day first. Any one that reads in only one way settles
// it.
bool is_day_first(const RowMetadata& metadata, const FileTimeInfo& record,
                  const ReadOptions& options) {
  const auto first_where = [&](const auto& test) -> std::optional<Index> {
    for (Index t = 0; t < record.count; ++t) {
      if (test(metadata.days[t], metadata.other_days[t]))
        return static_cast<Index>(record.lines[t]);
    }
    return {};
  };
  const auto not_day_first = first_where([](double day, double) { return is_gap(day); });
  const auto not_month_first = first_where([](double, double other) { return is_gap(other); });
  if (not_day_first && not_month_first) {
    throw InputError("{}: the date on line {} has the month first, but that on line {} the day",
                     record.path, *not_day_first, *not_month_first);
  }
  const bool day_first = options.day_first.value_or(!not_day_first);
  if (const auto line = day_first ? not_day_first : not_month_first) {
    throw InputError("{}, line {}: the date does not fit --date-order", record.path, *line);
  }
  const auto ambiguous = first_where([](double day, double other) { return day != other; });
  if (ambiguous && !options.day_first && !not_day_first && !not_month_first) {
    throw InputError(
        "{}, line {}: the date may have the day or the month first; give --date-order dmy or mdy",
        record.path, *ambiguous);
  }
  return day_first;
}

void take_dates(const RowMetadata& metadata, const ReadOptions& options, FileTimeInfo& record) {
  const std::vector<double>& days =
      is_day_first(metadata, record, options) ? metadata.days : metadata.other_days;
  record.needs_unit = true;
  const double first = std::ranges::min(days);
  const TimeAxis unix_days = parse_time_axis("days since 1970-01-01", "proleptic_gregorian");
  const auto unix_day = static_cast<double>(day_number({1970}, unix_days.calendar).value());
  record.axis = parse_time_axis("seconds since " + format_date(unix_days, first - unix_day),
                                unix_days.calendar);
  for (Index t = 0; t < record.count; ++t) record.times[t] += (days[t] - first) * seconds_per_day;
}

}  // namespace

FileTimeInfo make_time_info(RowMetadata metadata, Index count, std::vector<std::string> labels,
                            const std::string& path, const Columns& columns,
                            const ReadOptions& options, Notes& notes) {
  FileTimeInfo record;
  record.path = path;
  record.labels = std::move(labels);
  record.axis = columns.axis;
  record.attributes = columns.time_attributes;
  record.count = count;
  if (record.count == 0) throw InputError("{} has no rows of numbers", path);
  if (const Index dropped = std::ssize(metadata.lines) - count;
      dropped > 0 && columns.roles.size() > 1) {
    notes.push_back(fmt::format("{} ends in {} empty {}, left out", path, dropped,
                                dropped == 1 ? "row" : "rows"));
  }
  record.lines = std::move(metadata.lines);
  record.times = std::move(metadata.times);
  record.label_of.assign(metadata.labels.begin(), metadata.labels.end());
  if (columns.clock == Columns::Clock::date) take_dates(metadata, options, record);
  if (columns.clock == Columns::Clock::time_of_day) unwrap_midnight(record);
  return record;
}

}  // namespace bayesdyn::reading
