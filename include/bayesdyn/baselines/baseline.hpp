#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bayesdyn/core/progress.hpp"
#include "bayesdyn/data/snapshots.hpp"
#include "bayesdyn/sampling/diagnostics.hpp"

/// The methods with which Kawashima, Shouno and Hino (2021) compare theirs. Both are Gibbs samplers
/// in discrete time that hold the data in memory. They take gaps and several trajectories, but need
/// even steps.
namespace bayesdyn {

/// One chain of fixed length.
struct GibbsOptions {
  Index warmup = 500;
  Index draws = 1000;
  std::uint64_t seed = 1;

  /// Throws InputError for values that no data could satisfy.
  void validate() const;
};

struct BaselineMode {
  Interval frequency;  ///< Cycles per time unit.
  Interval growth;     ///< E-folds per time unit.
  double rhat = 1;     ///< The worse of the two, between the halves of the chain.
};

/// The same on every rank.
struct BaselineSummary {
  double rmse = 0;                  ///< Of the predictive mean, over the observed values.
  Interval noise;                   ///< Its root mean square over the rows.
  Convergence convergence;          ///< Of the noise level.
  std::vector<BaselineMode> modes;  ///< Strongest first; none for an autoregression.
  std::vector<std::string> notes;

  [[nodiscard]] bool converged() const { return convergence.rhat <= 1.1; }
};

template <class S>
struct Baseline {
  BaselineSummary summary;
  /// Times × this rank's rows: the predictive mean, and 1.96 standard deviations to either side,
  /// for real and imaginary parts separately. Rows never observed hold NaN.
  Matrix<S> mean;
  Matrix<S> lower;
  Matrix<S> upper;
};

/// The Bayesian DMD of Takeishi et al. (2017), equations 3 and 4 of the paper: each pair of
/// successive snapshots is W φ_t and W Λ φ_t in complex noise, with a free φ_t. Without a `rank`,
/// it is the one that VMF keeps. Collective: a sweep takes O(DTK / ranks) flops and two reductions.
template <class S>
Baseline<S> conventional_dmd(const Comm& comm, const Snapshots<S>& data, std::optional<Index> rank,
                             const GibbsOptions& options = {}, const Progress& progress = {});

/// y_t = c + Σ_l A_l y_{t−l} + e_t for l up to `order`, with a full covariance of e_t. A gap is
/// predicted from all that was observed, and an observed value from the snapshots before it; the
/// first `order` of a trajectory are taken as given. Collective, but every rank repeats the chain.
template <class S>
Baseline<S> vector_autoregression(const Comm& comm, const Snapshots<S>& data, Index order,
                                  const GibbsOptions& options = {}, const Progress& progress = {});

}  // namespace bayesdyn
