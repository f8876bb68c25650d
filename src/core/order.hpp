#pragma once

#include <algorithm>
#include <ranges>
#include <vector>

#include "bayesdyn/core/types.hpp"

namespace bayesdyn {

/// first, first + 1, ..., `count` of them.
inline std::vector<Index> consecutive(Index count, Index first = 0) {
  return std::views::iota(first, first + count) | std::ranges::to<std::vector>();
}

/// The indices below `count`, by rising `key`. Equal keys keep their order.
template <class Key>
std::vector<Index> order_by(Index count, const Key& key) {
  std::vector<Index> order = consecutive(count);
  std::ranges::stable_sort(order, {}, key);
  return order;
}

}  // namespace bayesdyn
