#pragma once

#include <algorithm>

#include "bayesdyn/parallel/comm.hpp"

namespace bayesdyn {

/// One rank's contiguous share of `total` rows. It may be empty.
struct RowRange {
  Index first = 0;
  Index count = 0;
  Index total = 0;

  [[nodiscard]] Index end() const { return first + count; }
};

/// Share `part` of `parts`; the shares differ by one row at most.
inline RowRange even_share(Index total, Index part, Index parts) {
  const Index base = total / parts;
  const Index extra = total % parts;
  return {part * base + std::min(part, extra), base + (part < extra ? 1 : 0), total};
}

inline RowRange even_share(const Comm& comm, Index total) {
  return even_share(total, comm.rank(), comm.size());
}

/// The range of a rank that holds `count` rows, when ranks hold rows in order. Collective.
inline RowRange range_of(const Comm& comm, Index count) {
  return {comm.sum_before(count), count, comm.sum(count)};
}

}  // namespace bayesdyn
