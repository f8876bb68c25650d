#pragma once

#include <functional>

#include "bayesdyn/core/types.hpp"

namespace bayesdyn {

/// A function at one point. `curvature` approximates minus the Hessian, and is positive
/// semi-definite; it may be empty.
struct Evaluation {
  double value = 0;
  RealVector gradient{};
  RealMatrix curvature{};
};

struct Box {
  RealVector lower;
  RealVector upper;

  [[nodiscard]] bool contains(const RealVector& x) const {
    return (x.array() >= lower.array()).all() && (x.array() <= upper.array()).all();
  }
  [[nodiscard]] RealVector nearest(const RealVector& x) const {
    return x.cwiseMax(lower).cwiseMin(upper);
  }
};

struct MaximiseOptions {
  /// Stop when a Newton step promises to gain less than this.
  double tolerance = 1e-3;
  Index max_evaluations = 100;
  /// If given, BFGS updates of this matrix replace the function's own curvature.
  RealMatrix initial_curvature{};
};

struct Maximum {
  RealVector point;
  Evaluation at;
};

/// Levenberg–Marquardt ascent to a local maximum within a box. The function may return −∞.
Maximum maximise(const std::function<Evaluation(const RealVector&)>& function,
                 const RealVector& start, const Box& box, const MaximiseOptions& options = {});

}  // namespace bayesdyn
