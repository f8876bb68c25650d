#pragma once

#include "bayesdyn/sampling/sampler.hpp"

namespace bayesdyn {

/// Fits at most `count` Gaussians to the columns of `draws`, which have a covariance near the
/// identity, by EM. The components' masses sum to at most 1.
std::vector<Peak> fit_gaussian_mixture(const RealMatrix& draws, Index count);

}  // namespace bayesdyn
