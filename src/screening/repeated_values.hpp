#pragma once

#include <span>
#include <vector>

#include "bayesdyn/core/types.hpp"

namespace bayesdyn {

/// The snapshots at which a noisy row holds a value that cannot be a measurement, because it recurs
/// exactly. These are of two kinds:
///
/// - A *marker* is the row's least or greatest value, and lies more than √(2 log_odds) standard
///   deviations beyond all others. An initial state of rest is none.
/// - A *stuck* run is so long that the changes before it give it a probability below
///   exp(−log_odds). Runs at the row's extremes are saturation, and valid.
///
/// Complex values are compared by their real parts.
template <class S>
std::vector<Index> find_invalid_repeats(std::span<const S> row, double log_odds);

}  // namespace bayesdyn
