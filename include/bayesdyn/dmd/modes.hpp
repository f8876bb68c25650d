#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "bayesdyn/core/types.hpp"

namespace bayesdyn {

/// The values are stored in result files.
enum class ModeKind : std::int8_t {
  pair = 0,         ///< Real data: two conjugate eigenvalues, a cosine and a sine.
  real = 1,         ///< Real data: growth or decay without oscillation.
  alternating = 2,  ///< Real data: a negative eigenvalue, at the Nyquist frequency.
  complex = 3,      ///< Complex data: one eigenvalue.
};

/// Which functions of time make up the basis Φ: a constant if there is an offset, then the
/// modes in order.
struct ModeSet {
  std::vector<ModeKind> kinds;
  bool offset = false;

  [[nodiscard]] Index modes() const { return std::ssize(kinds); }
  /// The number of eigenvalues: a pair counts as two, the offset as none.
  [[nodiscard]] Index rank() const {
    return modes() + std::count(kinds.begin(), kinds.end(), ModeKind::pair);
  }
  [[nodiscard]] Index columns() const { return rank() + (offset ? 1 : 0); }
  bool operator==(const ModeSet&) const = default;
};

}  // namespace bayesdyn
