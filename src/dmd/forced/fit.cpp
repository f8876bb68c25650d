#include "dmd/forced/fit.hpp"

#include "bayesdyn/core/random.hpp"
#include "bayesdyn/sampling/diagnostics.hpp"
#include "core/tuning.hpp"
#include "dmd/exponential/draws.hpp"
#include "dmd/exponential/map_estimation.hpp"
#include "dmd/forced/background.hpp"
#include "dmd/forced/block_cross_validation.hpp"
#include "dmd/forced/joined.hpp"
#include "dmd/forced/row_estimator.hpp"
#include "dmd/forced/streams.hpp"
#include "dmd/modes/basis.hpp"
#include "dmd/results/unexplained_peaks.hpp"
#include "linalg/products.hpp"

namespace bayesdyn::forced {
namespace {

// The noise level's draws come from its Gaussian approximation, for the values that the factors
// leave to it.
Draws collect_draws(const Draws& steady, const ModeList& list, double variance, double noise_dof,
                    std::uint64_t seed) {
  const Index count = list.log_density.size();
  const RealVector normal = Random(seed, noise_stream).normal_matrix(count, 1);
  Draws draws{steady.chains,
              steady.per_chain,
              RealMatrix(list.modes.size(), count),
              RealMatrix(list.modes.size(), count),
              std::sqrt(variance) * (normal / std::sqrt(2 * noise_dof)).array().exp(),
              list.log_density - normal.cwiseAbs2() / 2};
  for (Index k = 0; const Mode& mode : list.modes) {
    draws.frequency.row(k) = mode.frequency;
    draws.growth.row(k++) = mode.growth;
  }
  return draws;
}

template <class S>
RowModel<S> make_row_model(const ForcedInput<S>& input, const SharedPosterior<S>& shared,
                           const ModeList& list, Factors<S> factors, double level_slope,
                           const std::shared_ptr<const FillRefinement<S>>& refinement) {
  const ForcedPosterior<S>& model = *shared.forced;
  const Index trajectory_count = input.series.trajectories();
  RowOutputs<S> outputs{
      list.modes, level_slope, {shared.noise_cycle_rate, shared.elapsed}, refinement};
  if (list.offset) outputs.modes.insert(outputs.modes.begin(), *list.offset);
  const auto estimator = std::make_shared<RowEstimator<S>>(model, std::move(factors),
                                                           shared.elapsed.size(), trajectory_count);
  return {[estimator, outputs](const MatrixView<S>& values, const Mask& mask,
                               const Indices& variable_indices, bool estimates_noise_cycle) {
            return estimator->fit(values, mask, variable_indices, outputs, estimates_noise_cycle);
          },
          shared.modes,
          model.factors(),
          std::sqrt(model.variance),
          1,
          RealVector::Ones(shared.modes.columns()),
          input.reduced.has_gaps() || trajectory_count > 1,
          refinement != nullptr};
}

template <class S>
std::vector<ModeSummary> summarize_modes(const ModeList& list, const Draws& draws,
                                         const ForcedPosterior<S>& model, const RowPass<S>& pass,
                                         double total_energy) {
  const ComplexMatrix covariance = model.loading_covariance.template cast<Complex>();
  std::vector<ModeSummary> summaries;
  for (Index k = 0; const Mode& mode : list.modes) {
    ModeSummary& summary = summaries.emplace_back(summarize_mode(draws, k, mode.inference));
    summary.kind = mode.kind;
    summary.forcing = mode.forcing;
    summary.drift = mode.drift;
    summary.widening = mode.widening;
    summary.variance_share = mode.energy / total_energy;
    // The forces disturb all rows alike, so their part of the error does not average out.
    const auto width = static_cast<double>(get_column_count(mode.kind));
    const double amplitude = std::sqrt(pass.mean_square_amplitude[k] / width);
    const double error = mode.amplitude_error_covariance.cwiseProduct(covariance).sum().real();
    const double square =
        multiply_by_adjoint(mode.weights, mode.weights).cwiseProduct(covariance).sum().real();
    summary.amplitude = make_log_normal_interval(
        amplitude, std::sqrt(pass.amplitude_variance[k++] + error / (square * width)));
    const Interval& strength = mode.strength;
    summary.strength = {amplitude * strength.mean, amplitude * strength.sd,
                        amplitude * strength.lower, amplitude * strength.upper};
  }
  return summaries;
}

template <class S>
std::optional<TrendSummary> summarize_trend(const ForcedPosterior<S>& model,
                                            const Background& background, double mean_slope,
                                            double span, double total_energy) {
  if (!model.has_trend && model.level_shift_times.size() == 0) return {};
  const double sd = model.has_trend ? std::abs(mean_slope / background.level_slope) *
                                          background.level_slope_sd / span
                                    : 0;
  const double mean = mean_slope / span;
  TrendSummary trend{{mean, sd, mean - normal_quantile_975 * sd, mean + normal_quantile_975 * sd},
                     background.trend_energy / total_energy,
                     {}};
  for (const double time : model.level_shift_times) trend.level_shifts.push_back(time * span);
  std::ranges::sort(trend.level_shifts);
  return trend;
}

template <class S>
ModelFit<S> finish_forced_fit(const Comm& comm, const ForcedInput<S>& input,
                              const Series<S>& training_series,
                              const TrainingData<S>& training_data, ForcingSelection<S> selection,
                              const FitOptions& options, const Progress& progress) {
  ForcedCandidate<S>& candidate = *selection.candidate;
  const StateTimeGrid& state_grid = training_data.state_grid;
  ModelFit<S> result;
  FitSummary& summary = result.summary;
  Stopwatch stopwatch;
  const FillCalibration<S> calibration = calibrate_fills(
      comm, training_series, training_data, candidate.fit.model, candidate.structure, options);
  candidate.fit.model.variance_inflation = calibration.variance_inflation;
  result.shared.fill_variance_factor = calibration.fill_variance_factor;
  for (Index i = 0; i < calibration.noise_doubling_count; ++i)
    double_noise_variance(training_data, candidate.fit.model);
  if (calibration.noise_doubling_count > 0)
    candidate.smoother_result =
        std::make_shared<const SmootherResult<S>>(candidate.fit.model, state_grid);
  ForcedPosterior<S>& model = result.shared.forced.emplace(candidate.fit.model);
  summary.seconds.forces = stopwatch.lap();

  const SteadyDraws steady =
      sample_steady_modes(comm, input.search_data, candidate.structure.lines, options, progress);
  const ModeList list = list_modes(candidate, state_grid, steady, options);
  RealVector steady_energies = RealVector::Zero(model.steady.modes());
  for (const Mode& mode : list.modes) {
    if (mode.forcing == Forcing::none) steady_energies[mode.source] = mode.energy;
    if (mode.forcing == Forcing::none && has_free_frequency(mode.kind) &&
        result.shared.noise_cycle_rate == 0)
      result.shared.noise_cycle_rate =
          model.steady_rates[mode.source].imag() / state_grid.grid.span;
    result.shared.modes.kinds.push_back(mode.kind);
  }
  model.steady_draws = make_steady_ensemble(steady.draws, model.steady, steady_energies,
                                            state_grid.grid, options.stable);
  const Background background = summarize_background(candidate, list.modes);
  model.force_readout = background.force_readout;
  model.force_names = background.force_names;
  result.shared.modes.offset = model.steady.offset;
  result.shared.elapsed = input.series.elapsed();
  summary.seconds.sample = stopwatch.lap();

  const SmootherResult<S>& smoother_result = *candidate.smoother_result;
  result.rows =
      run_row_pass(comm, input.series, input.reduced,
                   make_row_model(input, result.shared, list,
                                  compute_factor_moments(model, state_grid, smoother_result.known,
                                                         smoother_result.smoothed.marginals),
                                  background.level_slope, calibration.refinement),
                   progress, options.row_memory);
  result.draws = collect_draws(
      steady.draws, list, model.variance,
      2 * gaussian_factor<S> * std::max(result.rows.residual_energy / model.variance, 1.0),
      options.seed);
  double total_energy = background.energy + background.trend_energy;
  for (const Mode& mode : list.modes) total_energy += mode.energy;
  summary.modes = summarize_modes(list, result.draws, model, result.rows, total_energy);
  summary.trend = summarize_trend(model, background, result.rows.mean_slope, state_grid.grid.span,
                                  total_energy);
  summary.forcing = selection.choice;
  summary.forcing.background = background.component_count;
  summary.forcing.background_share = background.energy / total_energy;
  summary.diagnostics = steady.diagnostics;
  summary.diagnostics.em_steps = candidate.fit.em.steps;
  summary.diagnostics.em_converged = candidate.fit.em.converged;
  summary.diagnostics.converged = steady.diagnostics.converged && candidate.fit.em.converged;
  if (candidate.fit.coupled)
    summary.unexplained_peaks = find_unexplained_peaks(
        *candidate.fit.coupled, candidate.fit.lattice_step * state_grid.grid.span);
  result.is_truncated = list.is_truncated;
  summary.seconds.modes = stopwatch.lap();
  return result;
}

template <class S>
ForcedOutcome<S> select_and_finish(const Comm& comm, const ForcedInput<S>& input,
                                   const Series<S>& training_series,
                                   const TrainingData<S>& training_data,
                                   const ImputedData<S>& imputed, const LineModel& lines,
                                   const FitOptions& options, const Progress& progress) {
  const Stopwatch stopwatch;
  ForcingSelection<S> selection = select_forcing_model(
      comm, training_data, imputed, lines,
      input.lines.needs_forces || input.series.trajectories() > 1, options, progress);
  const bool is_rejected = !selection.candidate || (!input.lines.needs_forces &&
                                                    selection.choice.chosen == Forcing::additive);
  if (is_rejected) {
    selection.choice.chosen = Forcing::none;
    return selection.choice;
  }
  const double seconds = stopwatch.seconds();
  ModelFit<S> result = finish_forced_fit(comm, input, training_series, training_data,
                                         std::move(selection), options, progress);
  result.summary.seconds.forces += seconds;
  return result;
}

}  // namespace

template <class S>
ForcedOutcome<S> fit_forced_model(const Comm& comm, const ForcedInput<S>& input,
                                  const FitOptions& options, const Progress& progress) {
  const Series<S>& series = input.series;
  const Index trajectory_count = series.trajectories();
  if (trajectory_count == 1) {
    const Indices indices = make_index_range(series.times());
    const TrainingData<S> training_data{input.reduced,
                                        {series.elapsed(), indices},
                                        indices,
                                        find_segment_starts(input.reduced),
                                        options.stable};
    LineModel lines = input.lines.model;
    if (input.lines.untruncated.modes.modes() > 0) lines.dynamics = input.lines.untruncated;
    return select_and_finish(comm, input, series, training_data, input.imputed, lines, options,
                             progress);
  }

  // A steady mode has amplitudes of its own in each trajectory, which only states can give it.
  const Snapshots<S> rows{std::make_shared<JoinedRows<S>>(series, trajectory_count),
                          input.range,
                          Timeline::regular(series.times() * trajectory_count),
                          {},
                          series.get_snapshots().variable_starts,
                          series.get_snapshots().gappy_row_memory};
  Series<S> joined_series(comm, rows, RowScaling::none);
  const Reduced<S> reduced =
      reduce(comm, joined_series, get_resolved_rank(options), progress, options.rebalance);
  const Indices indices = joined_series.elapsed().array().round().template cast<Index>();
  const TrainingData<S> training_data{
      reduced, {series.elapsed(), indices}, indices, find_segment_starts(reduced), options.stable};
  return select_and_finish(comm, input, joined_series, training_data,
                           impute_with_vmf(reduced, options, progress),
                           {{{{}, options.offset != Offset::off}}}, options, progress);
}

template <class S>
Dynamics approximate_by_lines(const Comm& comm, const SearchData<S>& data,
                              const RealVector& elapsed, const LineModel& lines,
                              const FitOptions& options) {
  const StateTimeGrid state_grid(elapsed, make_index_range(elapsed.size()));
  const IdentifiedStates<S> states = identify_states(
      data.factors, evaluate_basis<S>(lines.dynamics, data.grid), state_grid, options, true, comm);
  Dynamics dynamics = lines.dynamics;
  const auto add_line = [&](ModeKind kind, Complex rate) {
    const bool is_new = ((dynamics.rates.array() - rate).abs() > 2 * std::numbers::pi).all();
    if (is_new && dynamics.modes.rank() + get_column_count(kind) <= options.max_rank)
      dynamics = dynamics.with(kind, rate);
  };
  if (states.coupled) {
    for (const Eigenmode& mode : assess_eigenmodes(comm, *states.coupled, states.lattice.step)) {
      if (mode.is_resonance) add_line(mode.kind, {0, mode.rate.imag()});
    }
  }
  if (states.blocks.states.is_trend)
    add_line(is_complex<S> ? ModeKind::complex : ModeKind::real, -tuning.growth_scale / 2);
  return dynamics;
}

#define BAYESDYN_INSTANTIATE(S)                                                                \
  template ForcedOutcome<S> fit_forced_model(const Comm&, const ForcedInput<S>&,               \
                                             const FitOptions&, const Progress&);              \
  template Dynamics approximate_by_lines(const Comm&, const SearchData<S>&, const RealVector&, \
                                         const LineModel&, const FitOptions&);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn::forced
