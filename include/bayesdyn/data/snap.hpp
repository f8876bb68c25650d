#pragma once

#include "bayesdyn/core/types.hpp"

namespace bayesdyn {

/// The nearest multiples of `step`, if every time is so near to one that it was only rounded on its
/// way here. Otherwise the times as they are.
inline RealVector snapped(const RealVector& times, double step) {
  constexpr double rounding_in_steps = 1e-3;
  const RealVector grid = (times / step).array().round() * step;
  return ((grid - times).array().abs() <= rounding_in_steps * step).all() ? grid : times;
}

}  // namespace bayesdyn
