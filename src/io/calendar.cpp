#include "bayesdyn/io/calendar.hpp"

#include <array>
#include <charconv>

#include "io/dates.hpp"
#include "io/words.hpp"

namespace bayesdyn {
namespace {

// "Mixed" is CF's standard calendar: Julian until 4 October 1582, Gregorian from the next day, the
// 15th.
enum class Rule { mixed, gregorian, julian, no_leap, all_leap, thirty_day };

// The CF name of a calendar, whatever its case, separators or abbreviation.
std::string normalize_calendar(std::string_view calendar) {
  std::string name = lower_case(trimmed(calendar));
  std::ranges::replace_if(name, [](char c) { return c == ' ' || c == '-'; }, '_');
  if (name.empty()) return "standard";
  if (name == "no_leap") return "noleap";
  const std::string days = name.substr(0, 3);
  const bool is_day_count =
      is_one_of(days, {"360", "365", "366"}) &&
      is_one_of(std::string_view(name).substr(3), {"", "d", "day", "days", "_days"});
  return is_day_count ? days + "_day" : name;
}

std::optional<Rule> find_calendar_rule(std::string_view calendar) {
  if (calendar == "proleptic_gregorian") return Rule::gregorian;
  if (is_one_of(calendar, {"", "standard", "gregorian", "utc", "tai"})) return Rule::mixed;
  if (calendar == "julian") return Rule::julian;
  if (is_one_of(calendar, {"noleap", "no_leap", "365_day"})) return Rule::no_leap;
  if (is_one_of(calendar, {"all_leap", "366_day"})) return Rule::all_leap;
  if (calendar == "360_day") return Rule::thirty_day;
  return {};
}

double days_per_year(Rule rule) {
  constexpr std::array<double, 6> days{365.2425, 365.2425, 365.25, 365, 366, 360};
  return days.at(static_cast<std::size_t>(rule));
}

Index floor_quotient(Index a, Index b) { return a / b - (a % b < 0 ? 1 : 0); }

// The number of a month's first day; month 13 is the next January. Julian and Gregorian numbers
// agree on the same day.
Index month_start(Index year, int month, Rule rule) {
  if (rule == Rule::thirty_day) return 360 * year + 30 * (month - 1);
  constexpr std::array<int, 13> before{0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
  const Index days = 365 * year + before.at(month - 1);
  const Index last_february = month > 2 ? year : year - 1;
  if (rule == Rule::no_leap) return days;
  if (rule == Rule::all_leap) return days + last_february;
  if (rule == Rule::julian) return days + floor_quotient(last_february, 4) - 2;
  return days + floor_quotient(last_february, 4) - floor_quotient(last_february, 100) +
         floor_quotient(last_february, 400);
}

Index first_gregorian_day() { return month_start(1582, 10, Rule::gregorian) + 14; }

std::optional<Index> get_day_number(const Date& date, Rule rule) {
  if (date.month < 1 || date.month > 12 || date.day < 1) return {};
  if (rule == Rule::mixed) {
    const std::optional<Index> late = get_day_number(date, Rule::gregorian);
    if (late && *late >= first_gregorian_day()) return late;
    const std::optional<Index> early = get_day_number(date, Rule::julian);
    return early && *early < first_gregorian_day() ? early : std::nullopt;
  }
  const Index number = month_start(date.year, date.month, rule) + date.day - 1;
  if (number >= month_start(date.year, date.month + 1, rule)) return {};
  return number;
}

Date to_date(Index number, Rule rule) {
  if (rule == Rule::mixed) rule = number < first_gregorian_day() ? Rule::julian : Rule::gregorian;
  Date date{static_cast<int>(static_cast<double>(number) / days_per_year(rule)) + 2, 12};
  while (month_start(date.year, 1, rule) > number) --date.year;
  while (month_start(date.year, date.month, rule) > number) --date.month;
  date.day = static_cast<int>(number - month_start(date.year, date.month, rule)) + 1;
  return date;
}

void set_unit(TimeAxis& axis, std::string_view word) {
  struct Unit {
    std::string_view plural;
    double seconds;
    std::array<std::string_view, 4> short_forms;
  };
  const double year = seconds_per_year(axis);
  const std::array<Unit, 10> units{{{"nanoseconds", 1e-9, {"ns", "nsec"}},
                                    {"microseconds", 1e-6, {"us", "usec", "µs", "μs"}},
                                    {"milliseconds", 1e-3, {"ms", "msec", "millis"}},
                                    {"seconds", 1, {"s", "sec", "secs"}},
                                    {"minutes", 60, {"min", "mins"}},
                                    {"hours", 3600, {"h", "hr", "hrs"}},
                                    {"days", seconds_per_day, {"d"}},
                                    {"weeks", 7 * seconds_per_day, {}},
                                    {"months", year / 12, {}},
                                    {"years", year, {"yr", "yrs"}}}};
  std::string lower = lower_case(word);
  if (lower.starts_with("calendar_") || lower.starts_with("calendar ")) lower.erase(0, 9);
  axis.unit = is_one_of(lower, {"", "1", "-"}) ? "time units" : word;
  for (const Unit& unit : units) {
    if (lower == unit.plural || lower + 's' == unit.plural ||
        (!lower.empty() && std::ranges::contains(unit.short_forms, lower))) {
      axis.unit = unit.plural;
      axis.seconds = unit.seconds;
    }
  }
}

Date get_epoch(const TimeAxis& axis) { return parse_date(axis.epoch, true).value(); }

// The first day of a month that counts from January of year 0.
double get_month_start(double month, Rule rule) {
  const double year = std::floor(month / 12);
  const Date date{static_cast<int>(year), static_cast<int>(month - 12 * year) + 1};
  return static_cast<double>(get_day_number(date, rule).value());
}

// Beyond this many months, years overflow and the mean length is used.
constexpr double max_calendar_months = 1e8;

double get_months_per_unit(const TimeAxis& axis) { return axis.unit == "years" ? 12 : 1; }

}  // namespace

// A calendar month after 15 January is 15 February, and fractions interpolate within a month.
double to_elapsed_seconds(const TimeAxis& axis, double time) {
  const double months = time * get_months_per_unit(axis);
  if (!axis.counts_calendar_months || !(std::abs(months) < max_calendar_months)) {
    return time * axis.seconds.value();
  }
  const Date epoch = get_epoch(axis);
  const Rule rule = find_calendar_rule(axis.calendar).value();
  const double first = 12.0 * epoch.year + epoch.month - 1;
  const double whole = std::floor(months);
  const double day = std::lerp(get_month_start(first + whole, rule),
                               get_month_start(first + whole + 1, rule), months - whole);
  return (day - get_month_start(first, rule)) * seconds_per_day;
}

double from_elapsed_seconds(const TimeAxis& axis, double seconds) {
  const double mean_time = seconds / axis.seconds.value();
  const double scale = get_months_per_unit(axis);
  if (!axis.counts_calendar_months || !(std::abs(mean_time * scale) < max_calendar_months / 2)) {
    return mean_time;
  }
  const auto get_start = [&](double month) { return to_elapsed_seconds(axis, month / scale); };
  double month = std::floor(mean_time * scale);
  while (get_start(month) > seconds + 1e-3) --month;
  while (get_start(month + 1) <= seconds + 1e-3) ++month;
  const double start = get_start(month);
  return (month + (seconds - start) / (get_start(month + 1) - start)) / scale;
}

std::optional<Index> day_number(const Date& date, std::string_view calendar) {
  const std::optional<Rule> rule = find_calendar_rule(calendar);
  return rule ? get_day_number(date, *rule) : std::nullopt;
}

double seconds_per_year(const TimeAxis& axis) {
  return seconds_per_day * days_per_year(find_calendar_rule(axis.calendar).value_or(Rule::mixed));
}

TimeAxis parse_time_axis(std::string_view units, std::string_view calendar) {
  TimeAxis axis;
  axis.calendar = normalize_calendar(calendar);
  const std::string lower = lower_case(units);
  const std::size_t split =
      std::min({lower.find(" since "), lower.find(" after "), lower.find(" from ")});
  set_unit(axis, trimmed(units.substr(0, split)));
  const std::string_view epoch =
      split == std::string::npos ? "" : trimmed(units.substr(units.find(' ', split + 1)));
  // An origin such as "start of run" is no date.
  if (std::ranges::none_of(epoch, is_digit)) {
    axis.calendar.clear();
    return axis;
  }
  const std::optional<Date> date = parse_date(epoch, true);
  if (!axis.seconds) throw InputError("the time unit '{:.40}' is not understood", axis.unit);
  if (!date) throw InputError("the epoch '{:.60}' is not understood", epoch);
  if (!find_calendar_rule(axis.calendar)) {
    throw InputError("the calendar '{:.40}' is not understood", calendar);
  }
  if (!day_number(*date, axis.calendar)) {
    throw InputError("the {} calendar has no date {}", axis.calendar, epoch);
  }
  axis.epoch = epoch;
  axis.counts_calendar_months = is_one_of(axis.unit, {"months", "years"});
  return axis;
}

std::optional<double> date_to_time(const TimeAxis& axis, const Date& date) {
  const Date epoch = get_epoch(axis);
  const std::optional<Index> day = day_number(date, axis.calendar);
  if (!day) return {};
  const auto days = static_cast<double>(*day - day_number(epoch, axis.calendar).value());
  return from_elapsed_seconds(axis, days * seconds_per_day + (date.seconds - epoch.seconds));
}

double get_epoch_time(const TimeAxis& axis, const TimeAxis& other) {
  const auto is_real = [](Rule rule) { return rule <= Rule::julian; };
  const Rule local = find_calendar_rule(axis.calendar).value();
  const Rule other_rule = find_calendar_rule(other.calendar).value();
  if (local != other_rule && !(is_real(local) && is_real(other_rule))) {
    throw InputError("the calendars {} and {} cannot be joined", axis.calendar, other.calendar);
  }
  const Date epoch = get_epoch(other);
  Date date = to_date(get_day_number(epoch, other_rule).value(), local);
  date.seconds = epoch.seconds;
  return date_to_time(axis, date).value();
}

std::string format_date(const TimeAxis& axis, double time) {
  const Date epoch = get_epoch(axis);
  const double seconds = to_elapsed_seconds(axis, time) + epoch.seconds;
  if (!(std::abs(seconds) < 1e15)) return fmt::format("{} {}", time, axis.units());
  // To the microsecond, or as finely as a double so far from the epoch can tell.
  const double tick = std::abs(seconds) < 4e9 ? 1 : std::abs(seconds) < 4e12 ? 1e3 : 1e6;
  constexpr Index day = 86'400'000'000;
  const double days = std::floor(seconds / seconds_per_day);
  Index micro = std::llround(std::round((seconds - days * seconds_per_day) * 1e6 / tick) * tick);
  const Index carry = floor_quotient(micro, day);
  micro -= carry * day;
  const Rule rule = find_calendar_rule(axis.calendar).value();
  const Date date = to_date(*get_day_number(epoch, rule) + static_cast<Index>(days) + carry, rule);
  std::string text = fmt::format("{:04}-{:02}-{:02}", date.year, date.month, date.day);
  if (micro == 0) return text;
  const Index whole = micro / 1'000'000;
  text += fmt::format(" {:02}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
  if (micro % 1'000'000 == 0) return text;
  text += fmt::format(".{:06}", micro % 1'000'000);
  return text.substr(0, text.find_last_not_of('0') + 1);
}

double parse_time(const TimeAxis& axis, std::string_view text) {
  text = trimmed(text);
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error == std::errc() && end == text.end() && std::isfinite(number)) return number;
  if (const auto clock = parse_clock(text); clock && axis.seconds && !axis.has_dates()) {
    return *clock / *axis.seconds;
  }
  const std::optional<Date> date = parse_date(text, true);
  if (!date || text.substr(0, 3).contains("/") || text.substr(0, 3).contains(".")) {
    throw InputError("'{}' is neither a number nor a date like 2024-01-31", text);
  }
  if (!axis.has_dates()) {
    throw InputError("'{}' is a date, but the times are plain numbers of {}", text, axis.unit);
  }
  const std::optional<double> time = date_to_time(axis, *date);
  if (!time) throw InputError("the {} calendar has no date {}", axis.calendar, text);
  return *time;
}

}  // namespace bayesdyn
