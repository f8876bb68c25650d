#pragma once

#include <optional>
#include <string_view>

#include "bayesdyn/io/calendar.hpp"

namespace bayesdyn {

inline constexpr double seconds_per_day = 86400;

/// A date as it was written, not yet checked against a calendar.
struct Date {
  int year = 0;
  int month = 1;
  int day = 1;
  /// Since that day's midnight in UTC.
  double seconds = 0;
  /// Written like 01/02/2024 and read with the day first, though the month may be.
  bool is_order_ambiguous = false;

  [[nodiscard]] Date month_first() const {
    return is_order_ambiguous ? Date{year, day, month, seconds} : *this;
  }
};

/// 1969 to 2068, as in POSIX.
inline int expand_two_digit_year(int year) { return year + (year < 69 ? 2000 : 1900); }

/// Reads 2024-01-31, 2024/1/31, 2024-01, 20240131, 31/01/2024, 31.01.24, 31-Jan-2024 or Jan 31,
/// 2024, with or without a time of day and a zone. With `year_first`, as in CF units, 1-1-1 is a
/// date too.
std::optional<Date> parse_date(std::string_view text, bool year_first = false);

/// The seconds in 13:05, 13:05:09.5 or 1:05 PM. With a fraction, as in 05:09.5, two parts are
/// minutes and seconds.
std::optional<double> parse_clock(std::string_view text);

/// Days since a fixed day of a CF calendar, or nothing if that calendar or date does not exist.
std::optional<Index> day_number(const Date& date, std::string_view calendar);

/// The time of a date on an axis with dates, or nothing if its calendar lacks the date.
std::optional<double> date_to_time(const TimeAxis& axis, const Date& date);

/// Converts between a time on an axis whose unit is known and the seconds since its time 0.
double to_elapsed_seconds(const TimeAxis& axis, double time);
double from_elapsed_seconds(const TimeAxis& axis, double seconds);

/// The time on `axis` of the other axis' epoch. Both have dates.
double get_epoch_time(const TimeAxis& axis, const TimeAxis& other);

}  // namespace bayesdyn
