#pragma once

#include "lfm/series/completed.hpp"

namespace bayesdyn::lfm::series {

/// EM, or coordinate ascent on the variational bound. The objective never falls: an extrapolation
/// (SQUAREM; Varadhan and Roland 2008) is kept only if it gains. Collective.
class Ascent {
 public:
  /// Starts from zero forces.
  Ascent(const Comm& comm, const Completed& model, bool variational, bool accelerate);

  /// Returns whether there is more to gain.
  bool step();
  /// Jumps to `u` if the objective is higher there.
  bool offer(const RealVector& u);

  [[nodiscard]] const RealVector& position() const { return point_.u; }
  /// At the start, and after each step or jump.
  [[nodiscard]] const std::vector<double>& objective() const { return objective_; }
  /// The Laplace covariance at `position`. The variational one ignores that the iterates move with
  /// the forces, and is far too narrow.
  [[nodiscard]] RealMatrix covariance() const;

  auto fields() {
    return std::tie(point_.u, point_.objective, point_.gradient, point_.next,
                    point_.next_covariance, point_.next_entropy, objective_);
  }

 private:
  struct Point {
    RealVector u;
    double objective = -infinity;
    RealVector gradient;
    RealVector next;             ///< After the M-step.
    RealMatrix next_covariance;  ///< Empty for EM.
    double next_entropy = 0;     ///< That covariance's part of the bound.
  };

  /// With the variational covariance that `before` leads to.
  [[nodiscard]] Point evaluate(const RealVector& u, const Point& before) const;

  const Comm& comm_;
  const Completed& model_;
  bool variational_;
  bool accelerate_;
  Point point_;
  std::vector<double> objective_;
};

}  // namespace bayesdyn::lfm::series
