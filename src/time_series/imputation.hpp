#pragma once

#include "bayesdyn/core/random.hpp"
#include "time_series/lag_regression.hpp"

/// Missing values of a zero-mean vector series, given its observed ones, under an autoregression.
/// Their precision matrix is banded, so the cost is linear in their number.
namespace bayesdyn {

template <class S>
struct Imputation {
  Matrix<S> mean;
  Matrix<S> draw;
};

/// `x` (nodes × columns) with its NaN replaced by their conditional mean, and by a conditional
/// draw. `variances` are the columns' marginal ones, which serve as the prior of the first lags of
/// each span. A filter with one channel applies to each column.
template <class S>
Imputation<S> impute_missing(const Matrix<S>& x, const Lattice& lattice,
                             const WhiteningFilter<S>& filter, const RealVector& variances,
                             Random& random);

/// Stochastic EM: alternates between fitting an autoregression and drawing the missing values.
/// Unlike a conditional mean, a draw has the series' autocovariances.
template <class S>
class Imputer {
 public:
  /// `start` is `x` with any values in place of its NaN. `lattice` must outlive this.
  Imputer(Matrix<S> x, Matrix<S> start, const Lattice& lattice, Coupling coupling);

  /// Returns the draw of the last of `iteration_count` further iterations.
  const Matrix<S>& draw(Index iteration_count);
  /// Under the last iteration's autoregression.
  [[nodiscard]] const Matrix<S>& get_mean() const { return imputation_.mean; }
  [[nodiscard]] double get_observed_share() const { return observed_share_; }

  /// The iterations after which a start of zeros is forgotten.
  static constexpr Index burn_in = 8;

 private:
  Matrix<S> observed_;
  Imputation<S> imputation_;
  const Lattice& lattice_;
  Coupling coupling_;
  double observed_share_;
  Random random_{0};
};

/// As `subtract_regression`, but generalised least squares for an autoregressive residual where
/// `values` (snapshots × columns) has gaps: EM alternates between imputation and regression.
template <class S>
Matrix<S> subtract_regression_with_imputation(const Matrix<S>& design, Matrix<S>& values,
                                              const Lattice& lattice);

}  // namespace bayesdyn
