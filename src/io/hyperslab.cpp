#include "io/hyperslab.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

namespace bayesdyn {

Index Hyperslab::size() const {
  return std::accumulate(count.begin(), count.end(), Index{1}, std::multiplies<>());
}

Hyperslab Hyperslab::with_axis(Index position, Index first, Index length) const {
  Hyperslab wider = *this;
  wider.start.insert(wider.start.begin() + position, first);
  wider.count.insert(wider.count.begin() + position, length);
  return wider;
}

Hyperslab intersect(Hyperslab a, const Hyperslab& b) {
  for (std::size_t axis = 0; axis < a.start.size(); ++axis) {
    const Index end = std::min(a.start[axis] + a.count[axis], b.start[axis] + b.count[axis]);
    a.start[axis] = std::max(a.start[axis], b.start[axis]);
    a.count[axis] = std::max<Index>(end - a.start[axis], 0);
  }
  return a;
}

Hyperslab compute_bounds(const std::vector<Hyperslab>& boxes) {
  Hyperslab bounds = boxes.front();
  for (const Hyperslab& box : boxes) {
    for (std::size_t axis = 0; axis < box.start.size(); ++axis) {
      const Index end =
          std::max(bounds.start[axis] + bounds.count[axis], box.start[axis] + box.count[axis]);
      bounds.start[axis] = std::min(bounds.start[axis], box.start[axis]);
      bounds.count[axis] = end - bounds.start[axis];
    }
  }
  return bounds;
}

std::vector<Hyperslab> split_into_hyperslabs(const std::vector<Index>& shape, Index first,
                                             Index count) {
  std::vector<Hyperslab> boxes;
  while (count > 0) {
    Hyperslab box{shape, std::vector<Index>(shape.size(), 1)};
    Index rest = first;
    Index size = 1;
    bool growing = true;  // while the box spans all of the axes after this one
    for (Index axis = std::ssize(shape) - 1; axis >= 0; --axis) {
      box.start[axis] = rest % shape[axis];
      rest /= shape[axis];
      if (!growing) continue;
      box.count[axis] = std::min(shape[axis] - box.start[axis], count / size);
      size *= box.count[axis];
      growing = box.count[axis] == shape[axis];
    }
    first += size;
    count -= size;
    boxes.push_back(std::move(box));
  }
  return boxes;
}

std::vector<Index> compute_strides(const std::vector<Index>& shape, Index unit) {
  std::vector<Index> strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), unit, std::multiplies<>());
  return strides;
}

}  // namespace bayesdyn
