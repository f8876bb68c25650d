#pragma once

#include <functional>

#include "io/local_file.hpp"
#include "io/read/snapshot_index.hpp"

namespace bayesdyn::reading {

/// How a format gives this rank's rows.
template <class S>
struct RowReader {
  /// Fills a T × count array with the rank's rows from `first` on.
  std::function<void(Index first, Index count, S* values)> fill;
  /// Otherwise `fill` is called once, for all rows, and the result is kept.
  bool repeatable = true;
  /// Even so, it can be called for a part, which is done where all rows would not fit.
  bool divisible = false;
  /// If set, fills all rows of every rank, and decodes each chunk on one rank only.
  std::function<void(const Comm& comm, S* values)> fill_collectively;
  /// The most values that a rank then decodes at once.
  Index exchange_size = 0;
  /// Each snapshot is stored in one piece, so that larger blocks of rows read faster.
  bool time_major = false;
  /// Text has no attributes that declare its markers of missing values.
  bool is_text = false;
  /// Of the files that `fill` reads.
  std::vector<FileVersion> versions;
};

/// What --weights and --mask say of this rank's rows. Each is empty if it says nothing.
struct RowWeightsAndMask {
  RealVector weights;
  std::vector<bool> hidden;
};

/// The rows with hidden cells and markers of missing values turned into gaps. Collective.
template <class S>
Snapshots<S> make_snapshots(const Comm& comm, RowReader<S> reader, RowRange range,
                            Timeline timeline, RowWeightsAndMask marks, const ReadOptions& options,
                            Notes& notes);

}  // namespace bayesdyn::reading
