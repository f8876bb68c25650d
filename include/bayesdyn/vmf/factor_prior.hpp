#pragma once

#include "bayesdyn/core/types.hpp"

namespace bayesdyn {

/// A Gaussian over the factors u of a series with values y, observed where m_t = 1: its precision
/// is I + Σ_t m_t J_t, and its precision times its mean is Fᴴy. Both members are empty for N(0, I).
template <class S>
struct FactorPrior {
  Matrix<S> shift;       ///< F, times × r.
  RealMatrix precision;  ///< J_t, one in each row, packed as in linalg/hermitian_batch.hpp.

  [[nodiscard]] bool is_standard() const { return shift.size() == 0; }
};

}  // namespace bayesdyn
