#pragma once

#include "io/read/array.hpp"

namespace bayesdyn::reading {

/// A snapshot's position along an array's time axis, and in the dataset.
struct Move {
  Index from = 0;
  Index to = 0;
};

/// The consecutive rows and snapshots that one layer of an array's chunks spans.
struct ChunkExtent {
  Index row_count = 0;  ///< Zero without chunks.
  Index snapshot_count = 1;
};

/// An array as a set of rows, which are its cells in the C order of its variable's dimensions.
class RowGatherer {
 public:
  /// `moves` rise in `from`. Without a time axis there is one, from 0.
  RowGatherer(const Variable& variable, std::optional<Index> time_axis, std::vector<Move> moves);

  /// Whether a few rows can be read again and again at about the cost of copying them.
  [[nodiscard]] bool can_stream() const;
  [[nodiscard]] bool is_time_major() const { return time_ + 1 < std::ssize(stored_shape_); }

  [[nodiscard]] ChunkExtent get_chunk_extent() const;

  /// Puts cell `first + i` at time `move.to` in `values[i * times + move.to]`.
  template <class S>
  void gather(Index first, Index count, Index times, S* values) const;

 private:
  [[nodiscard]] Hyperslab stored_box(const Hyperslab& cells) const;
  [[nodiscard]] std::vector<Index> choose_tile_shape(const Hyperslab& region) const;
  template <class S>
  void scatter(const Hyperslab& tile, const S* source, const Hyperslab& box, Index first,
               Index times, S* values) const;

  std::shared_ptr<const Array> array_;
  Array::Access access_;
  bool reversed_;
  bool has_time_;
  std::vector<Move> moves_;
  std::vector<Index> cell_shape_;
  // These follow the order of storage. An array without time is given a last axis of length 1.
  std::vector<Index> stored_shape_;
  std::vector<Index> row_strides_;
  Index time_ = 0;
  mutable std::vector<double> scratch_;
};

/// Entries [first, first + count) of a real variable, unpacked, in C order.
std::vector<double> read_values(const Variable& variable, Index first, Index count);

}  // namespace bayesdyn::reading
