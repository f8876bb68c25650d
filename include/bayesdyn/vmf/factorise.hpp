#pragma once

#include <optional>
#include <vector>

#include "bayesdyn/core/progress.hpp"
#include "bayesdyn/data/snapshots.hpp"

namespace bayesdyn {

struct VmfOptions {
  /// The most components to keep; empirical Bayes drops those that it cannot tell from noise.
  Index max_rank = 60;
  Index max_iterations = 500;
  /// Iteration ends when the free energy falls by less than this for each observed entry.
  double tolerance = 1e-7;
};

/// y(t, d) ≈ Σ_k temporal(t, k) · spatial(k, d), strongest component first. Times and rows that
/// were never observed hold NaN.
template <class S>
struct Factorisation {
  Matrix<S> temporal;  ///< T × r posterior means, on every rank.
  RealMatrix temporal_sd;
  Matrix<S> spatial;  ///< r × local rows, with prior N(0, I).
  RealMatrix spatial_sd;
  RealVector prior_scales;  ///< The prior standard deviation of each temporal component.
  double noise = 0;         ///< The noise's standard deviation.
  double rmse = 0;          ///< Over the observed entries.
  /// After each iteration. Complete data have one entry: their optimum has a closed form.
  std::vector<double> free_energy;
  bool converged = true;
};

/// Variational matrix factorisation with empirical-Bayes noise and prior scales. Collective.
template <class S>
Factorisation<S> factorise(const Comm& comm, const Snapshots<S>& data,
                           const VmfOptions& options = {}, const Progress& progress = {});

}  // namespace bayesdyn
