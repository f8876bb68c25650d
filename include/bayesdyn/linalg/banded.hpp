#pragma once

#include "bayesdyn/core/types.hpp"

namespace bayesdyn {

/// P⁻¹ b + L⁻ᴴ z for P = L Lᴴ: with standard normal z, a draw from N(P⁻¹ b, P⁻¹). P is positive
/// definite, and `band`(i − j, j) holds its entry (i, j) for i ≥ j. Takes O(n · bandwidth²) flops.
template <class S>
Vector<S> banded_gaussian(Matrix<S> band, Vector<S> b, const Vector<S>& z);

}  // namespace bayesdyn
