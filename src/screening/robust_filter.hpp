#pragma once

#include "time_series/lattice.hpp"

/// A scalar autoregression, and a filter on it that rejects values (Martin and Thomson 1982).
namespace bayesdyn {

/// The prediction of x_t is Σ_j coefficients_j x_{t−1−j}.
template <class S>
struct BurgFit {
  Vector<S> coefficients;
  double variance_ratio = 1;  ///< The series' variance over that of its innovations.
};

/// Burg's method for a complete series of zero mean, at the order of least BIC. Orders are tried
/// until `lookahead` of them in a row have gained nothing. Unless the order is 0, `series` is
/// replaced by its innovations, which are fewer by the order.
template <class S>
BurgFit<S> fit_burg(Vector<S>& series, Index max_order, Index lookahead);

enum class Direction { forward, backward };

template <class S>
struct FilterPass {
  Vector<S> predictions;
  RealVector variances;  ///< Of the predictions' errors, over that of an innovation.
  std::vector<bool> is_rejected;
};

struct RejectionRule {
  /// The least squared error that is rejected, over the local variance.
  double threshold = infinity;
  /// The local variance is a running mean of the squared errors, and at least this.
  double variance = 0;
};

/// Predicts each value from those on one side of it within its segment. Gaps, rejected values and
/// those that are `is_excluded` are replaced by their predictions. After several rejections in a
/// row, the filter accepts them all as a new level. The first value of a segment counts as
/// rejected, since nothing vouches for it on this side, but stays in the filter.
template <class S>
FilterPass<S> run_robust_filter(const Vector<S>& series, const std::vector<bool>& is_excluded,
                                const std::vector<Span>& segments, const BurgFit<S>& model,
                                Direction direction, RejectionRule rule = {});

}  // namespace bayesdyn
