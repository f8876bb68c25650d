#pragma once

#include "bayesdyn/baselines/baseline.hpp"

/// What the samplers share: their data, and the sums over their draws.
namespace bayesdyn {

/// This rank's rows that have any observed value.
template <class S>
struct Record {
  /// Throws InputError unless the steps are even and each trajectory has more than `lags`
  /// snapshots. Collective.
  Record(const Comm& comm, const Snapshots<S>& data, Index lags);

  Matrix<S> values;         ///< Times × rows, with NaN in the gaps.
  std::vector<Index> rows;  ///< Their places among the rank's rows.
  /// The snapshots that have `lags` earlier ones in their trajectory.
  std::vector<Index> followers;
};

/// The sweeps between the draws that enter a prediction, where a few hundred of them are enough.
inline Index predictive_stride(const GibbsOptions& options) {
  return std::max<Index>(options.draws / 250, 1);
}

/// The mean and variance of a mixture of Gaussians over times × rows, for each part of a value.
template <class S>
class Predictive {
 public:
  Predictive(Index times, Index rows)
      : counts_(RealVector::Zero(rows)),
        mean_(Matrix<S>::Zero(times, rows)),
        spread_(Matrix<S>::Zero(times, rows)) {}

  /// One more component for one row. `variance` is that of both parts together.
  void add(Index row, const Vector<S>& mean, const RealVector& variance);

  /// The result, with the RMSE over the times `scored`, and the noise level from its draws.
  /// Collective.
  [[nodiscard]] Baseline<S> finish(const Comm& comm, const Snapshots<S>& data,
                                   const Record<S>& record, const std::vector<Index>& scored,
                                   const RealVector& noise) const;

 private:
  RealVector counts_;
  Matrix<S> mean_;
  Matrix<S> spread_;  // The variance, times the count.
};

}  // namespace bayesdyn
