#pragma once

#include "dmd/selection/line_regression.hpp"

namespace bayesdyn {

/// The log of a test's level over its p-value, for the line nearest to significance on one side.
/// For one series it is the log likelihood ratio less the penalty for the search.
struct LineMargin {
  double log_odds = 0;
  Index column_count = 0;  ///< Of that line; 0 if there is none.
};

struct PruningResult {
  std::vector<Index> kept_lines;
  LineMargin weakest_kept;
  LineMargin strongest_dropped;
};

struct PruningOptions {
  /// Lines that decay within so many steps are kept, since the responses do not reach them.
  Index exempt_steps = 0;
  double log_prior_odds = 0;  ///< For the lines, against the lags that would replace them.
};

/// Backward elimination. Drops each line, and each cluster of neighbouring lines, whose loss the
/// regression's lags make up for at the false-alarm level. The line of most energy is dropped only
/// if no other is.
template <class S>
PruningResult prune_lines(const SearchData<S>& data, const LineResiduals<S>& residuals,
                          LineRegression<S> regression, const PruningOptions& options = {});

/// Whether two lines are *adjacent*: within a few Fourier frequencies, as are the lines that stand
/// in for one resonance or one drifting oscillation.
bool has_adjacent_lines(const Dynamics& dynamics);

/// The lines that no adjacent one exceeds in energy.
std::vector<Index> list_dominant_lines(const Dynamics& dynamics, const RealVector& energies);

/// Returns the lines that remain after each group of adjacent ones was tested along its leading
/// spatial pattern alone. So few channels afford the lags of a narrow resonance, as many do not.
template <class S>
std::vector<Index> prune_adjacent_lines(const SearchData<S>& data,
                                        const LineResiduals<S>& residuals);

/// Returns the lines that remain after a trend has taken the slowest ones that it can. Along their
/// leading spatial pattern, the series without those lines must be likelier than the series with
/// them, under the model of `compute_trend_log_evidence`, by more than their parameters cost.
template <class S>
std::vector<Index> prune_slow_lines(const SearchData<S>& data, const LineResiduals<S>& residuals);

/// Whether a trend can take the last level shift in the same way. The model must have a slope.
template <class S>
bool is_last_shift_trend(const SearchData<S>& data, const LineResiduals<S>& residuals);

}  // namespace bayesdyn
