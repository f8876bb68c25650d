#pragma once

#include "bayesdyn/data/row_source.hpp"
#include "bayesdyn/parallel/partition.hpp"

namespace bayesdyn {

/// Some of the rows, on every rank.
template <class S>
struct RowSample {
  std::vector<Index> rows;  ///< Rising, over all ranks.
  Matrix<S> values;         ///< Snapshots × rows.
};

/// All rows if there are at most `max_count`, and otherwise about so many, in `run_count` evenly
/// spread runs of consecutive rows. Each run takes one read of `source`, which holds the rows
/// `range`. Rows without any observed value are left out. The sample does not depend on the number
/// of ranks. Collective.
template <class S>
RowSample<S> sample_rows(const Comm& comm, const RowSource<S>& source, RowRange range,
                         Index max_count, Index run_count);

/// This rank's part of that sample. Does not communicate.
template <class S>
RowSample<S> sample_local_rows(const RowSource<S>& source, RowRange range, Index max_count,
                               Index run_count);

}  // namespace bayesdyn
