#pragma once

#include <cstdint>

#include "bayesdyn/gp/kernel.hpp"
#include "bayesdyn/lfm/system.hpp"

namespace bayesdyn {

/// The paper's system: a steady rotation about x, and forces that rotate about y and z.
lfm::System sphere_system();
/// The Kubo oscillator: a rotation of the plane at a random rate.
lfm::System kubo_system();
/// Three channels that decay at different rates, and that one force drives.
lfm::System additive_system();

struct ForcedOptions {
  Index times = 25;
  double dt = 0.25;
  /// They start at the unit vectors in turn, then at random points of the unit sphere.
  Index trajectories = 1;
  gp::Process force{};  ///< Of every force.
  double noise = 0.02;
  double gaps = 0;    ///< The probability that an entry is missing.
  double jitter = 0;  ///< Each time moves by up to this share of half a step.
  std::uint64_t seed = 1;

  /// Throws InputError for values out of range.
  void validate() const;
};

struct ForcedData {
  lfm::Observations observations;
  RealMatrix forces;  ///< The truth: forces × times.
  RealMatrix states;  ///< The truth: states × snapshots.
};

/// Draws forces, and integrates a fully given system by Runge–Kutta on a fine grid.
ForcedData simulate_forced(const lfm::System& system, const ForcedOptions& options = {});

}  // namespace bayesdyn
