#include "io/read/text/time_columns.hpp"

#include "bayesdyn/io/calendar.hpp"
#include "io/read/text/column_names.hpp"
#include "io/words.hpp"

namespace bayesdyn::reading {
namespace {

using Role = Columns::Role;
using Clock = Columns::Clock;

class TimeColumnDetector {
 public:
  TimeColumnDetector(const CsvDialect& dialect, const ColumnSample& sample,
                     const std::vector<Index>& chosen, const std::string& path,
                     const ReadOptions& options, Columns& columns, Notes& notes)
      : dialect_(dialect),
        sample_(sample),
        chosen_(chosen),
        path_(path),
        options_(options),
        columns_(columns),
        notes_(notes) {}

  void find_time() {
    if (options_.time_axis && options_.time_axis != "0")
      return take_time(find_requested_time_column());
    auto column = sample_.find_named({"time"});
    if (!column) {
      column = sample_.find_unassigned(
          [&](Index c) { return !parse_time_name(dialect_.names[c]).value_or("").empty(); });
    }
    if (!column)
      column = sample_.find_unassigned(
          [&](Index c) { return parse_time_name(dialect_.names[c]).has_value(); });
    if (!column) column = sample_.find_kind(CellKind::date);
    if (!column) column = sample_.find_kind(CellKind::clock);
    if (column) return take_time(*column);
    if (take_date_parts() || take_leading_date_parts()) return;

    if (std::ranges::count(columns_.roles, Role::channel) < 2) return;
    if (const std::optional<Index> rising = find_rising_time()) {
      notes_.push_back(fmt::format(
          "column {} only rises and is taken as time; if it is not, give --time-axis none",
          format_column(dialect_, *rising)));
      return take_time(*rising);
    }
    // Row numbers tell where rows were removed.
    const auto label = sample_.find_unassigned([&](Index c) { return sample_.is_row_label(c); });
    if (!label || sample_.get_kind(*label) != CellKind::number) return;
    take_time(*label);
    if (sample_.is_counter(*label)) columns_.axis = {};
  }

 private:
  void add_time_part(Index column, std::string_view prefix, std::size_t width = 0) {
    columns_.roles[column] = Role::time;
    columns_.slots[column] = std::ssize(columns_.time_parts);
    columns_.time_parts.push_back({prefix, width});
  }

  void take_time(Index column) {
    const std::string& name = dialect_.names[column];
    // A packed time of day starts again each day, or keeps its leading zeros.
    const bool is_clock =
        sample_.get_kind(column) == CellKind::clock ||
        (sample_.get_packed_clock_width(column) > 0 &&
         (sample_.compute_steps(column).empty() || dialect_.sample.front()[column].size() >= 4));
    if (is_clock) {
      const auto date =
          sample_.find_unassigned([&](Index c) { return c != column && sample_.holds_days(c); });
      if (date) {
        add_time_part(*date, "");
        add_time_part(column, " ", sample_.get_packed_clock_width(column));
        columns_.clock = Clock::date;
        return;
      }
      if (sample_.find_named({"day", "dd", "dy", "doy"}) && take_date_parts()) return;
    }
    const bool needs_clock = sample_.holds_days(column) &&
                             (sample_.has_repeats(column) || sample_.find_kind(CellKind::clock));
    add_time_part(column, "");
    if (needs_clock || sample_.get_kind(column) == CellKind::date) {
      columns_.clock = Clock::date;
      if (needs_clock) take_time_of_day(false);
      return;
    }
    columns_.clock =
        sample_.get_kind(column) == CellKind::clock ? Clock::time_of_day : Clock::number;
    std::string unit = parse_time_name(name).value_or(parse_unit_suffix(name));
    if (unit.empty()) unit = dialect_.units[column];
    std::erase_if(unit, [](char c) { return "()[]"sv.contains(c); });
    if (unit.empty() && is_julian_date_name(lower_case(name))) unit = "days";
    if (columns_.clock == Clock::time_of_day) {
      columns_.axis = parse_time_axis("s");
      return;
    }
    columns_.time_attributes = {"column " + format_column(dialect_, column), unit};
    if (unit.empty() && sample_.holds_serial_dates(column))
      columns_.time_attributes.default_units = "days since 1899-12-30";
    columns_.axis = make_time_axis(path_, columns_.time_attributes, options_);
  }

  bool add_named_part(std::initializer_list<std::string_view> names, std::string_view prefix) {
    const std::optional<Index> column = sample_.find_named(names);
    if (column) add_time_part(*column, prefix);
    return column.has_value();
  }

  // From one column, or from hour, minute and second.
  void take_time_of_day(bool terse) {
    if (const auto clock = sample_.find_kind(CellKind::clock)) return add_time_part(*clock, " ");
    const std::optional<Index> packed =
        sample_.find_named({"time", "hhmm", "hhmmss", "hour", "hr"});
    if (packed && sample_.get_packed_clock_width(*packed) > 2)
      return add_time_part(*packed, " ", sample_.get_packed_clock_width(*packed));
    const std::string_view minute = terse ? "mm" : sample_.find_named({"max"}) ? "" : "min";
    if (add_named_part({"hour", "hh", "hr"}, " ") &&
        add_named_part({"minute", "mn", minute}, ":")) {
      add_named_part({"second", "sec", "ss"}, ":");
    }
  }

