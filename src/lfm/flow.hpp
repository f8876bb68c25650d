#pragma once

#include <memory>
#include <vector>

#include "bayesdyn/core/types.hpp"

namespace bayesdyn::lfm {

/// G_0, then a G_r for each force: x′ = (G_0 + Σ G_r g_r) x. Additive terms are the last column of
/// these matrices, and act on a last state that is always 1.
using Generators = std::vector<RealMatrix>;

/// The flow over a step, for forces that are polynomials given by their Legendre moments. It sums
/// the solution's Taylor series about the step's middle to rounding error, so that a state stays
/// on whatever manifold the generators preserve.
class Flow {
 public:
  static std::unique_ptr<Flow> of(const Generators& generators, Index moments);
  virtual ~Flow() = default;

  /// Φ. The result lasts until the next call.
  virtual const RealMatrix& propagator(double length, const double* moments) = 0;
  /// Φ, with its derivative by each moment stacked below it.
  virtual const RealMatrix& with_derivatives(double length, const double* moments) = 0;
};

}  // namespace bayesdyn::lfm
