#pragma once

#include "bayesdyn/core/types.hpp"

namespace bayesdyn {

/// Adds M X to `sums`, for a matrix M of zeros and ones: `ones`, or its transpose if `transposed`.
void add_masked_product(const RealMatrix& ones, bool transposed, const RealMatrix& x,
                        RealMatrix& sums);

}  // namespace bayesdyn
