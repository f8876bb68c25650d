#pragma once

#include "bayesdyn/core/types.hpp"

namespace bayesdyn {

/// Asks the kernel for huge pages, which make the first write to a large buffer much faster.
void prefer_huge_pages(void* data, Index bytes);

template <class... Dense>
void prefer_huge_pages_for(Dense&... arrays) {
  (prefer_huge_pages(arrays.data(), arrays.size() * Index{sizeof(typename Dense::Scalar)}), ...);
}

}  // namespace bayesdyn
