#include "bayesdyn/dmd/fit.hpp"

#include "bayesdyn/core/checkpoint.hpp"
#include "dmd/exponential/exponential_fit.hpp"
#include "dmd/forced/fit.hpp"
#include "dmd/modes/basis.hpp"
#include "dmd/results/assembly.hpp"
#include "dmd/results/unexplained_peaks.hpp"
#include "dmd/selection/fixed_rank.hpp"
#include "dmd/selection/line_pruning.hpp"
#include "screening/transformed_rows.hpp"

namespace bayesdyn {
namespace {

RowScaling get_row_scaling(const FitOptions& options) {
  if (!options.scale) return RowScaling::none;
  return options.offset == Offset::off ? RowScaling::unit_power : RowScaling::unit_variance;
}

Forcing resolve_forcing(const FitOptions& options) {
  const bool possible = options.prior == Prior::centred && !options.amplitude_variance;
  if (possible || options.forcing == Forcing::none) return options.forcing;
  if (options.forcing == Forcing::automatic) return Forcing::none;
  throw InputError("forces need the centred prior, with a learned covariance");
}

FitOptions resolve_options(FitOptions options) {
  options.validate();
  // Taking out the rows' sample means leaves a small offset, even where there was none.
  if (get_row_scaling(options) == RowScaling::unit_variance) options.offset = Offset::on;
  options.forcing = resolve_forcing(options);
  const bool is_gaussian_model = options.prior == Prior::vmf || options.amplitude_variance;
  if (is_gaussian_model || options.scale) options.noise = NoiseSharing::shared;
  if (is_gaussian_model) options.outliers = OutlierPolicy::keep;
  return options;
}

// The steady modes are selected. Forces follow if their residual has memory, if they may be one
// drifting oscillation, or if gaps could be filled from its correlation between rows.
template <class S>
ModelFit<S> select_and_fit(const Comm& comm, const Series<S>& series, RowRange range,
                           const Reduced<S>& reduced,
                           const std::shared_ptr<const ImputedData<S>>& imputed,
                           const FitOptions& options, const Progress& progress) {
  Stopwatch stopwatch;
  const Index trajectory_count = series.trajectories();
  const TimeGrid grid(series.elapsed());
  progress("searching", 0);
  SearchData<S> search_data = make_search_data(reduced, *imputed, grid, trajectory_count);
  OrderSelection selection;
  if (const Checkpoint checkpoint(progress, "lines", selection); !checkpoint.restored()) {
    selection = select_model_order(search_data, *imputed, options, trajectory_count);
    checkpoint.offer();
  }
  LineSelection& lines = selection.lines;
  ForcingChoice forcing{.automatic = options.forcing == Forcing::automatic};
  double search_seconds = 0;
  const auto try_forces = [&]() -> std::optional<ModelFit<S>> {
    search_seconds += stopwatch.lap();
    auto outcome = forced::fit_forced_model<S>(
        comm, {series, range, reduced, *imputed, search_data, lines}, options, progress);
    if (const auto* rejected = std::get_if<ForcingChoice>(&outcome)) forcing = *rejected;
    auto* fit = std::get_if<ModelFit<S>>(&outcome);
    return fit != nullptr ? std::optional(std::move(*fit)) : std::nullopt;
  };
  const auto complete = [&](ModelFit<S> fit) {
    fit.summary.rank_choice = lines.rank_choice;
    fit.summary.seconds.search += search_seconds;
    fit.is_truncated = fit.is_truncated || lines.is_truncated;
    return fit;
  };

  const bool allows_forces = options.forcing != Forcing::none;
  const bool may_drift = options.forcing == Forcing::multiplicative ||
                         (forcing.automatic && has_adjacent_lines(lines.model.dynamics));
  if (allows_forces && (lines.needs_forces || may_drift)) {
    if (auto fit = try_forces()) return complete(std::move(*fit));
  }

  const bool approximates_forces = !allows_forces && lines.needs_forces && !options.rank;
  if (approximates_forces)
    selection.optima = {
        forced::approximate_by_lines(comm, search_data, series.elapsed(), lines.model, options)};
  Problem<S> problem{
      reduced, grid, imputed->weights, {grid.max_frequency, options.stable}, progress};
  const bool repeats_selection =
      !approximates_forces && (options.rank || !search_data.factors.spans_all_rows);
  PosteriorOptima<S> optima = find_posterior_optima(problem, imputed, selection, repeats_selection,
                                                    options, trajectory_count);
  const Dynamics dynamics = optima.optima[0].dynamics;
  lines.rank_choice = optima.rank_choice;
  lines.rank_choice.drifting =
      approximates_forces && dynamics.modes.rank() > lines.model.dynamics.modes.rank();
  if (reduced.has_gaps())
    search_data = make_search_data(reduced, *optima.imputed, grid, trajectory_count);
  if (allows_forces && !lines.needs_forces && reduced.has_gaps() && trajectory_count == 1 &&
      has_spatial_correlation(reduced, search_data, dynamics)) {
    lines.model = {dynamics};
    lines.needs_forces = true;
    if (auto fit = try_forces()) return complete(std::move(*fit));
  }

  std::vector<double> unexplained_peaks = find_unexplained_peaks(search_data, dynamics);
  search_seconds += stopwatch.lap();
  ModelFit<S> fit = fit_exponential_model(comm, series, problem, std::move(optima), options);
  fit.summary.forcing = forcing;
  fit.summary.unexplained_peaks = std::move(unexplained_peaks);
  return complete(std::move(fit));
}

template <class S>
Fit<S> fit_rows(const Comm& comm, const Snapshots<S>& data, const FitOptions& options,
                const Progress& progress) {
  Stopwatch stopwatch;
  Series<S> series(comm, data, get_row_scaling(options));
  const Reduced<S> reduced =
      reduce(comm, series, get_resolved_rank(options), progress, options.rebalance);
  if (options.amplitude_variance && (reduced.has_gaps() || options.prior != Prior::centred)) {
    throw InputError("a fixed amplitude variance needs complete data and the centred prior");
  }
  const double read_seconds = stopwatch.lap();
  const auto imputed =
      std::make_shared<const ImputedData<S>>(impute_with_vmf(reduced, options, progress));
  const double vmf_seconds = stopwatch.lap();

  ModelFit<S> model_fit =
      select_and_fit(comm, series, data.range, reduced, imputed, options, progress);
  model_fit.summary.seconds.read = read_seconds;
  model_fit.summary.seconds.vmf = vmf_seconds;
  return assemble_result(std::move(model_fit), data, reduced, options);
}

// The steady modes of a fit to one trajectory, at every snapshot.
template <class S>
Matrix<S> evaluate_fitted_modes(const SharedPosterior<S>& shared) {
  const TimeGrid grid(shared.elapsed);
  const RealVector& times = shared.timeline.times;
  return evaluate_basis_at<S>({{shared.modes.kinds}, shared.ensemble[0].rates * grid.span}, grid,
                              grid.normalize_times(times.array() - times[0]));
}

// Rows are screened before any model is known. If its steady modes show that this gave materially
// wrong weights or missed outliers, the fit is repeated once.
template <class S>
Fit<S> screen_and_fit(const Comm& comm, const Snapshots<S>& data, const FitOptions& options,
                      const Progress& progress) {
  const ScreenOptions screen_options{options.noise == NoiseSharing::per_row,
                                     options.outliers == OutlierPolicy::automatic};
  if (!screen_options.weighs_rows && !screen_options.finds_outliers)
    return fit_rows(comm, data, options, progress);
  const Stopwatch stopwatch;
  std::optional<RowScreen<S>> screen(std::in_place, comm, data, screen_options);
  for (bool is_revised = false;; is_revised = true) {
    const double screening_seconds = stopwatch.seconds();
    const auto rows = std::make_shared<const ScreenedRows<S>>(data, *screen);
    Snapshots<S> screened = data;
    screened.source = rows;
    Fit<S> result = fit_rows(comm, screened, options, progress);
    if (!is_revised && !result.shared.forced && data.timeline.trajectories() == 1) {
      screen = screen->revise_with_basis(evaluate_fitted_modes(result.shared));
      if (screen) continue;
    }
    result.summary.seconds.read += screening_seconds;
    add_outliers(comm, data, *rows, result);
    return result;
  }
}

}  // namespace

void FitOptions::validate() const {
  for (const auto& [name, value] :
       {std::pair("rank", rank.value_or(1)), std::pair("max_rank", max_rank)}) {
    if (value < 1 || value > max_supported_rank)
      throw InputError("the {} must be from 1 to {}, not {}", name, max_supported_rank, value);
  }
  if (chains < 1 || chains > 1024)
    throw InputError("there must be 1 to 1024 chains, not {}", chains);
  if (draws && (*draws < 4 || *draws > 10'000'000 / chains)) {
    throw InputError(
        "the draws must number from 4 in each chain to 10,000,000 in all, not {} in each", *draws);
  }
  if (!(amplitude_variance.value_or(1) > 0))
    throw InputError("the amplitude variance must be above 0");
  if (per_time && prior != Prior::vmf)
    throw InputError("the per-time likelihood needs the vmf prior");
  resolve_forcing(*this);
  if (max_sweeps < 4)
    throw InputError("the limit on sweeps must be at least 4, not {}", max_sweeps);
}

template <class S>
Fit<S> fit(const Comm& comm, const Snapshots<S>& data, const FitOptions& given_options,
           const Progress& given_progress) {
  const FitOptions options = resolve_options(given_options);
  const Progress progress = given_progress.make_monotonic();
  validate_snapshots(comm, data);
  if (options.transform == Transform::none) return screen_and_fit(comm, data, options, progress);
  if constexpr (is_complex<S>) {
    throw InputError("a transform needs real data, but these are complex");
  } else {
    const auto rows = std::make_shared<const TransformedRows>(data, options.transform);
    Snapshots<S> transformed = data;
    transformed.source = rows;
    Fit<S> result = screen_and_fit(comm, transformed, options, progress);
    add_transform(options.transform, rows->get_censoring_limits(), result);
    return result;
  }
}

template Fit<double> fit(const Comm&, const Snapshots<double>&, const FitOptions&, const Progress&);
template Fit<Complex> fit(const Comm&, const Snapshots<Complex>&, const FitOptions&,
                          const Progress&);

}  // namespace bayesdyn
