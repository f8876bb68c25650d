#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "bayesdyn/io/dataset.hpp"

namespace bayesdyn {

/// The axis that CF attributes describe, such as "hours since 1970-1-1" or "ms". Units that are not
/// of time are kept as a label. Throws InputError for an epoch whose date, unit or calendar is
/// not understood.
TimeAxis parse_time_axis(std::string_view units, std::string_view calendar = {});

/// The date of a time on an axis with dates: "2006-04-16", "2006-04-16 12:00:00" or finer.
std::string format_date(const TimeAxis& axis, double time);

/// The time that a text names: a number in the axis' unit or, on an axis with dates, a date. Throws
/// InputError if it is neither.
double parse_time(const TimeAxis& axis, std::string_view text);

/// The mean length of the axis' calendar year, in seconds.
double seconds_per_year(const TimeAxis& axis);

}  // namespace bayesdyn
