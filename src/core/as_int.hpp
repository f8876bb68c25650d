#pragma once

#include <stdexcept>
#include <utility>

#include "bayesdyn/core/types.hpp"

namespace bayesdyn {

/// A size for MPI or LAPACK, which count in 32 bits.
inline int as_int(Index size) {
  if (!std::in_range<int>(size)) throw std::overflow_error("a size does not fit in 32 bits");
  return static_cast<int>(size);
}

}  // namespace bayesdyn
