#pragma once

#include "bayesdyn/io/write.hpp"
#include "io/write/raw_file.hpp"

namespace bayesdyn {

/// Rows within a C-order array of shape (total / inner, depth, inner): each row has `depth` values,
/// and the middle axis may be time, or the modes.
struct RowOrder {
  Index depth = 1;
  Index inner = 1;
};

/// With the middle axis at the grid's `time_position`.
RowOrder make_row_order(const Grid& grid, Index depth);

/// Where an array starts.
struct ArrayLocation {
  const RawFile* file;
  Index offset;
};

/// Fills one array per field with every rank's rows, in long runs of bytes. Collective.
template <class S>
void write_rows(const Comm& comm, const std::vector<ArrayLocation>& arrays, RowOrder order,
                RowRange range, const RowBlocks<S>& blocks, const Progress& progress);

/// Takes, for each field, all rows × a window of times from `first`. May be collective.
template <class S>
using TimeWindows = std::function<void(Index first, const std::vector<Matrix<S>>& fields)>;

/// Deals the times out to the ranks, in rounds. In each round all ranks call `visit`, on windows
/// that follow each other in rank order and may be empty. Holds this rank's share of all fields in
/// memory. Collective.
template <class S>
void for_each_time_window(const Comm& comm, Index fields, Index times, RowRange range,
                          const RowBlocks<S>& blocks, const TimeWindows<S>& visit,
                          const Progress& progress);

}  // namespace bayesdyn
