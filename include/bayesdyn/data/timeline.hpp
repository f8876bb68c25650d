#pragma once

#include <vector>

#include "bayesdyn/core/types.hpp"

namespace bayesdyn {

/// When each snapshot was taken. The snapshots of a trajectory are consecutive and in time order.
struct Timeline {
  RealVector times;
  /// The index of each trajectory's first snapshot.
  std::vector<Index> starts{0};

  /// One trajectory at 0, step, 2·step, ...
  static Timeline regular(Index count, double step = 1);

  [[nodiscard]] Index size() const { return times.size(); }
  [[nodiscard]] Index trajectories() const { return std::ssize(starts); }
  [[nodiscard]] Index length(Index trajectory) const {
    return (trajectory + 1 < trajectories() ? starts[trajectory + 1] : size()) - starts[trajectory];
  }
  [[nodiscard]] RealVector times_of(Index trajectory) const {
    return times.segment(starts[trajectory], length(trajectory));
  }

  /// Throws InputError unless times are finite and rise strictly within each trajectory.
  void validate() const;

  /// The usual interval between snapshots: the mean of the steps near the median step, so that
  /// missing snapshots do not count, and months of 28 to 31 days average out.
  [[nodiscard]] double step() const;

  /// Each trajectory continued by `horizon` further steps.
  [[nodiscard]] Timeline extended(Index horizon) const;
};

}  // namespace bayesdyn
