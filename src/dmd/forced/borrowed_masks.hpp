#pragma once

#include "bayesdyn/core/random.hpp"
#include "dmd/forced/fill_regression.hpp"

namespace bayesdyn::forced {

/// Observed entries to hide for validation: the real gaps, shifted circularly in time, so that they
/// keep their shape in space and in time. Shifts are added until an eighth of the observed entries
/// are hidden. Every snapshot keeps a value, and every row two thirds of its own. Masks are
/// snapshots × rows.
GapMask borrow_gap_mask(const GapMask& is_missing, Random random);

/// The share of a snapshot's rows that are not `is_missing`, averaged over the entries
/// `is_counted`.
double compute_mean_visible_share(const GapMask& is_counted, const GapMask& is_missing);

/// The mean length of a row's gaps, in snapshots; 0 if there are none.
double compute_mean_gap_length(const GapMask& is_missing);

}  // namespace bayesdyn::forced
