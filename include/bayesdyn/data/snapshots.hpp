#pragma once

#include <memory>

#include "bayesdyn/data/row_source.hpp"
#include "bayesdyn/data/timeline.hpp"
#include "bayesdyn/parallel/partition.hpp"

namespace bayesdyn {

/// The index of the last of the increasing `starts` that is at most `row`.
inline Index find_segment_index(const std::vector<Index>& starts, Index row) {
  return std::ranges::upper_bound(starts, row) - starts.begin() - 1;
}

/// A D × T data matrix whose rows are split over the ranks in order.
template <class S>
struct Snapshots {
  std::shared_ptr<const RowSource<S>> source;  ///< This rank's rows.
  RowRange range;
  Timeline timeline;  ///< The same on every rank.
  /// Cell volumes or other weights of this rank's rows; empty if all are equal.
  RealVector weights;
  /// The first row of each stacked variable, over all ranks. Each variable has a unit of its own.
  std::vector<Index> variable_starts{0};
  /// The most bytes on a rank for copies of rows with gaps of their own. Further such rows are read
  /// from `source` again in every pass over the data.
  double gappy_row_memory = infinity;

  [[nodiscard]] Index get_variable_count() const { return std::ssize(variable_starts); }
  [[nodiscard]] Index get_variable_index(Index row) const {
    return find_segment_index(variable_starts, row);
  }
};

/// Throws InputError unless the source, the range and the times agree. Collective.
template <class S>
void validate_snapshots(const Comm& comm, const Snapshots<S>& data);

/// Snapshots from each rank's own rows, given as the columns of a T × n matrix. Collective.
template <class S>
Snapshots<S> snapshots_from(const Comm& comm, Matrix<S> rows, Timeline timeline) {
  const RowRange range = range_of(comm, rows.cols());
  return {std::make_shared<MemoryRows<S>>(std::move(rows)), range, std::move(timeline), {}};
}

}  // namespace bayesdyn
