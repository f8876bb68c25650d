#pragma once

#include "bayesdyn/data/observed_block.hpp"
#include "bayesdyn/linalg/hermitian_batch.hpp"
#include "bayesdyn/vmf/factor_prior.hpp"

/// Each series is y = B u + noise of variance σ², with B (T × r) shared and u its own. VMF and the
/// marginal likelihood both come down to the Gaussian posterior of u.
namespace bayesdyn {

/// `prior` multiplied by the likelihood: F gains B / σ², and J_t gains b_tᴴ b_t / σ².
template <class S>
FactorPrior<S> with_likelihood(const FactorPrior<S>& prior, const Matrix<S>& basis,
                               double variance);

/// The Gaussians of a block's series.
template <class S>
struct RowFactors {
  /// From each series' Fᴴy, in rows.
  RowFactors(const Mask& mask, const RealMatrix& precision_terms, Matrix<S> shifts);
  RowFactors(const ObservedBlock<S>& block, const FactorPrior<S>& terms);

  /// y − B · mean where observed, and zero in the gaps.
  [[nodiscard]] Matrix<S> residual(const ObservedBlock<S>& block, const Matrix<S>& basis) const;

  PrecisionBatch<S> precision;
  Matrix<S> means;  ///< One row per series.
};

}  // namespace bayesdyn
