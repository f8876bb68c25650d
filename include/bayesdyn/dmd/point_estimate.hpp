#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bayesdyn/core/progress.hpp"
#include "bayesdyn/data/snapshots.hpp"
#include "bayesdyn/dmd/model.hpp"

namespace bayesdyn {

enum class DmdMethod {
  exact,      ///< Tu et al. (2014). Needs complete data at even steps.
  projected,  ///< Schmid (2010). Needs complete data at even steps.
  optimized,  ///< The least-squares fit of exponentials. Takes gaps and uneven times.
};

struct DmdOptions {
  DmdMethod method = DmdMethod::exact;
  /// The number of eigenvalues. Unset: the rank that VMF keeps or, if optimized, that of most
  /// evidence.
  std::optional<Index> rank{};
  bool spatial_modes = true;  ///< These cost a second pass over the data.
};

struct DmdEstimate {
  ModeSet modes;         ///< Strongest first.
  RealVector frequency;  ///< Cycles per time unit.
  RealVector growth;     ///< E-folds per time unit.
  RealVector amplitude;  ///< Root mean square over the rows at the first time.
  double rmse = 0;       ///< Weighted, if complete data have weights.
  /// Modes × local series, as in `SpatialModes::mean`; empty unless asked for.
  ComplexMatrix spatial;
  std::vector<std::string> notes;
};

/// Classical DMD, without error bars. Collective.
template <class S>
DmdEstimate point_estimate(const Comm& comm, const Snapshots<S>& data, const DmdOptions& options,
                           const Progress& progress = {});

}  // namespace bayesdyn
