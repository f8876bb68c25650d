#pragma once

#include "lfm/path.hpp"

namespace bayesdyn::lfm {

struct Evaluation {
  Prediction prediction;  ///< At every snapshot that the paths were built from.
  RealMatrix force_path;  ///< As in `Posterior`.
  bool settled = true;    ///< Gauss–Newton converged in every window.
};

/// Finishes this rank's paths, and gives every rank their Laplace bands. The variances include the
/// uncertainty of the parameters and of the kernel. Collective.
Evaluation evaluate(const Comm& comm, const Model& model, const Posterior& posterior,
                    std::vector<Path> paths, Index snapshots);

}  // namespace bayesdyn::lfm
