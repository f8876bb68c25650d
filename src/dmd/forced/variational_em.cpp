#include "dmd/forced/variational_em.hpp"

#include "bayesdyn/core/checkpoint.hpp"
#include "bayesdyn/linalg/dense.hpp"
#include "bayesdyn/linalg/hermitian_batch.hpp"
#include "core/tuning.hpp"

namespace bayesdyn::forced {
namespace {

// Each step leaves so many e-folds or radians of a modulated mode's error to the next, at most.
constexpr double max_log_step = 1;

// No narrower than what the data can tell.
template <class S>
Matrix<S> estimate_loading_covariance(const TrainingData<S>& training_data,
                                      const Factors<S>& factors, const LoadingSums<S>& sums,
                                      double variance) {
  const Index size = factors.size();
  const auto rows = static_cast<double>(training_data.data.series);
  const Matrix<S> second = unpack<S>(sums.second, size) / rows;
  Matrix<S> prior = second * compute_correlation_shrinkage(size, training_data.data.series);
  for (Index k = 0; k < size; ++k) {
    const double resolved = variance / (1 + factors.means.col(k).squaredNorm());
    prior(k, k) = std::max(std::real(second(k, k)), resolved / std::sqrt(rows));
  }
  return prior;
}

// The least noise variance that EM resolves.
template <class S>
double get_min_variance(const Reduced<S>& data) {
  return data.variance_floor() + 1e-11 * data.centred_energy / data.entries();
}

// MacKay's form of the update, which has EM's fixed point and reaches it sooner.
template <class S>
double estimate_noise_variance(const Reduced<S>& data, const Factors<S>& factors,
                               const LoadingSums<S>& sums, double variance) {
  const Index size = factors.size();
  const double spent = (packed_dual<S>(factors.squares, size).cwiseProduct(sums.covariances).sum() +
                        packed_dual<S>(factors.covariances, size)
                            .cwiseProduct(sums.squares + sums.covariances)
                            .sum()) /
                       variance;
  const double entries = data.entries();
  return std::max(sums.residual / std::max(entries - spent, 1e-3 * entries), variance / 2) +
         get_min_variance(data);
}

// The gradient of the expected log likelihood at the factors' means, and its curvature.
template <class S>
class FactorGradient {
 public:
  FactorGradient(const ForcedPosterior<S>& model, const Factors<S>& factors,
                 const LoadingSums<S>& sums)
      : model_(model),
        precisions_((sums.squares + sums.covariances) / model.variance),
        gradient_(sums.cross / model.variance) {
    add(sums.covariances / model.variance, -factors.means);
  }

  // Snapshots × factors.
  [[nodiscard]] const Matrix<S>& gradient() const { return gradient_; }
  [[nodiscard]] double curvature(Index segment, Index factor) const {
    return precisions_(segment, packed_index(factor, factor));
  }
  // The gradient at means that are greater by `change`.
  void move(const Matrix<S>& change) { add(precisions_, -change); }

  // Packed, for the last `count` factors.
  [[nodiscard]] RealMatrix last_precisions(Index count) const {
    const Index size = gradient_.cols();
    RealMatrix last(precisions_.rows(), packed_size<S>(count));
    for (Index part = 0; part < (is_complex<S> ? 2 : 1); ++part) {
      for (Index i = 0; i < count; ++i) {
        last.middleCols(part * packed_index(count, 0) + packed_index(i, 0), i + 1) =
            precisions_.middleCols(
                part * packed_index(size, 0) + packed_index(size - count + i, size - count), i + 1);
      }
    }
    return last;
  }

 private:
  void add(const RealMatrix& packed, const Matrix<S>& vectors) {
    for (Index e = 0; e < model_.segment_starts.size(); ++e) {
      const Index first = model_.segment_starts[e];
      const Index length = model_.get_segment_length(e);
      gradient_.middleRows(first, length).noalias() +=
          vectors.middleRows(first, length) * unpack<S>(packed.row(e).transpose(), vectors.cols());
    }
  }

