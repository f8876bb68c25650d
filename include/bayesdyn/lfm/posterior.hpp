#pragma once

#include "bayesdyn/gp/smoother.hpp"
#include "bayesdyn/lfm/system.hpp"
#include "bayesdyn/parallel/comm.hpp"

namespace bayesdyn::lfm {

/// Everything that is learned by evidence, with the forces and states integrated out.
struct Parameters {
  /// `noise` has an entry for every state. The disturbances are the discrepancy: how far a
  /// trajectory strays from the model in one typical step, relative to its size.
  gp::Hyperparameters prior;
  RealVector coefficients;  ///< The system's unknowns, each in a unit that the data suggest.

  /// Length-scales, amplitudes, noise, the two disturbances and the coefficients, in that order.
  [[nodiscard]] RealVector packed() const;
  static Parameters unpacked(const RealVector& values, gp::Kernel kernel, const System& system);

  [[nodiscard]] gp::Kernel kernel() const { return prior.forces.front().kernel; }
};

/// A long record is smoothed in overlapping segments. A segment sees the times in [from, to], and
/// answers for those in [own_from, own_to).
struct Segment {
  double from = -infinity;
  double own_from = -infinity;
  double own_to = infinity;
  double to = infinity;
};

/// What `predict` needs: the data, the parameters, and the most probable path to linearise about.
struct Posterior {
  System system;
  Observations data;
  Index substeps = 1;
  /// The chosen kernel's parameters, then those of other kernels that remain probable.
  std::vector<Parameters> kernels;
  RealVector weights;  ///< Of `kernels`; they sum to 1.
  /// Columns are independent one-sd changes of the chosen kernel's packed parameters.
  RealMatrix deviations;
  std::vector<Segment> segments;
  RealMatrix states;  ///< states × snapshots.
  /// Times fine enough to interpolate between in the first row, and the forces below them.
  RealMatrix force_path;
};

/// The most probable values with 95% bounds; a column per time.
struct Bands {
  RealMatrix mean;
  RealMatrix lower;
  RealMatrix upper;

  static Bands gaussian(const RealMatrix& mean, const RealMatrix& variance);
  [[nodiscard]] Bands columns(const std::vector<Index>& which) const;
};

/// Column i belongs to snapshot i of the timeline that was asked for.
struct Prediction {
  Bands forces;
  Bands states;
  Bands channels;  ///< Of a new observation, noise included.
};

/// The posterior at any times, in any order; `at` has the data's number of trajectories.
/// Collective: segments are dealt out, and every rank gets the whole result. Linear in the number
/// of times.
Prediction predict(const Comm& comm, const Posterior& posterior, const Timeline& at);

/// The first snapshot at each distinct time, in order of time.
std::vector<Index> distinct_snapshots(const Timeline& timeline);

}  // namespace bayesdyn::lfm
