#pragma once

#include "bayesdyn/dmd/fit.hpp"
#include "dmd/forced/state_blocks.hpp"
#include "dmd/selection/temporal_factors.hpp"
#include "state_space/state_grid.hpp"

namespace bayesdyn::forced {

/// The forced states of what some exogenous factors leave of the data.
template <class S>
struct IdentifiedStates {
  Lattice lattice;
  std::optional<SubspaceFit<S>> coupled;  ///< If any factors are.
  JoinedBlocks<S> blocks;
  double variance = 0;  ///< Of the white noise.
  /// The states span all rows, so that only their spectrum tells them from the noise.
  bool spans_all_rows = false;
  /// The prior variance of an average row's loading on each exogenous factor and observed state.
  RealVector loading_variances;
  /// The record has too few snapshots to couple all of its strong factors.
  bool is_short = false;
};

/// Fits a trend to the leading principal component of the residual, canonical variates to its
/// strong factors, and an autoregression to each further one that is not white noise. `exogenous`
/// is snapshots × factors. Without `has_states`, only the noise is measured.
/// Does not iterate over the rows. Collective over `ranks`, which all pass the same factors.
template <class S>
IdentifiedStates<S> identify_states(TemporalFactors<S> factors, const Matrix<S>& exogenous,
                                    const StateTimeGrid& state_grid, const FitOptions& options,
                                    bool has_states, const Comm& ranks);

}  // namespace bayesdyn::forced
