#pragma once

#include "bayesdyn/io/dataset.hpp"

namespace bayesdyn {

/// The most times at which a prediction can be asked for.
inline constexpr Index most_predicted_times = 10'000'000;

/// Each trajectory's times, and then `horizon` of the usual steps. Monthly, quarterly and yearly
/// dates go on by the calendar.
Timeline with_horizon(const TimeAxis& axis, const Timeline& fitted, Index horizon);

/// The times that a user names, in the order given. Each entry is a number, a date, a range of
/// numbers "FIRST:LAST:STEP", or a text file with one number or date on each line, under an
/// optional heading. Throws InputError on this rank alone.
RealVector requested_times(const TimeAxis& axis, const std::vector<std::string>& entries);

}  // namespace bayesdyn
