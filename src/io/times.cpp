#include "bayesdyn/io/times.hpp"

#include <algorithm>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/trim.hpp>

#include "io/dates.hpp"
#include "io/read/text/lines.hpp"
#include "io/words.hpp"

namespace bayesdyn {
namespace {

void require_room(const std::vector<double>& times, double more) {
  if (static_cast<double>(times.size()) + more <= most_predicted_times) return;
  throw InputError("more than {} times were asked for", most_predicted_times);
}

bool is_range(const std::string& entry) {
  const bool has_date = entry.find_first_of(" T") != std::string::npos;
  return std::ranges::count(entry, ':') == 2 && !has_date;
}

void append_range(std::vector<double>& times, const TimeAxis& axis, const std::string& entry) {
  const std::size_t left = entry.find(':');
  const std::size_t right = entry.rfind(':');
  const double first = parse_time(axis, entry.substr(0, left));
  const double last = parse_time(axis, entry.substr(left + 1, right - left - 1));
  const double step = parse_time({}, entry.substr(right + 1));
  if (step <= 0 || last < first) {
    throw InputError("the range {} must be FIRST:LAST:STEP, rising by a positive step", entry);
  }
  // Rounding must not lose the last time.
  const double rounding =
      4 * std::numeric_limits<double>::epsilon() * (std::abs(first) + std::abs(last));
  const double count = std::floor((last - first + rounding) / step) + 1;
  require_room(times, count);
  for (Index i = 0; i < static_cast<Index>(count); ++i) times.push_back(first + i * step);
}

void append_file(std::vector<double>& times, const TimeAxis& axis, const std::string& path) {
  const std::shared_ptr<const Bytes> text = reading::open_text(path);
  const std::size_t before = times.size();
  Index number = 0;
  for (reading::LineReader lines(*text, 0, text->size()); const auto next = lines.next();) {
    ++number;
    const std::string line = boost::trim_copy_if(std::string(*next), boost::is_any_of(" \t\r\",;"));
    if (line.empty() || line.front() == '#') continue;
    try {
      times.push_back(parse_time(axis, line));
    } catch (const InputError& error) {
      const bool heading = times.size() == before && is_letter(line.front());
      if (heading) continue;
      throw InputError("{}, line {}: {:.200}; each line must hold one time", path, number,
                       error.what());
    }
    require_room(times, 0);
  }
  if (times.size() == before) throw InputError("{} lists no times", path);
}

// The last date, if all of these times fall at its place in their months.
std::optional<Date> common_date(const TimeAxis& axis, const RealVector& times) {
  std::optional<Date> last;
  for (const double time : times) {
    const std::optional<Date> date = parse_date(format_date(axis, time), true);
    if (!date || (last && (date->day != last->day || date->seconds != last->seconds))) return {};
    last = date;
  }
  return last;
}

}  // namespace

Timeline with_horizon(const TimeAxis& axis, const Timeline& fitted, Index horizon) {
  Timeline at = fitted.extended(horizon);
  if (!axis.has_dates() || axis.counts_calendar_months) return at;
  const double months = 12 * fitted.step() * axis.seconds.value() / seconds_per_year(axis);
  if (months > 12.5 || std::abs(months / std::round(months) - 1) > 0.1) return at;
  for (Index j = 0; j < fitted.trajectories(); ++j) {
    // The last day of a month is the day before a first.
    for (const double lead : {0.0, seconds_per_day / *axis.seconds}) {
      const std::optional<Date> last = common_date(axis, fitted.times_of(j).array() + lead);
      if (!last || last->day > 28) continue;
      for (Index k = 0; k < horizon; ++k) {
        const auto month = static_cast<int>(last->month - 1 + (k + 1) * std::lround(months));
        const Date date{last->year + month / 12, month % 12 + 1, last->day, last->seconds};
        if (const auto time = date_to_time(axis, date)) {
          at.times[at.starts[j] + fitted.length(j) + k] = *time - lead;
        }
      }
      break;
    }
  }
  return at;
}

RealVector requested_times(const TimeAxis& axis, const std::vector<std::string>& entries) {
  std::vector<double> times;
  for (const std::string& entry : entries) {
    if (is_range(entry)) {
      append_range(times, axis, entry);
      continue;
    }
    try {
      times.push_back(parse_time(axis, entry));
    } catch (const InputError& error) {
      std::error_code ignored;
      if (!std::filesystem::exists(entry, ignored)) {
        throw InputError("{}, and no file has that name", error.what());
      }
      append_file(times, axis, entry);
    }
  }
  return RealVector::Map(times.data(), std::ssize(times));
}

}  // namespace bayesdyn
