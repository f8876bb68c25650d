#include "progress_display.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

namespace bayesdyn {
namespace {

constexpr double bar_interval = 0.1;
constexpr double shortest_log_interval = 5;
constexpr double longest_log_interval = 300;
constexpr const char* erase_line = "\r\x1b[K";

}  // namespace

ProgressDisplay::ProgressDisplay()
    : terminal_(isatty(STDERR_FILENO) != 0),
      due_(terminal_ ? bar_interval : shortest_log_interval) {}

void ProgressDisplay::show(std::string_view phase, double fraction) {
  const double now = clock_.seconds();
  if (now < due_) return;
  fraction = fraction > 0 ? std::min(fraction, 1.0) : 0;
  if (terminal_) {
    constexpr int width = 30;
    fmt::print(stderr, "{}[{:<{}}] {:3.0f}% {} ({:.0f} s)", erase_line,
               std::string(static_cast<std::size_t>(fraction * width), '#'), width, 100 * fraction,
               phase, now);
    drawn_ = true;
    due_ = now + bar_interval;
  } else {
    fmt::print(stderr, "[{:5.0f} s] {}: {:.0f}%\n", now, phase, 100 * fraction);
    due_ = now + std::clamp(now / 4, shortest_log_interval, longest_log_interval);
  }
}

void ProgressDisplay::clear() {
  if (std::exchange(drawn_, false)) std::fputs(erase_line, stderr);
}

}  // namespace bayesdyn
