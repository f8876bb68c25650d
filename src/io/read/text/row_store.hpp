#pragma once

#include "io/read/rows.hpp"

namespace bayesdyn::reading {

/// This rank's channels at every snapshot of every file, in the blocks in which they arrived.
struct RowStore {
  std::vector<RealMatrix> blocks;
  std::vector<std::vector<const double*>> rows;  ///< By file and snapshot.
};

/// Sends each rank its even share of the channels of this rank's snapshots, which are the columns
/// of `blocks` and follow those of the ranks before. Adds one list to `store.rows`. Collective.
void redistribute(const Comm& comm, std::vector<RealMatrix> blocks, Index channels, Index parts,
                  RowStore& store);

template <class S>
RowReader<S> make_row_reader(RowStore store, const SnapshotIndex& schedule);

}  // namespace bayesdyn::reading