  // Year, month, day and so on, in columns of their own.
  bool take_date_parts() {
    // Only in "YY MM DD hh mm" is mm the month and then the minute, rather than rain.
    const bool terse = sample_.find_named({"yy", "yyyy"}) && sample_.find_named({"mm"}) &&
                       sample_.find_named({"dd"});
    const auto month =
        terse ? sample_.find_named({"mm"}) : sample_.find_named({"month", "mon", "mo"});
    const auto day_of_year =
        sample_.find_named({"doy", "day_of_year", "dayofyear", "yearday", "jday"});
    const bool has_day = month && sample_.find_named({"day", "dd", "dy"});
    if (!(month || day_of_year) || !add_named_part({"year", "yyyy", "yr", "yy"}, "")) return false;
    if (day_of_year && !has_day) {
      add_day_of_year(*day_of_year);
      take_time_of_day(false);
    } else {
      add_time_part(*month, "-");
      if (add_named_part({"day", "dd", "dy"}, "-")) take_time_of_day(terse);
    }
    columns_.clock = Clock::date;
    return true;
  }

  void add_day_of_year(Index column) {
    add_time_part(column, "-01-01");
    columns_.time_parts.back().is_day_of_year = true;
  }

  // Without a header: a year, and then as many further parts as tell the lines apart.
  bool take_leading_date_parts() {
    std::vector<Index> keys = sample_.get_integers(0, 1600, 2200);
    if (dialect_.has_header || dialect_.width() < 3 || keys.size() <= min_trend_steps) return false;
    const bool has_months = !sample_.get_integers(1, 1, 12).empty();
    const std::vector<Index> limits =
        has_months ? std::vector<Index>{12, 31, 24, 59, 60} : std::vector<Index>{366, 24, 59, 60};
    Index count = 1;
    for (; std::ranges::adjacent_find(keys) != keys.end(); ++count) {
      if (count > std::ssize(limits) || count + 1 >= dialect_.width()) return false;
      const std::vector<Index> part = sample_.get_integers(count, 0, limits[count - 1]);
      if (part.empty()) return false;
      for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = 400 * keys[i] + part[i];
    }
    if (count == 1 ||
        !(std::ranges::is_sorted(keys) || std::ranges::is_sorted(keys, std::greater())))
      return false;
    constexpr std::array<std::string_view, 6> prefixes{"", "-", "-", " ", ":", ":"};
    for (Index c = 0; c < count; ++c) {
      if (c == 1 && !has_months) {
        add_day_of_year(c);
      } else {
        add_time_part(c, prefixes[c > 0 && !has_months ? c + 1 : c]);
      }
    }
    columns_.clock = Clock::date;
    notes_.push_back(fmt::format(
        "columns 1 to {} are taken as the date; if they are not, give --time-axis none", count));
    return true;
  }

  [[nodiscard]] Index find_requested_time_column() const {
    const std::string& requested = *options_.time_axis;
    const std::optional<Index> position = parse_integer(requested);
    if (!position) return find_matching_columns(dialect_.names, {requested}, path_).front();
    throw InputError(
        "a table has one line per time, so --time-axis takes the name of its time column, such as "
        "{}, or none",
        get_column_name(dialect_.names, 0));
  }

  // A rising column with a name like that of a time, or else a first column that rises like a time.
  [[nodiscard]] std::optional<Index> find_rising_time() const {
    const auto first = sample_.find_unassigned([&](Index c) { return !sample_.is_row_label(c); });
    const auto is_candidate = [&](Index c) {
      return !sample_.is_row_label(c) && !std::ranges::contains(chosen_, c);
    };
    const auto by_name = sample_.find_unassigned([&](Index c) {
      const std::string lower = lower_case(dialect_.names[c]);
      return has_time_like_name(dialect_.names[c]) && !lower.contains("wall") &&
             !lower.contains("cpu") && is_candidate(c) &&
             (sample_.compute_steps(c).size() >= (c == first ? 1 : min_trend_steps) ||
              sample_.rises_between_restarts(c));
    });
    if (by_name || !first || !is_candidate(*first)) return by_name;
    const std::vector<double> steps = sample_.compute_steps(*first);
    if (are_uniform(steps) || are_irregular(steps) ||
        (!steps.empty() && sample_.holds_compact_dates(*first)))
      return first;
    if (has_time_like_name(dialect_.names[*first]) && !sample_.compute_steps(*first, -1).empty())
      return first;
    // A restart interrupts the rise.
    return sample_.rises_between_restarts(*first) ? first : std::nullopt;
  }

  const CsvDialect& dialect_;
  const ColumnSample& sample_;
  const std::vector<Index>& chosen_;
  const std::string& path_;
  const ReadOptions& options_;
  Columns& columns_;
  Notes& notes_;
};

}  // namespace

void assign_time_columns(const CsvDialect& dialect, const ColumnSample& sample,
                         const std::vector<Index>& chosen, const std::string& path,
                         const ReadOptions& options, Columns& columns, Notes& notes) {
  TimeColumnDetector(dialect, sample, chosen, path, options, columns, notes).find_time();
}

}  // namespace bayesdyn::reading
