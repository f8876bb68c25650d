#pragma once

#include "dmd/modes/dynamics.hpp"

namespace bayesdyn {

/// Two oscillations less than a Fourier frequency apart. Their likelihood is nearly Gaussian in the
/// sum and the product of their rates, and a curved ridge in the rates themselves.
struct UnresolvedPair {
  /// Replaces the pair's entries, which are linear in that sum and product, by the rates. The map
  /// is the identity to first order at the optimum, and keeps its labels. Returns the log Jacobian.
  double transform_to_rates(RealVector& point) const;

  Index first_parameter = 0;
  Index second_parameter = 0;
  Complex half_difference;  ///< Of the optimum's rates.
  Complex midpoint;         ///< Between them.
};

/// Disjoint pairs, the closest first.
std::vector<UnresolvedPair> find_unresolved_pairs(const Dynamics& dynamics);

}  // namespace bayesdyn
