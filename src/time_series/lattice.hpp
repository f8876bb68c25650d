#pragma once

#include <vector>

#include "bayesdyn/parallel/comm.hpp"

namespace bayesdyn {

/// Consecutive indices.
struct Span {
  Index first = 0;
  Index count = 0;

  [[nodiscard]] Index end() const { return first + count; }
};

/// Evenly spaced *nodes* for lag regressions. Each snapshot goes to its nearest node. A node may be
/// empty, and keeps the last of several snapshots. Lags do not reach from one span into another.
struct Lattice {
  /// `trajectory_starts` are the first snapshots of the trajectories; times rise within each.
  Lattice(const RealVector& snapshot_times, const std::vector<Index>& trajectory_starts,
          double nominal_step);

  [[nodiscard]] Index size() const { return times.size(); }
  [[nodiscard]] Span get_longest_span() const;
  /// The nodes that have `order` predecessors in their span.
  [[nodiscard]] std::vector<Span> get_response_spans(Index order) const;
  /// The highest order, up to `limit`, at which half of the nodes are responses.
  [[nodiscard]] Index limit_order(Index limit) const;

  /// The ranks that divide a computation of `flops` by time: `ranks`, or this one alone.
  [[nodiscard]] const Comm& get_workers(double flops) const;

  /// From one row for each snapshot to one for each node, with NaN at empty nodes.
  template <class S>
  [[nodiscard]] Matrix<S> map_to_nodes(const Matrix<S>& by_snapshot) const {
    Matrix<S> by_node = Matrix<S>::Constant(size(), by_snapshot.cols(), gap);
    for (Index j = 0; j < by_node.cols(); ++j) {
      for (Index t = 0; t < by_snapshot.rows(); ++t)
        by_node(node_indices[t], j) = by_snapshot(t, j);
    }
    return by_node;
  }

  double step = 0;
  RealVector times;                 ///< Of a node's snapshot, or its lattice time if it is empty.
  std::vector<Index> node_indices;  ///< For each snapshot.
  std::vector<Span> spans;
  /// If set, these ranks all make the same calls on the lattice, with the same series.
  const Comm* ranks = nullptr;
};

/// The indices in these spans.
std::vector<Index> list_indices(const std::vector<Span>& spans);
Index count_indices(const std::vector<Span>& spans);
/// The parts of `spans` that hold the entries `range` of their list of indices.
std::vector<Span> slice_spans(const std::vector<Span>& spans, Span range);

}  // namespace bayesdyn
