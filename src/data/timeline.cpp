#include "bayesdyn/data/timeline.hpp"

#include <algorithm>

#include "bayesdyn/core/error.hpp"

namespace bayesdyn {

Timeline Timeline::regular(Index count, double step) {
  RealVector times(count);
  for (Index t = 0; t < count; ++t) times[t] = static_cast<double>(t) * step;
  return {std::move(times)};
}

void Timeline::validate() const {
  if (starts.empty() || starts.front() != 0) {
    throw InputError("the first trajectory must start at the first snapshot");
  }
  for (Index j = 0; j < trajectories(); ++j) {
    if (length(j) < 1) throw InputError("trajectory {} has no snapshots", j + 1);
  }
  for (Index j = 0; j < trajectories(); ++j) {
    for (Index t = starts[j]; t < starts[j] + length(j); ++t) {
      if (!std::isfinite(times[t])) {
        throw InputError("the time of snapshot {} is {}", t + 1, times[t]);
      }
      if (t == starts[j] || times[t] > times[t - 1]) continue;
      if (times[t] == times[t - 1]) {
        throw InputError("time {} is repeated, at snapshots {} and {}", times[t], t, t + 1);
      }
      throw InputError("times must rise, but snapshot {} at time {} follows time {}", t + 1,
                       times[t], times[t - 1]);
    }
  }
}

double Timeline::step() const {
  std::vector<double> steps;
  for (Index j = 0; j < trajectories(); ++j) {
    for (Index t = starts[j] + 1; t < starts[j] + length(j); ++t) {
      steps.push_back(times[t] - times[t - 1]);
    }
  }
  if (steps.empty()) return 1;
  const auto middle = steps.begin() + (std::ssize(steps) - 1) / 2;
  std::nth_element(steps.begin(), middle, steps.end());
  const double median = *middle;
  double excess = 0;
  Index count = 0;
  for (const double value : steps) {
    if (std::abs(value - median) > 0.25 * median) continue;
    excess += value - median;
    ++count;
  }
  return median + excess / static_cast<double>(count);
}

Timeline Timeline::extended(Index horizon) const {
  const double interval = step();
  Timeline longer{RealVector(size() + horizon * trajectories()), {}};
  Index next = 0;
  for (Index j = 0; j < trajectories(); ++j) {
    longer.starts.push_back(next);
    longer.times.segment(next, length(j)) = times_of(j);
    next += length(j);
    const double last = longer.times[next - 1];
    for (Index i = 1; i <= horizon; ++i) {
      longer.times[next++] = last + static_cast<double>(i) * interval;
    }
  }
  return longer;
}

}  // namespace bayesdyn
