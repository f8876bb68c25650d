#pragma once

#include "screening/robust_filter.hpp"

namespace bayesdyn {

template <class S>
struct Outlier {
  Index snapshot = 0;
  S prediction{};  ///< From the row's valid values.
};

template <class S>
struct RowAssessment {
  double noise_sd = 0;           ///< Of the valid values' innovations; 0 if it cannot be measured.
  double dof = 0;                ///< Of that estimate.
  double mean_change = 0;        ///< The mean distance between successive valid values.
  bool is_mostly_noise = false;  ///< Neither the factors nor its own past predict much of it.
  std::vector<Outlier<S>> outliers{};
  /// The snapshots that are far from their prediction on either side, for the row's usual noise.
  std::vector<Index> extremes{};
};

/// One row as a regression on temporal factors, with autoregressive errors. A value is an outlier
/// if the robust filter rejects it both from the past and from the future. So a step or the onset
/// of a transient is none: one side vouches for it.
template <class S>
struct RowAssessor {
  /// Snapshots × factors, orthonormal: a constant, then the others, strongest first.
  Matrix<S> basis;
  std::vector<Span> segments;  ///< Of nearly even steps.
  Index max_order = 0;
  Index lookahead = 0;  ///< That of `fit_burg`.
  /// Against an outlier, for each value. If infinite, there are none.
  double log_odds = infinity;
  /// Of the noise in all rows at each snapshot, over its median. Empty if it is not known.
  RealVector snapshot_variances{};
  /// Snapshots at which many rows are extreme. Only these `markers` are outliers there.
  std::vector<bool> is_shared_event{};
  std::vector<S> markers{};

  /// Of each column. A row with an infinite value, or one that overflows, has an empty assessment.
  /// So may one that has no outlier and a level near `expected_sd`.
  [[nodiscard]] std::vector<RowAssessment<S>> assess_rows(const MatrixView<S>& rows,
                                                          double expected_sd = 0) const;
  /// The row with its gaps and its outliers replaced by their predictions.
  [[nodiscard]] Vector<S> impute_row(const Vector<S>& row) const;
};

}  // namespace bayesdyn
