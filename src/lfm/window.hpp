#pragma once

#include "lfm/model.hpp"

namespace bayesdyn::lfm {

/// The part of a trajectory within a window. Trajectories that do not overlap in time take turns
/// in one block of the smoother's states.
struct Track {
  Index block = 0;
  Index first_node = 0;
  Index last_node = 0;
};

/// Where a snapshot lies in a window.
struct Placement {
  Index snapshot = 0;
  Index block = 0;
  Index node = 0;
};

/// Several typical steps without an observation of one trajectory.
struct Hole {
  Index block = 0;
  Index end = 0;     ///< The node of the next observation.
  double blind = 0;  ///< The longest time within it at which no trajectory is observed.
};

/// Some trajectories over one segment, on a grid that subdivides long steps.
struct Window {
  Window(const Model& model, const Observations& data, const Segment& segment,
         const std::vector<Index>& trajectories);

  [[nodiscard]] bool owns(Index node) const { return own_first <= node && node < own_end; }

  /// Whether a track is in this block over the whole step.
  [[nodiscard]] bool runs(Index block, Index step) const {
    return active(block, step) && active(block, step + 1);
  }

  /// The last node with an observation.
  [[nodiscard]] Index last_observed() const;

  double origin = 0;        ///< The grid's times are counted from here.
  gp::DrivenSystem system;  ///< Without its linearisation.
  std::vector<Track> tracks;
  std::vector<Placement> placements;
  std::vector<Hole> holes;
  /// blocks × nodes: whether a track is there.
  Eigen::Array<bool, Eigen::Dynamic, Eigen::Dynamic> active;
  Index own_first = 0;  ///< The nodes that this window answers for.
  Index own_end = 0;
  Index observed_before = 0;  ///< Observations at earlier nodes.
  Index observed_within = 0;  ///< Observations at its own nodes.
};

}  // namespace bayesdyn::lfm