  const ForcedPosterior<S>& model_;
  RealMatrix precisions_;
  Matrix<S> gradient_;
};

// One Gauss–Newton step on a modulated mode's logarithm. Returns its size in nats.
template <class S>
double relinearize_modulation(const TrainingData<S>& training_data, ForcedPosterior<S>& model,
                              Index mode, Index column, FactorGradient<S>& factor_gradient,
                              std::optional<Kernels> retuning) {
  const StateTimeGrid& state_grid = training_data.state_grid;
  ModulationProcess& amplitude = model.modulations[2 * mode];
  ModulationProcess& phase = model.modulations[2 * mode + 1];
  const ModulationPosterior log_amplitude =
      smooth_modulation(amplitude, state_grid, state_grid.snapshots);
  const ModulationPosterior angle = smooth_modulation(phase, state_grid, state_grid.snapshots);
  const ComplexVector before = Wave(log_amplitude, angle).mean;
  for (Index e = 0; e < model.segment_starts.size(); ++e) {
    // For real data, the mean of the curvatures along the cosine and the sine.
    const double curvature = (factor_gradient.curvature(e, column) +
                              factor_gradient.curvature(e, column + (is_complex<S> ? 0 : 1))) /
                             2;
    for (Index t = model.segment_starts[e];
         t < model.segment_starts[e] + model.get_segment_length(e); ++t) {
      Complex gradient = factor_gradient.gradient()(t, column);
      if constexpr (!is_complex<S>) gradient.imag(factor_gradient.gradient()(t, column + 1));
      const Complex z = std::polar(std::exp(log_amplitude.level[t]), angle.level[t]);
      Complex turn = (before[t] - z + gradient / curvature) / z;
      turn /= std::max(std::abs(turn) / max_log_step, 1.0);
      amplitude.values[t] = log_amplitude.level[t] + turn.real();
      phase.values[t] = angle.level[t] + turn.imag();
      phase.weights[t] = std::max(2 * gaussian_factor<S> * curvature * std::norm(z), 1e-6);
    }
  }
  amplitude.weights = phase.weights;
  for (ModulationProcess* drift : {&amplitude, &phase}) {
    fit_mean_rate(*drift, state_grid);
    if (training_data.stable) amplitude.rate = std::min(amplitude.rate, 0.0);
    if (retuning) optimize_hyperparameters(*drift, state_grid, *retuning);
  }
  const ComplexVector after = Wave(smooth_modulation(amplitude, state_grid, state_grid.snapshots),
                                   smooth_modulation(phase, state_grid, state_grid.snapshots))
                                  .mean;
  const ComplexVector moved = after - before;
  Matrix<S> change = Matrix<S>::Zero(moved.size(), model.factors());
  change.col(column) = cast_to_scalar<S>(moved);
  if constexpr (!is_complex<S>) change.col(column + 1) = moved.imag();
  factor_gradient.move(change);
  return (moved.cwiseAbs2().array() * phase.weights.array() / (after.cwiseAbs2().array() + 1e-12))
             .sum() /
         2;
}

// Updates the loadings, the modulations and the information. Returns the modulations' change in
// nats, and the residual energy.
template <class S>
std::pair<double, double> update_from_rows(const TrainingData<S>& training_data,
                                           ForcedPosterior<S>& model,
                                           const ExogenousFactors<S>& exogenous,
                                           const StateMarginals<S>& marginals, Index step,
                                           bool updates_variance) {
  const Factors<S> factors =
      compute_factor_moments(model, training_data.state_grid, exogenous, marginals);
  const LoadingSums<S> sums = sum_loadings(training_data.data, model, factors);
  if (updates_variance)
    model.variance = estimate_noise_variance(training_data.data, factors, sums, model.variance);
  model.loading_covariance =
      estimate_loading_covariance(training_data, factors, sums, model.variance);

  FactorGradient<S> factor_gradient(model, factors, sums);
  const auto retuning = step == 1 || step == 4 ? std::optional(Kernels::compare)
                        : step % 8 == 0        ? std::optional(Kernels::keep)
                                               : std::nullopt;
  double nats = 0;
  for (Index m = 0; m < model.modulated(); ++m) {
    nats += relinearize_modulation(training_data, model, m, exogenous.get_first_column(m),
                                   factor_gradient, retuning);
  }

  Matrix<S> to_origin = -factors.means;
  to_origin.leftCols(model.get_exogenous_count()).setZero();
  factor_gradient.move(to_origin);
  model.information_vectors =
      factor_gradient.gradient().rightCols(model.observed_count).transpose();
  model.information_matrices = factor_gradient.last_precisions(model.observed_count);
  // The states' forces hide a change of a modulated mode as the noise does.
  const double force_variance =
      model.loading_covariance.diagonal()
          .tail(model.observed_count)
          .real()
          .dot(model.process_noise.diagonal().head(model.observed_count).real());
  const double variance = std::max(model.variance, get_min_variance(training_data.data));
  return {nats * model.variance / (variance + force_variance), sums.residual};
}

}  // namespace

// A segment has about ten packed sums over the factors. The filter and the smoother keep a
// covariance for each node, until they reach their steady state within the segment.
template <class S>
void check_em_memory(const TrainingData<S>& training_data, Index factor_count, Index state_count,
                     const Progress& progress) {
  constexpr double transient_nodes = 10;
  const auto segments = static_cast<double>(training_data.segment_starts.size());
  const auto nodes = static_cast<double>(training_data.state_grid.nodes.size());
  const auto factors = static_cast<double>(factor_count);
  const auto states = static_cast<double>(state_count);
  const double entries =
      factors * (5 * segments * factors + 8 * nodes) +
      states * (2 * std::min(nodes, transient_nodes * segments) * states + 2 * nodes);
  progress.claim_memory(
      fmt::format("the {} forced factors, which --max-rank limits,", factor_count),
      sizeof(S) * entries, 0);
}

template <class S>
void initialize_variational_em(const TrainingData<S>& training_data, ForcedPosterior<S>& model,
                               const Matrix<S>& observed_states) {
  const StateTimeGrid& state_grid = training_data.state_grid;
  const Index count = observed_states.cols();
  StateMarginals<S> exact{Matrix<S>::Zero(count, state_grid.nodes.size()),
                          {Matrix<S>::Zero(count, count)},
                          std::vector<Index>(state_grid.nodes.size())};
  for (Index t = 0; t < observed_states.rows(); ++t)
    exact.means.col(state_grid.node_indices[t]) = observed_states.row(t).transpose();
  update_from_rows(training_data, model, ExogenousFactors<S>(model, state_grid, state_grid.nodes),
                   exact, 0, false);
}

template <class S>
EmResult run_variational_em(const TrainingData<S>& training_data, ForcedPosterior<S>& model,
                            const EmOptions& options, const Progress& progress, EmResult start) {
  if (options.max_steps == 0) return {};
  const bool updates_noise = options.noise_mask.size() > 0 || model.states() == 0;
  EmResult result = start;
  // A modulation's change is summed over the snapshots, so a long record tolerates more.
  const double max_nats =
      0.1 * std::max(static_cast<double>(training_data.data.times()) / tuning.max_window_size, 1.0);
  double residual_energy = 0;
  const Checkpoint checkpoint(progress, "forces", model, result, residual_energy);
  while (!result.converged && result.steps < options.max_steps) {
    const SmootherResult<S> smoother_result(model, training_data.state_grid);
    if (options.noise_mask.size() > 0) {
      // The smoother's steady state and its rounding errors can leave the estimate indefinite.
      const Matrix<S> estimate =
          estimate_process_noise(training_data.state_grid, smoother_result.filtered,
                                 smoother_result.smoothed)
              .array() *
          options.noise_mask.array();
      model.process_noise.array() +=
          (hermitian_power<S>((estimate + estimate.adjoint()) / 2, 1, 1e-10) - model.process_noise)
              .array() *
          options.noise_mask.array();
    }
    const double previous_variance = model.variance;
    const auto [nats, energy] =
        update_from_rows(training_data, model, smoother_result.known,
                         smoother_result.smoothed.marginals, ++result.steps, updates_noise);
    // The kernels of the modulations are compared for the last time in step 4.
    result.converged =
        result.steps > (model.modulated() > 0 ? 4 : 1) &&
        nats <= max_nats * static_cast<double>(model.modulated()) &&
        std::abs(std::log(model.variance / previous_variance)) < 0.01 &&
        std::abs(energy - residual_energy) <
            0.01 * (energy + training_data.data.entries() *
                                 std::max(model.variance, get_min_variance(training_data.data)));
    residual_energy = energy;
    progress("forces", static_cast<double>(result.steps) / static_cast<double>(options.max_steps));
    checkpoint.offer();
  }
  return result;
}

#define BAYESDYN_INSTANTIATE(S)                                                         \
  template void check_em_memory(const TrainingData<S>&, Index, Index, const Progress&); \
  template void initialize_variational_em(const TrainingData<S>&, ForcedPosterior<S>&,  \
                                          const Matrix<S>&);                            \
  template EmResult run_variational_em(const TrainingData<S>&, ForcedPosterior<S>&,     \
                                       const EmOptions&, const Progress&, EmResult);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn::forced
