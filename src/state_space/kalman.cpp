#include "state_space/kalman.hpp"

#include "bayesdyn/linalg/dense.hpp"
#include "bayesdyn/linalg/hermitian_batch.hpp"
#include "core/tuning.hpp"
#include "linalg/products.hpp"

namespace bayesdyn::forced {
namespace {

// Whether the variances have reached their steady state, `step_count` steps after the last change
// of the model. A weakly forced state approaches it only as 1 / step_count, so the tolerance rises
// once the steps have been costly. Stopping early leaves the variances too high, not too low.
template <class S>
bool is_unchanged(const Matrix<S>& current, const Matrix<S>& previous, double step_count) {
  const double cost =
      step_count * std::pow(static_cast<double>(current.rows()), 3) / tuning.max_operations;
  const double tolerance = 3e-4 * std::max(cost * cost, 1.0);
  return ((current.diagonal() - previous.diagonal()).real().array().abs() <=
          tolerance * current.diagonal().real().array())
      .all();
}

// Replaces P by (P⁻¹ + J)⁻¹, for J that is zero outside its leading block. With G = P_{:,o} L⁻ᴴ and
// L Lᴴ = P_oo, that is the covariance given the observed states, plus G (I + Lᴴ J L)⁻¹ Gᴴ.
template <class S>
void condition_covariance(Matrix<S>& covariance, const Matrix<S>& information) {
  const Index observed = information.rows();
  const Index hidden = covariance.rows() - observed;
  Matrix<S> factor(covariance.rows(), observed);
  const Matrix<S> root =
      compute_regularized_cholesky<S>(covariance.topLeftCorner(observed, observed));
  factor.topRows(observed) = root;
  Matrix<S> conditional = covariance.bottomRightCorner(hidden, hidden);
  if (hidden > 0) {
    factor.bottomRows(hidden) =
        multiply_by_adjoint(covariance.bottomLeftCorner(hidden, observed), lower_inverse(root));
    conditional -= multiply_by_adjoint(factor.bottomRows(hidden), factor.bottomRows(hidden));
  }
  Matrix<S> inner = multiply_adjoint(root, multiply(information, root));
  inner.diagonal().array() += 1;
  factor = multiply_by_adjoint(factor, lower_inverse(compute_regularized_cholesky(inner)));
  covariance = multiply_by_adjoint(factor, factor);
  conditional = (conditional + conditional.adjoint()).eval() / 2;
  covariance.bottomRightCorner(hidden, hidden) += conditional;
  // Nearly exact observations cancel all digits of the prior, and the dynamics would amplify that.
  if (covariance.diagonal().real().minCoeff() < 0)
    covariance = hermitian_power(covariance, 1, 1e-15 * covariance.norm());
}

}  // namespace

template <class S>
Filtered<S> filter(const StateTimeGrid& state_grid, const StateSpaceModel<S>& model,
                   const Propagator<S>& propagator) {
  constexpr Index none = StateTimeGrid::none;
  const Index states = model.states();
  const Index observed = model.observed_count;
  Filtered<S> result{{}, {Matrix<S>::Zero(states, state_grid.nodes.size())}};
  for (const double length : state_grid.lengths) result.transitions.push_back(propagator(length));
  StateMarginals<S>& marginals = result.marginals;
  if (states == 0) {
    marginals = {
        marginals.means, {model.initial_covariance}, std::vector<Index>(state_grid.nodes.size())};
    return result;
  }

  Matrix<S> information;
  Vector<S> gradient(observed);
  Index next_segment = 0;
  bool is_steady_state = false;
  double transient_steps = 0;
  for (Index n = 0; n < state_grid.nodes.size(); ++n) {
    const Index step_class = state_grid.step_classes[n];
    const Index snapshot = state_grid.snapshot_indices[n];
    bool repeats_step = step_class != none && step_class == state_grid.step_classes[n - 1] &&
                        snapshot != none && state_grid.snapshot_indices[n - 1] != none;
    if (next_segment < model.segment_starts.size() &&
        snapshot == model.segment_starts[next_segment]) {
      information = unpack<S>(model.information_matrices.row(next_segment++).transpose(), observed)
                        .conjugate();
      repeats_step = false;
    }
    if (!(is_steady_state && repeats_step)) {
      Matrix<S> covariance = model.initial_covariance;
      if (step_class != none) {
        const DiscreteTransition<S>& step = result.transitions[step_class];
        covariance =
            step.noise + transform_covariance(step.transition, marginals.covariances.back());
      }
      if (snapshot != none) condition_covariance(covariance, information);
      transient_steps = repeats_step ? transient_steps + 1 : 0;
      is_steady_state =
          repeats_step && is_unchanged(covariance, marginals.covariances.back(), transient_steps);
      marginals.covariances.push_back(std::move(covariance));
    }
    marginals.slots.push_back(std::ssize(marginals.covariances) - 1);

    auto mean = marginals.means.col(n);
    if (step_class != none)
      mean.noalias() += result.transitions[step_class].transition * marginals.means.col(n - 1);
    if (snapshot == none) continue;
    gradient = model.information_vectors.col(snapshot);
    gradient.noalias() -= information * mean.head(observed);
    mean.noalias() += marginals.covariances.back().leftCols(observed) * gradient;
  }
  return result;
}

template <class S>
RtsStep<S>::RtsStep(const Matrix<S>& before, const DiscreteTransition<S>& step,
                    const Matrix<S>* predicted_from)
    : conditional_covariance(before) {
  const Matrix<S> propagated = multiply(step.transition, before);
  const Matrix<S> predicted =
      step.noise +
      multiply_by_adjoint(predicted_from ? multiply(step.transition, *predicted_from) : propagated,
                          step.transition);
  gain = cholesky_solve(compute_regularized_cholesky(predicted), propagated).adjoint();
  add_product(conditional_covariance, gain, propagated, -1);
}

template <class S>
Matrix<S> RtsStep<S>::covariance(const Matrix<S>& after) const {
  return conditional_covariance + transform_covariance(gain, after);
}

template <class S>
RtsStep<S> make_rts_step(const Filtered<S>& filtered, Index node, Index step_class) {
  const StateMarginals<S>& marginals = filtered.marginals;
  const DiscreteTransition<S>& step = filtered.transitions[step_class];
  const Matrix<S>& covariance = marginals.covariance(node);
  if (marginals.slots[node] != marginals.slots[node + 1]) return {covariance, step};
  // A covariance that is held while it still falls acts as further process noise.
  const Matrix<S>& previous = marginals.covariances[marginals.slots[node] - 1];
  const bool is_negligible =
      cholesky<S>(1e-2 * step.noise -
                  transform_covariance(step.transition, Matrix<S>(previous - covariance)))
          .has_value();
  return {covariance, step, is_negligible ? nullptr : &previous};
}

template <class S>
Smoothed<S> smooth(const StateTimeGrid& state_grid, const Filtered<S>& filtered) {
  const StateMarginals<S>& forward = filtered.marginals;
  if (forward.means.rows() == 0) return {forward};
  const Index nodes = state_grid.nodes.size();
  const Matrix<S> zero = Matrix<S>::Zero(forward.means.rows(), forward.means.rows());
  Smoothed<S> result{{forward.means, {}, std::vector<Index>(nodes)},
                     std::vector(state_grid.lengths.size(), StepCovariances<S>{zero, zero, zero})};
  StateMarginals<S>& marginals = result.marginals;

  std::optional<RtsStep<S>> rts_step;
  Matrix<S> cross;
  Vector<S> smoothed_minus_predicted;
  bool is_steady_state = false;
  double transient_steps = 0;
  // The steps in the steady state share their covariances, which are added once for all of them.
  double pending_count = 0;
  const auto add_pending = [&](Index node) {
    if (pending_count == 0) return;
    StepCovariances<S>& sums = result.steps[state_grid.step_classes[node + 1]];
    sums.before += pending_count * marginals.covariance(node);
    sums.after += pending_count * marginals.covariance(node + 1);
    sums.cross += pending_count * cross;
    pending_count = 0;
  };
  for (Index n = nodes - 1; n >= 0; --n) {
    const Index step_class = n + 1 < nodes ? state_grid.step_classes[n + 1] : StateTimeGrid::none;
    const bool repeats_step = step_class != StateTimeGrid::none && n + 2 < nodes &&
                              state_grid.step_classes[n + 2] == step_class &&
                              forward.slots[n] == forward.slots[n + 1];
    const bool keeps_covariance = is_steady_state && repeats_step;
    if (!keeps_covariance) add_pending(n + 1);
    if (step_class == StateTimeGrid::none) {
      marginals.slots[n] = std::ssize(marginals.covariances);
      marginals.covariances.push_back(forward.covariance(n));
      continue;
    }
    if (!repeats_step || forward.slots[n] != forward.slots[n + 2])
      rts_step = make_rts_step(filtered, n, step_class);
    if (!keeps_covariance) {
      const Matrix<S>& after = marginals.covariances.back();
      cross = multiply_by_adjoint(after, rts_step->gain);
      Matrix<S> covariance = rts_step->conditional_covariance;
      add_product(covariance, rts_step->gain, cross);
      transient_steps = repeats_step ? transient_steps + 1 : 0;
      is_steady_state = repeats_step && is_unchanged(covariance, after, transient_steps);
      marginals.covariances.push_back(std::move(covariance));
    }
    marginals.slots[n] = std::ssize(marginals.covariances) - 1;
    smoothed_minus_predicted = marginals.means.col(n + 1);
    smoothed_minus_predicted.noalias() -=
        filtered.transitions[step_class].transition * forward.means.col(n);
    marginals.means.col(n).noalias() += rts_step->gain * smoothed_minus_predicted;
    ++pending_count;
    if (!keeps_covariance) add_pending(n);
  }
  add_pending(0);
  return result;
}

template <class S>
Matrix<S> compute_second_moment(const StateMarginals<S>& marginals) {
  Matrix<S> sum = multiply_by_adjoint(marginals.means, marginals.means);
  std::vector<double> counts(marginals.covariances.size());
  for (const Index slot : marginals.slots) ++counts[slot];
  for (std::size_t slot = 0; slot < counts.size(); ++slot)
    sum += counts[slot] * marginals.covariances[slot];
  return sum / static_cast<double>(marginals.slots.size());
}

template <class S>
Matrix<S> estimate_process_noise(const StateTimeGrid& state_grid, const Filtered<S>& filtered,
                                 const Smoothed<S>& smoothed) {
  const Matrix<S>& means = smoothed.marginals.means;
  std::vector<std::vector<Index>> step_ends(state_grid.lengths.size());
  for (Index n = 0; n < state_grid.nodes.size(); ++n) {
    if (state_grid.is_regular_step(state_grid.step_classes[n]))
      step_ends[state_grid.step_classes[n]].push_back(n);
  }
  Matrix<S> sum = Matrix<S>::Zero(means.rows(), means.rows());
  for (std::size_t c = 0; c < step_ends.size(); ++c) {
    if (step_ends[c].empty()) continue;
    const DiscreteTransition<S>& step = filtered.transitions[c];
    Matrix<S> before(means.rows(), std::ssize(step_ends[c]));
    Matrix<S> forces(before.rows(), before.cols());
    for (Index i = 0; i < before.cols(); ++i) {
      before.col(i) = means.col(step_ends[c][i] - 1);
      forces.col(i) = means.col(step_ends[c][i]);
    }
    add_product(forces, step.transition, before, -1);
    const StepCovariances<S>& covariances = smoothed.steps[c];
    const Matrix<S> cross = multiply_by_adjoint(covariances.cross, step.transition);
    sum += transform_covariance(step.noise_rescaling,
                                multiply_by_adjoint(forces, forces) + covariances.after - cross -
                                    cross.adjoint() +
                                    transform_covariance(step.transition, covariances.before));
  }
  return sum / static_cast<double>(std::max<Index>(state_grid.count_regular_steps(), 1));
}

#define BAYESDYN_INSTANTIATE(S)                                                       \
  template Filtered<S> filter(const StateTimeGrid&, const StateSpaceModel<S>&,        \
                              const Propagator<S>&);                                  \
  template RtsStep<S> make_rts_step(const Filtered<S>&, Index, Index);                \
  template struct RtsStep<S>;                                                         \
  template Smoothed<S> smooth(const StateTimeGrid&, const Filtered<S>&);              \
  template Matrix<S> compute_second_moment(const StateMarginals<S>&);                 \
  template Matrix<S> estimate_process_noise(const StateTimeGrid&, const Filtered<S>&, \
                                            const Smoothed<S>&);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn::forced
