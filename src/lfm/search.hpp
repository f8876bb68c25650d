#pragma once

#include "lfm/starter.hpp"

namespace bayesdyn::lfm {

struct Search {
  /// One for each kernel that stayed in the running, the best first.
  std::vector<Learner> learners;
  std::vector<Segment> segments;
  /// Whether the best learner's paths are those of `segments`, with all trajectories and holes
  /// joined.
  bool paths_final = true;
  Index steps = 0;
};

/// Chooses the kernel, the noise model and the discrepancy by evidence, and learns the parameters.
/// A long record is explored on a few stretches first. Collective.
Search search(const Comm& comm, const Model& model, const Options& options,
              const Progress& progress);

}  // namespace bayesdyn::lfm
