#pragma once

#include "bayesdyn/lfm/system.hpp"

namespace bayesdyn::lfm {

/// Rough sizes read from the data. Every default is stated in them, so that none depends on the
/// data's units or time origin. Vectors have an entry per state; those of a state that is never
/// observed follow from its couplings to the others.
struct Scales {
  Scales(const System& system, const Observations& data);

  /// Below this noise the filter's covariances, which start at the data's own size, lose their
  /// digits.
  [[nodiscard]] double noise_floor(Index state) const {
    return std::max(1e-5 * spread[state], 1e-12 * size[state]);
  }

  RealVector times;   ///< The distinct times at which anything is observed.
  double step = 0;    ///< Four in five steps between a trajectory's observations are no longer.
  double span = 0;    ///< From the first observation to the last.
  double rate = 0;    ///< The spectral radius of the drift's given part.
  double decay = 0;   ///< Its fastest rate of decay.
  Index entries = 0;  ///< Observed ones.
  RealVector centre;  ///< The mean.
  RealVector spread;  ///< The standard deviation.
  RealVector size;    ///< The root mean square.
  RealVector speed;   ///< The root mean square rate of change.
  RealVector noise;   ///< From third differences, so on the high side.
  std::vector<Index> seen;  ///< The states with any observation.
};

/// A copy with zeros for the unknown entries.
RealMatrix given_part(const RealMatrix& matrix);

}  // namespace bayesdyn::lfm
