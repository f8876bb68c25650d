#include "lfm/lineariser.hpp"

#include <algorithm>

#include "bayesdyn/linalg/dense.hpp"

namespace bayesdyn::lfm {

Lineariser::Lineariser(const Model& model, const Window& window, const Parameters& parameters,
                       double bridged, gp::DrivenSystem& system)
    : model_(model),
      window_(window),
      system_(system),
      generators_(model.generators(parameters.coefficients)),
      flow_(Flow::of(generators_, model.moments())),
      of_length_(model.is_linear() ? system.grid.lengths.size() : 0),
      middle_(model.states()) {
  const Index d = model.states();
  const Index states = system.states();
  const Index steps = system.grid.steps();
  const bool disturbed = parameters.prior.disturbance > 0;
  system.transitions.resize(d * (disturbed && model.keeps_manifold() ? states : d), steps);
  system.inputs.setZero(states * model.forces() * model.moments(), steps);
  system.shifts.setZero(states, steps);
  system.disturbances.setZero(disturbed ? states * std::ssize(model.strays()) : 0, steps);
  system.slack.resize(0, steps);
  for (const Hole& hole : window.holes) {
    if (hole.blind <= bridged) continue;
    if (system.slack.rows() == 0) system.slack.setZero(states, steps);
    system.slack.col(hole.end - 1).segment(hole.block * d, d) =
        100 * model.scales().size.cwiseAbs2();
  }
}

void Lineariser::set_step(Index step, const double* states, const double* moments,
                          const double* next) {
  const Index d = model_.states();
  const Index count = model_.forces() * model_.moments();
  const double length = system_.grid.times[step + 1] - system_.grid.times[step];
  RealMatrix* kept = of_length_.empty() ? nullptr : &of_length_[system_.grid.length_class[step]];
  if (kept && kept->size() == 0) *kept = flow_->with_derivatives(length, moments);
  const RealMatrix& stack = kept ? *kept : flow_->with_derivatives(length, moments);
  for (Index j = 0; j < system_.transitions.rows() / d; ++j)
    std::copy_n(&stack(0, j % d), d, &system_.transitions(j * d, step));
  const bool disturbed = system_.disturbances.rows() > 0;
  const RealVector scale = disturbed ? model_.stray_scale(generators_[0], length) : RealVector();
  const Index rows = system_.states();
  for (Index block = 0; block < window_.active.rows(); ++block) {
    if (!window_.runs(block, step)) continue;
    const double* x = states + block * d;
    for (Index i = 0; i < d; ++i) {
      double shift = model_.is_affine() ? stack(i, d) : 0;
      for (Index m = 0; m < count; ++m) {
        const double input = row_times(stack, (m + 1) * stack.cols() + i, x, d);
        system_.inputs(m * rows + block * d + i, step) = input;
        shift -= input * moments[m];
      }
      system_.shifts(block * d + i, step) = shift;
      if (!disturbed) continue;
      const double end = row_times(stack, i, x, d);
      middle_[i] = next ? (end + next[block * d + i]) / 2 : end;
    }
    if (!disturbed) continue;
    set_disturbance(step, block, scale);
    if (next && model_.keeps_manifold()) follow_jump(step, block, scale[0], next + block * d);
  }
}

// The directions are taken halfway between the flow's end and the next state. That makes the jump
// between them a Cayley transform, which keeps a rotation's |x| exactly.
void Lineariser::set_disturbance(Index step, Index block, const RealVector& scale) {
  const Index d = model_.states();
  Index first = block * d;
  for (const RealMatrix& stray : model_.strays()) {
    for (Index i = 0; i < d; ++i)
      system_.disturbances(first + i, step) = scale[i] * row_times(stray, i, middle_.data(), d);
    first += system_.states();
  }
}

// The jump from the flow's end y is x − y = W (x + y) / 2, with W = Σ w_k strays_k. About the least
// jump Ŵ that reaches `next`, it reads (I − Ŵ/2) x = (I + Ŵ/2) y + D w − Ŵ middle. So the jump
// turns the errors of y too. Left unturned they would point off the manifold, where precise data
// would seem to rule them out.
void Lineariser::follow_jump(Index step, Index block, double scale, const double* next) {
  const Index d = model_.states();
  const auto rows_of = [&](RealMatrix& matrix) {
    const Index states = system_.states();
    return Eigen::Map<RealMatrix>(&matrix(0, step), states, matrix.rows() / states)
        .middleRows(block * d, d);
  };
  const RealMatrix directions = rows_of(system_.disturbances);
  RealMatrix gram = directions.lazyProduct(directions.transpose());
  gram.diagonal().array() += 1e-6 * gram.trace();  // No direction leads off the manifold.
  const auto lower = cholesky(gram);
  if (!lower) return;
  const RealVector jump = 2 * (Eigen::Map<const RealVector>(next, d) - middle_);
  const RealVector pull = cholesky_solve<double>(*lower, jump);
  RealMatrix half = RealMatrix::Zero(d, d);
  for (Index k = 0; k < directions.cols(); ++k) {
    half += scale / 2 * directions.col(k).dot(pull) * model_.strays()[k];
  }
  // Any Ŵ leaves a settled path exact, and a bounded one keeps I − Ŵ/2 invertible.
  half /= std::max(1.0, 2 * model_.rate_of(half));
  const RealMatrix before = RealMatrix::Identity(d, d) - half;
  const auto normal = cholesky(RealMatrix(before.transpose().lazyProduct(before)));
  if (!normal) return;
  const RealMatrix inverse = cholesky_solve<double>(*normal, RealMatrix(before.transpose()));
  const RealMatrix turn = 2 * inverse - RealMatrix::Identity(d, d);
  Eigen::Map<RealMatrix> transition(&system_.transitions(block * d * d, step), d, d);
  transition = turn.lazyProduct(transition).eval();
  rows_of(system_.inputs) = turn.lazyProduct(rows_of(system_.inputs)).eval();
  rows_of(system_.disturbances) = inverse.lazyProduct(directions);
  // (I − Ŵ/2)⁻¹ Ŵ = turn − I.
  const RealVector shift = rows_of(system_.shifts) - middle_;
  rows_of(system_.shifts) = turn.lazyProduct(shift) + middle_;
}

}  // namespace bayesdyn::lfm
