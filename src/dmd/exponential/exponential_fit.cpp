#include "dmd/exponential/exponential_fit.hpp"

#include "core/order.hpp"
#include "dmd/exponential/draws.hpp"
#include "dmd/exponential/ensemble.hpp"
#include "dmd/exponential/exponential_rows.hpp"
#include "dmd/exponential/map_estimation.hpp"
#include "dmd/exponential/sandwich.hpp"
#include "vmf/variational.hpp"

namespace bayesdyn {
namespace {

// The paper's prior: VMF at the rank of the modes, whose posterior over U becomes U's prior. With
// very few rows VMF takes signal for noise and cannot hold the modes; then nothing changes, and
// this is false.
template <class S>
bool adopt_vmf_prior(Problem<S>& problem, std::vector<LocalOptimum<S>>& optima, bool per_time,
                     const Progress& progress) {
  const Index columns = optima[0].dynamics.modes.columns();
  if (columns == 0) return true;
  const VmfState<S> state =
      solve_vmf(problem.data, {.max_rank = columns, .max_iterations = 200, .tolerance = 1e-6},
                progress)
          .state;
  if (state.rank() == 0 ||
      (state.rank() < columns &&
       state.variance > 4 * optima[0].variance() + 1e-12 * state.prior_variances[0]))
    return false;
  problem.factor_prior = state.spatial_posterior();
  problem.per_time = per_time;
  for (LocalOptimum<S>& optimum : optima)
    optimum = find_optimum_with_vmf_prior(problem, state.temporal, optimum);
  prune_optima(optima, problem.rate_prior);
  return true;
}

// The root mean square of a mode over the series is uncertain through their own noise, and through
// the rates, which move the loadings. It is taken to be log-normal.
template <class S>
Interval estimate_amplitude(const SharedPosterior<S>& shared, const RowPass<S>& pass,
                            const TimeGrid& grid, Index mode, double widening) {
  const ModeOffsets offsets = compute_mode_offsets(shared.modes)[mode];
  const Index width = get_column_count(offsets.kind);
  RealVector logs(shared.ensemble.size());
  for (Index s = 0; s < logs.size(); ++s) {
    const EnsembleMember<S>& member = shared.ensemble[s];
    const Complex rate = member.rates[mode] * grid.span;
    logs[s] = std::log(member.loadings.middleRows(offsets.column, width).norm()) -
              rate.real() * get_peak_time(grid, rate);
  }
  const double spatial_correlation =
      std::max(widening * widening / shared.amplitude_inflation[offsets.column], 1.0);
  const double log_sd = std::sqrt(std::pow(summarise(logs).sd, 2) +
                                  spatial_correlation * pass.amplitude_variance[mode]);
  return make_log_normal_interval(
      std::sqrt(pass.mean_square_amplitude[mode] / static_cast<double>(width)), log_sd);
}

}  // namespace

template <class S>
ModelFit<S> fit_exponential_model(const Comm& comm, const Series<S>& series, Problem<S>& problem,
                                  PosteriorOptima<S> posterior_optima, const FitOptions& options) {
  std::vector<LocalOptimum<S>>& optima = posterior_optima.optima;
  const ImputedData<S>& imputed = *posterior_optima.imputed;
  ModelFit<S> result;
  const Progress& progress = problem.progress;
  const TimeGrid& grid = problem.grid;
  FitSummary& summary = result.summary;
  Stopwatch stopwatch;
  const bool prior_as_asked =
      options.prior != Prior::vmf || adopt_vmf_prior(problem, optima, options.per_time, progress);
  if (!prior_as_asked) {
    summary.notes.emplace_back(
        "VMF keeps too few components to hold the modes, so the centred prior was used.");
  }
  const ModeSet modes = optima[0].dynamics.modes;
  std::vector<SandwichAdjustment> adjustments;
  std::vector<RealMatrix> maps;
  for (LocalOptimum<S>& optimum : optima) {
    estimate_hessian(problem, optimum);
    adjustments.push_back(options.widen
                              ? estimate_sandwich_adjustment(ProfileLikelihood<S>(grid, imputed),
                                                             optimum.dynamics, problem.rate_prior)
                              : SandwichAdjustment::none(modes));
    maps.push_back(adjustments.back().map);
  }
  progress("searching", 1);
  summary.seconds.search += stopwatch.lap();

  const Posterior<S> posterior(problem, std::move(optima), maps, !options.rank);
  const Samples samples = sample_posterior(comm, posterior, options, progress);
  summary.diagnostics = get_diagnostics(posterior, samples);
  summary.seconds.sample = stopwatch.lap();

  SharedPosterior<S>& shared = result.shared;
  shared = {{},
            series.elapsed(),
            modes,
            choose_ensemble(problem, posterior, samples.points),
            problem.factor_prior,
            {},
            {},
            adjustments[0].amplitude_inflation};
  const RealVector energies = compute_mode_energies(shared, grid);
  const std::vector<Index> order = order_by(modes.modes(), [&](Index k) { return -energies[k]; });
  reorder_modes(shared, order);
  set_temporal_basis(shared, problem);
  if (const auto cycle = std::ranges::find_if(shared.modes.kinds, has_free_frequency);
      cycle != shared.modes.kinds.end()) {
    for (const EnsembleMember<S>& member : shared.ensemble)
      shared.noise_cycle_rate += member.rates[cycle - shared.modes.kinds.begin()].imag() /
                                 static_cast<double>(shared.ensemble.size());
  }
  const RowPass<S>& pass = result.rows =
      run_exponential_row_pass(comm, series, problem, shared, adjustments[0].noise_correlation,
                               progress, options.row_memory);
  result.draws = extract_draws(posterior, samples, order, grid.span);

  for (Index k = 0; k < modes.modes(); ++k) {
    ModeSummary& mode =
        summary.modes.emplace_back(summarize_mode(result.draws, k, Inference::mcmc));
    mode.kind = shared.modes.kinds[k];
    mode.widening = adjustments[0].by_mode[order[k]];
    mode.amplitude = estimate_amplitude(shared, pass, grid, k, mode.widening);
    mode.variance_share = energies[order[k]] / energies.sum();
  }
  summary.seconds.modes = stopwatch.lap();
  return result;
}

#define BAYESDYN_INSTANTIATE(S)                                                          \
  template ModelFit<S> fit_exponential_model(const Comm&, const Series<S>&, Problem<S>&, \
                                             PosteriorOptima<S>, const FitOptions&);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
