#pragma once

#include <string_view>

#include "bayesdyn/core/progress.hpp"

namespace bayesdyn {

/// Progress on standard error: a bar on a terminal, and ever rarer lines in a log.
class ProgressDisplay {
 public:
  ProgressDisplay();
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  ~ProgressDisplay() { clear(); }

  void show(std::string_view phase, double fraction);
  /// Removes the bar, so that other text can follow.
  void clear();

 private:
  bool terminal_;
  bool drawn_ = false;
  double due_;  ///< Seconds at which the next update is shown.
  Stopwatch clock_;
};

}  // namespace bayesdyn
