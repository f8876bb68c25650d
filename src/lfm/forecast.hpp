#pragma once

#include <array>

#include "lfm/path.hpp"

namespace bayesdyn::lfm {

/// How far the states' 95% bounds lie from `mean`, at the nodes after `node`.
struct Reach {
  RealMatrix below;
  RealMatrix above;
};

/// Beyond the last observation the states spread too far for a linearisation: draws from the
/// filter at `node` are carried by the exact flow. The first result is for the states, the second
/// for their observations.
std::array<Reach, 2> forecast(const Model& model, const Path& path, const Parameters& parameters,
                              Index node, const RealMatrix& mean);

}  // namespace bayesdyn::lfm
