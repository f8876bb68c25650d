#pragma once

#include <span>
#include <vector>

#include "bayesdyn/core/types.hpp"

namespace bayesdyn {

/// A box within an array.
struct Hyperslab {
  std::vector<Index> start;
  std::vector<Index> count;

  /// All of an array.
  static Hyperslab whole(const std::vector<Index>& shape) {
    return {std::vector<Index>(shape.size(), 0), shape};
  }

  [[nodiscard]] Index size() const;
  bool operator==(const Hyperslab&) const = default;

  /// This box with one more axis, put before axis `position`.
  [[nodiscard]] Hyperslab with_axis(Index position, Index first, Index length) const;
};

Hyperslab intersect(Hyperslab a, const Hyperslab& b);
/// The smallest box that contains all of one or more boxes.
Hyperslab compute_bounds(const std::vector<Hyperslab>& boxes);

/// The boxes, at most 2·axes − 1, that hold entries [first, first + count) of a C-order array, in
/// order. Each is contiguous in that order.
std::vector<Hyperslab> split_into_hyperslabs(const std::vector<Index>& shape, Index first,
                                             Index count);

/// The distance between neighbours along each axis of a C-order array, if that of the last is
/// `unit`.
std::vector<Index> compute_strides(const std::vector<Index>& shape, Index unit = 1);

/// Calls `visit(first + Σ index · stride)` for every index of a box of these counts, in C order.
template <class Visit>
void for_each_offset(std::span<const Index> counts, std::span<const Index> strides, Index first,
                     const Visit& visit) {
  if (counts.empty()) return visit(first);
  for (Index i = 0; i < counts[0]; ++i) {
    for_each_offset(counts.subspan(1), strides.subspan(1), first + i * strides[0], visit);
  }
}

}  // namespace bayesdyn
