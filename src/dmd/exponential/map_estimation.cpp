#include "dmd/exponential/map_estimation.hpp"

#include <algorithm>

#include "bayesdyn/core/checkpoint.hpp"
#include "data/subsample.hpp"
#include "vmf/variational.hpp"

namespace bayesdyn {
namespace {

constexpr int max_imputation_rounds = 6;
constexpr Index sampled_series = 6000;

bool is_same_optimum(const Dynamics& found, const Dynamics& known) {
  const auto matched = found.match_labels(known);
  if (!matched) return false;
  const Eigen::ArrayXd widths = 1 + known.rates.real().array().abs() / 2;
  return ((matched->rates - known.rates).array().abs() < widths).all();
}

}  // namespace

template <class S>
ImputedData<S> impute_with_vmf(const Reduced<S>& data, const FitOptions& options,
                               const Progress& progress) {
  // VMF only has to impute well enough for the strong modes to be found, which then take over.
  const Index rank = std::max(options.rank.value_or(0),
                              options.rank && options.forcing == Forcing::none
                                  ? 0
                                  : std::min(options.max_rank, tuning.max_coupled_factors)) +
                     1;
  VmfOptions vmf_options{.max_rank = rank, .max_iterations = 30, .tolerance = 2e-3};
  // The line search imputes few rows by itself, and a step costs O(rank³) at each snapshot.
  if (!options.rank && can_couple_all_rows(data)) {
    const double step_cost =
        static_cast<double>(data.times()) * std::pow(std::min(rank, data.series), 3);
    vmf_options.max_iterations =
        std::clamp<Index>(std::lround(5 * tuning.max_operations / step_cost), 2, 30);
  }
  // A sample of very many rows determines the temporal factors, unless all rows then show more.
  const Index stride = data.gappy_columns / sampled_series;
  const auto sample =
      stride > 2 && data.streamed.source == nullptr ? subsample_series(data, stride) : std::nullopt;
  if (sample) {
    const VmfState<S> state = solve_vmf(*sample, vmf_options, progress.with_store(nullptr)).state;
    ImputedData<S> imputed = impute_data(data, state.temporal, state.spatial_posterior());
    if (analytic_state(imputed, rank).first.rank() <= state.rank()) return imputed;
  }
  return solve_vmf(data, vmf_options, progress).imputed;
}

template <class S>
void prune_optima(std::vector<LocalOptimum<S>>& optima, const RatePrior& prior) {
  std::stable_sort(optima.begin(), optima.end(),
                   [&](const LocalOptimum<S>& a, const LocalOptimum<S>& b) {
                     return a.compute_log_posterior(prior) > b.compute_log_posterior(prior);
                   });
  std::vector<LocalOptimum<S>> kept;
  for (const LocalOptimum<S>& optimum : optima) {
    const Index rates = optimum.rates();
    const bool repeats = std::any_of(kept.begin(), kept.end(), [&](const LocalOptimum<S>& higher) {
      const RealVector step =
          optimum.dynamics.match_labels(higher.dynamics)->parameters() - higher.centre.head(rates);
      return step.dot(higher.at.curvature.topLeftCorner(rates, rates) * step) < 4;
    });
    if (!repeats && optimum.compute_log_posterior(prior) >=
                        optima[0].compute_log_posterior(prior) - negligible_log_mass) {
      kept.push_back(optimum);
    }
  }
  optima = std::move(kept);
}

template <class S>
PosteriorOptima<S> find_posterior_optima(const Problem<S>& problem,
                                         std::shared_ptr<const ImputedData<S>> imputed,
                                         OrderSelection selection, bool repeats_selection,
                                         FitOptions options, Index trajectory_count) {
  const RatePrior& prior = problem.rate_prior;
  options.forcing = Forcing::none;
  PosteriorOptima<S> result{{}, {}, std::move(imputed)};
  const auto make_profile = [&] {
    ProfileLikelihood<S> profile(problem.grid, *result.imputed);
    if (options.amplitude_variance) profile.fix_amplitude_variance(*options.amplitude_variance);
    return profile;
  };
  const auto impute = [&] {
    result.imputed =
        std::make_shared<const ImputedData<S>>(impute_from_optimum(problem, result.optima[0]));
  };
  const Checkpoint checkpoint(problem.progress, "search", result.optima, result.rank_choice);
  if (checkpoint.restored()) {
    for (LocalOptimum<S>& optimum : result.optima)
      rebuild_likelihood(problem, make_profile(), optimum);
    if (problem.data.has_gaps()) impute();
    return result;
  }

  for (int round = 0; round < max_imputation_rounds; ++round) {
    bool is_same_size = false;
    if (round > 0) {
      const Dynamics& previous = result.optima[0].dynamics;
      selection = select_model_order(
          make_search_data(problem.data, *result.imputed, problem.grid, trajectory_count),
          *result.imputed, options, trajectory_count, previous);
      const Dynamics& selected = selection.optima[0];
      is_same_size = selected.modes.rank() == previous.modes.rank() &&
                     selected.modes.offset == previous.modes.offset;
      if (is_same_size) result.rank_choice = selection.lines.rank_choice;
      if (is_same_size && is_same_optimum(selected, previous)) break;
    }
    const ProfileLikelihood<S> profile = make_profile();
    std::vector<LocalOptimum<S>> optima;
    optima.reserve(selection.optima.size());
    for (const Dynamics& start : selection.optima)
      optima.push_back(find_optimum_with_centred_prior(problem, profile, start));
    prune_optima(optima, prior);
    if (is_same_size &&
        optima[0].compute_log_posterior(prior) <= result.optima[0].compute_log_posterior(prior))
      break;
    result.optima = std::move(optima);
    result.rank_choice = selection.lines.rank_choice;
    if (!problem.data.has_gaps()) break;
    impute();
    if (!repeats_selection) break;
  }
  checkpoint.offer();
  return result;
}

#define BAYESDYN_INSTANTIATE(S)                                                                   \
  template ImputedData<S> impute_with_vmf(const Reduced<S>&, const FitOptions&, const Progress&); \
  template void prune_optima(std::vector<LocalOptimum<S>>&, const RatePrior&);                    \
  template PosteriorOptima<S> find_posterior_optima(const Problem<S>&,                            \
                                                    std::shared_ptr<const ImputedData<S>>,        \
                                                    OrderSelection, bool, FitOptions, Index);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
