#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "bayesdyn/core/progress.hpp"
#include "bayesdyn/parallel/comm.hpp"
#include "bayesdyn/sampling/diagnostics.hpp"

namespace bayesdyn {

struct Target {
  /// The log density up to a constant, or −∞ where impossible. Does not communicate.
  std::function<double(const RealVector&)> log_density;
  /// If set, `log_density` gives this rank's term of a sum over all ranks.
  bool distributed = false;
  /// Convergence is judged on this many leading coordinates; on all if unset.
  std::optional<Index> monitored{};
};

/// A Gaussian approximation to one peak of the density.
struct Peak {
  RealVector centre;
  RealMatrix spread;  ///< The lower Cholesky factor of the covariance.
  double log_mass = 0;

  auto fields() { return std::tie(centre, spread, log_mass); }
};

struct SamplerOptions {
  Index chains = 4;
  /// Draws per chain. Unset: sample until `Convergence::reached`, or until `max_sweeps`.
  std::optional<Index> draws{};
  Index max_sweeps = 50'000;
  /// Temperatures per chain. Unset: one, and more for as long as the chains mix badly.
  std::optional<Index> rungs{};
  bool exchanges = true;
  std::uint64_t seed = 1;
};

struct Samples {
  RealMatrix points;  ///< One column per draw, chain after chain.
  RealVector log_density;
  Index per_chain = 0;
  Index sweeps = 0;  ///< Per chain, before thinning.
  Convergence convergence;
  double acceptance = 0;
  std::vector<double> temperatures;
  std::vector<double> swap_rates;
};

/// Replica-exchange Metropolis. Proposals jump between heavy-tailed copies of the peaks, or move
/// locally with their curvature; both are adapted during warm-up, as is the ladder.
///
/// Collective. Chains are dealt out to ranks, and if ranks remain, so are each chain's rungs. A
/// distributed target costs one reduction per sweep. The result is the same on every rank and, for
/// a target that is not distributed, on any number of ranks.
Samples sample(const Comm& comm, const Target& target, const std::vector<Peak>& peaks,
               const SamplerOptions& options, const Progress& progress = {});

}  // namespace bayesdyn
