#pragma once

#include "bayesdyn/gp/kernel.hpp"

namespace bayesdyn::gp {

/// Matérn kernels have exact state-space forms. The RBF kernel's is a Padé approximant.
enum class Accuracy {
  standard,  ///< RBF kernel to 3e-5 with 8 states; 3 moments per step.
  high,      ///< RBF kernel to 1e-9 with 16 states; 5 moments per step.
};

/// Within a step, a process is described by its leading Legendre coefficients, its moments:
/// g(t) ≈ Σ_k m_k P_k(s), with s running from −1 to 1.
constexpr Index moments_per_step(Accuracy accuracy) { return accuracy == Accuracy::high ? 5 : 3; }

/// [f at the step's end; moments] = transition · (f at its start) + N(0, noise), exactly.
struct Step {
  RealMatrix transition;
  RealMatrix noise;
};

/// A process of unit amplitude as the output of a linear stochastic differential equation, whose
/// state f has the stationary distribution N(0, I).
class StateSpace {
 public:
  /// Each form is built once.
  static const StateSpace& of(Kernel kernel, Accuracy accuracy);

  [[nodiscard]] Index order() const { return output_.size(); }
  /// g = output · f.
  [[nodiscard]] const RealVector& output() const { return output_; }

  /// A step of positive length, for a process with this form's kernel.
  [[nodiscard]] Step step(const Process& process, double length) const;

 private:
  StateSpace(Kernel kernel, Accuracy accuracy);

  RealVector output_;
  /// Column k holds the kth Taylor coefficients of the transition and of the noise, for the state
  /// followed by the repeated integrals of g. They converge quickly up to `reach_` length-scales.
  RealMatrix series_;
  double reach_ = 0;
  RealMatrix moments_of_integrals_;
};

}  // namespace bayesdyn::gp
