#pragma once

#include "lfm/window.hpp"

/// Cutting a record into windows, and sharing them among the ranks.
namespace bayesdyn::lfm {

/// Cuts the record at gaps of very many steps or over `longest_gap`, and into pieces of about
/// `length` observed times that see `overlap` more on each side.
std::vector<Segment> segments_of(const Model& model, Index length, Index overlap,
                                 double longest_gap = infinity);

/// The most trajectories that run at any one time.
Index concurrent_trajectories(const Timeline& timeline);

/// This rank's share of the windows of every segment and batch of trajectories. Collective.
std::vector<Window> deal_windows(const Comm& comm, const Model& model, const Observations& data,
                                 const std::vector<Segment>& segments, Index batches = 1);

/// The sum of every rank's columns, added up in the same order on any number of ranks. Collective.
RealVector ordered_sum(const Comm& comm, const RealMatrix& columns);

}  // namespace bayesdyn::lfm
