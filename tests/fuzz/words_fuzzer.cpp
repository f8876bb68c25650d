// Reads arbitrary lines as CF units, a calendar, dates and the names of a series of files.

#include <sstream>

#include "bayesdyn/io/calendar.hpp"
#include "io/read/file_order.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace bayesdyn;
  std::istringstream text(std::string(reinterpret_cast<const char*>(data), size));
  std::vector<std::string> lines;
  for (std::string line; std::getline(text, line);) lines.push_back(line);
  if (lines.size() < 3) return -1;

  if (!std::ranges::is_permutation(reading::sort_paths_numerically(lines), lines)) std::abort();
  (void)reading::extract_path_numbers(lines);
  try {
    const TimeAxis axis = parse_time_axis(lines[0], lines[1]);
    for (std::size_t i = 2; i < lines.size(); ++i) {
      const double time = parse_time(axis, lines[i]);
      if (axis.has_dates()) (void)format_date(axis, time);
    }
  } catch (const InputError&) {
    // A refusal is a proper answer.
  }
  return 0;
}
