#include "bayesdyn/linalg/maximise.hpp"

#include <vector>

#include "bayesdyn/linalg/dense.hpp"

namespace bayesdyn {
namespace {

// The damped Newton step in the coordinates that no bound holds back.
std::optional<RealVector> newton_step(const Maximum& here, const Box& box, double damping) {
  std::vector<Index> free;
  for (Index i = 0; i < here.point.size(); ++i) {
    const bool held =
        here.at.gradient[i] > 0 ? here.point[i] >= box.upper[i] : here.point[i] <= box.lower[i];
    if (!held && here.at.curvature(i, i) > 0) free.push_back(i);
  }
  RealMatrix damped = here.at.curvature(free, free);
  damped.diagonal() *= 1 + damping;
  const auto factor = cholesky(damped);
  if (!factor) return {};
  RealVector step = RealVector::Zero(here.point.size());
  step(free) = cholesky_solve<double>(*factor, here.at.gradient(free));
  return step;
}

// Powell's damping keeps the matrix positive definite where the function is not concave.
void update_bfgs(RealMatrix& curvature, const RealVector& step, RealVector gradient_drop) {
  const RealVector predicted = curvature * step;
  const double expected = step.dot(predicted);
  const double found = step.dot(gradient_drop);
  if (!(expected > 0) || !std::isfinite(found)) return;
  if (found < 0.2 * expected) {
    const double share = 0.8 * expected / (expected - found);
    gradient_drop = share * gradient_drop + (1 - share) * predicted;
  }
  curvature.noalias() += gradient_drop * (gradient_drop / step.dot(gradient_drop)).transpose();
  curvature.noalias() -= predicted * (predicted / expected).transpose();
}

}  // namespace

Maximum maximise(const std::function<Evaluation(const RealVector&)>& function,
                 const RealVector& start, const Box& box, const MaximiseOptions& options) {
  constexpr double least_damping = 1e-13;
  const bool quasi_newton = options.initial_curvature.size() > 0;
  Maximum best{box.nearest(start), {}};
  best.at = function(best.point);
  if (quasi_newton) best.at.curvature = options.initial_curvature;
  if (start.size() == 0 || !std::isfinite(best.at.value)) return best;

  double damping = least_damping;
  double reach = 1;
  for (Index count = 1; count < options.max_evaluations; ++count) {
    const auto direction = newton_step(best, box, damping);
    if (!direction) {
      damping *= 100;
      continue;
    }
    const double promised = reach * direction->dot(best.at.gradient);
    if (!(promised > 2 * options.tolerance)) break;
    RealVector point = box.nearest(best.point + reach * *direction);
    Evaluation trial = function(point);
    const double gained = trial.value - best.at.value;
    if (!(gained > 0)) {
      // Damping turns the step from ill-determined directions; a shorter reach keeps its direction.
      damping = quasi_newton ? damping * 10 : std::max(damping * 30, 1e-6);
      reach *= quasi_newton ? 0.3 : 0.6;
      continue;
    }
    if (quasi_newton) {
      update_bfgs(best.at.curvature, point - best.point, best.at.gradient - trial.gradient);
      trial.curvature = std::move(best.at.curvature);
    }
    best = {std::move(point), std::move(trial)};
    if (gained > 0.15 * promised) {
      damping = std::max(damping / 10, least_damping);
      reach = std::min(1.0, 2 * reach);
    } else if (!quasi_newton) {
      reach *= 0.6;
    }
  }
  return best;
}

}  // namespace bayesdyn
