#pragma once

#include "lfm/window.hpp"

namespace bayesdyn::lfm {

/// Fills in a window's linear system about given states and moments, a step at a time.
class Lineariser {
 public:
  /// Clears `system`, which has the window's grid. Beyond a hole that is blind for longer than
  /// `bridged`, the state starts afresh.
  Lineariser(const Model& model, const Window& window, const Parameters& parameters, double bridged,
             gp::DrivenSystem& system);

  [[nodiscard]] const Generators& generators() const { return generators_; }

  /// `next` are the states at the step's end, or null if they are not known yet.
  void set_step(Index step, const double* states, const double* moments, const double* next);

 private:
  void set_disturbance(Index step, Index block, const RealVector& scale);
  void follow_jump(Index step, Index block, double scale, const double* next);

  const Model& model_;
  const Window& window_;
  gp::DrivenSystem& system_;
  Generators generators_;
  std::unique_ptr<Flow> flow_;
  /// Without multiplicative forces, the moments stay at zero and a step depends on its length only.
  std::vector<RealMatrix> of_length_;
  RealVector middle_;
};

/// Entry i of M (x, 1), for a matrix of a generator's width with or without the constant state.
inline double row_times(const RealMatrix& matrix, Index i, const double* x, Index d) {
  double sum = matrix.cols() > d ? matrix(i, d) : 0;
  for (Index j = 0; j < d; ++j) sum += matrix(i, j) * x[j];
  return sum;
}

}  // namespace bayesdyn::lfm
