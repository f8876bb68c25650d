#pragma once

#include <vector>

#include "bayesdyn/core/types.hpp"

namespace bayesdyn {

struct LevelEstimate {
  double sd = 0;
  double dof = 0;          ///< Of a real χ² variable.
  double mean_change = 0;  ///< Of the row, from one snapshot to the next.
  bool is_mostly_noise = false;
};

/// A heavy-tailed prior on the noise levels of one variable's rows. Its core is log-normal, with
/// the median of the rows and as much of their scatter as chance cannot explain. A row that does
/// not fit the core, such as one in another unit, keeps its own level.
class LevelPrior {
 public:
  /// `log_odds` are against a row's being outside the core. If the levels measure a field's
  /// misfit and not its noise, a quiet row is no more accurate than an active one. The core is
  /// then the range of levels that the field spans without a jump, and all of it is pooled.
  LevelPrior(std::vector<LevelEstimate> sample, double log_odds, bool is_misfit = false);

  /// 0 if no row of the sample has a level.
  [[nodiscard]] double get_median() const { return median_; }
  /// The level of all rows in the core, if it has no scatter and the levels are noise; otherwise 0.
  [[nodiscard]] double get_common_level() const {
    return log_variance_ == 0 && max_pooled_ == 0 ? median_ : 0;
  }
  /// Exactly the median for a row of a core without scatter, and for one that has no level.
  [[nodiscard]] double shrink_level(LevelEstimate estimate) const;

 private:
  void find_pooled_range(std::vector<LevelEstimate> sample);

  double log_odds_;
  double median_ = 0;
  double log_variance_ = 0;
  double min_pooled_ = 0;
  double max_pooled_ = 0;  // 0 unless the levels are misfit.
};

}  // namespace bayesdyn
