#pragma once

#include "bayesdyn/core/types.hpp"

namespace bayesdyn {

/// The global optimum of empirical-Bayes VMF on complete data (Nakajima et al. 2013). It is the
/// same for real and complex data.
struct AnalyticVmf {
  double variance = 0;
  /// γ γ̂ for each component kept: its singular value times the shrunken estimate.
  RealVector strengths;
  /// The free energy over `gaussian_factor`, without the term in log π.
  double scaled_free_energy = 0;
};

/// `energies` are the squared singular values of a rows × times matrix, largest first; zeros may be
/// left off. `variance_floor` is added to the mean squared residual.
AnalyticVmf analytic_vmf(const RealVector& energies, Index rows, Index times, Index max_rank,
                         double variance_floor);

}  // namespace bayesdyn
