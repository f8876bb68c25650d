#pragma once

#include "bayesdyn/core/types.hpp"

namespace bayesdyn {

/// Rank-normalised split R-hat and effective sample sizes (Vehtari et al. 2021).
struct Convergence {
  double rhat = 1;
  double bulk_ess = infinity;
  double tail_ess = infinity;

  [[nodiscard]] double ess() const { return std::min(bulk_ess, tail_ess); }
  [[nodiscard]] bool reached() const { return rhat <= 1.01 && ess() >= 400; }

  /// Keeps the worse of each figure.
  void include(const Convergence& other) {
    rhat = std::max(rhat, other.rhat);
    bulk_ess = std::min(bulk_ess, other.bulk_ess);
    tail_ess = std::min(tail_ess, other.tail_ess);
  }
};

/// One quantity's draws, chain after chain, with at least 4 in each chain. A constant has R-hat 1
/// and as many effective draws as draws.
Convergence diagnose(const RealVector& draws, Index chains);

/// The mean, standard deviation and 2.5% and 97.5% quantiles.
Interval summarise(const RealVector& draws);

}  // namespace bayesdyn
