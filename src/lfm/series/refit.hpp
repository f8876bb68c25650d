#pragma once

#include "bayesdyn/lfm/fit.hpp"
#include "lfm/model.hpp"

namespace bayesdyn::lfm::series {

/// Replaces a Laplace fit's forces and states by those of `options.method` on the completed model,
/// under the same parameters. Collective.
void refit(const Comm& comm, const Model& model, const Options& options, const Progress& progress,
           Fit& fit);

}  // namespace bayesdyn::lfm::series
