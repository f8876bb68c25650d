#pragma once

#include "bayesdyn/core/random.hpp"
#include "bayesdyn/data/snapshots.hpp"
#include "support/support.hpp"

namespace bayesdyn::test {

/// This rank's share of a T × D matrix that every rank holds; at unit steps unless times are given.
template <class S>
Snapshots<S> shared_out(const Matrix<S>& values, const std::optional<Timeline>& timeline = {}) {
  const RowRange mine = even_share(world(), values.cols());
  return snapshots_from<S>(world(), values.middleCols(mine.first, mine.count),
                           timeline.value_or(Timeline::regular(values.rows())));
}

/// Hides each entry with the given probability.
template <class S>
Matrix<S> with_gaps(Matrix<S> values, double probability, std::uint64_t seed = 1) {
  Random random(seed, 7);
  for (Index i = 0; i < values.size(); ++i) {
    if (random.uniform() < probability) values(i) = gap;
  }
  return values;
}

}  // namespace bayesdyn::test
