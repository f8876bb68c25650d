#include "dmd/results/assembly.hpp"

#include <ranges>

#include "bayesdyn/parallel/gather_values.hpp"
#include "bayesdyn/sampling/diagnostics.hpp"
#include "dmd/results/notes.hpp"
#include "dmd/selection/fixed_rank.hpp"

namespace bayesdyn {

template <class S>
Fit<S> assemble_result(ModelFit<S> fit, const Snapshots<S>& data, const Reduced<S>& reduced,
                       const FitOptions& options) {
  FitSummary& summary = fit.summary;
  const ModeSet& modes = fit.shared.modes;
  fit.shared.timeline = data.timeline;
  summary.rank = modes.rank();
  summary.offset = modes.offset;
  summary.noise = summarise(fit.draws.noise);
  summary.rmse = fit.rows.rmse;
  const double total = modes.offset ? reduced.centred_energy : reduced.energy;
  summary.explained_variance =
      total > 1e-28 * reduced.energy ? std::max(1 - fit.rows.residual_energy / total, 0.0) : 1;
  if (!summary.modes.empty())
    summary.widening = std::ranges::max(summary.modes, {}, &ModeSummary::widening).widening;
  summary.variables = std::move(fit.rows.variables);
  summary.rows = data.range.total;
  summary.observed_rows = fit.rows.observed_rows;
  summary.observed_entries = std::llround(reduced.entries());
  if (summary.trend) {
    for (double& time : summary.trend->level_shifts) time += data.timeline.times[0];
  }
  const Index identifiable_rank =
      compute_identifiable_rank(reduced.times(), reduced.series, options.offset != Offset::off);
  summary.notes.append_range(make_notes(
      summary, options, {identifiable_rank, fit.is_truncated, fit.shared.elapsed.maxCoeff()}));
  return {std::move(summary),       std::move(fit.draws),        std::move(fit.shared),
          std::move(fit.rows.rows), std::move(fit.rows.spatial), std::move(fit.rows.slabs)};
}

template <class S>
void add_outliers(const Comm& comm, const Snapshots<S>& data, const ScreenedRows<S>& rows,
                  Fit<S>& fit) {
  constexpr Index max_listed = 100;
  RealVector counts = RealVector::Zero(data.get_variable_count());
  Index gap_count = 0;
  fit.outliers.reserve(rows.get_outliers().size());
  for (const auto& [row, outlier] : rows.get_outliers()) {
    fit.outliers.push_back({data.range.first + row, outlier.snapshot});
    ++counts[data.get_variable_index(data.range.first + row)];
    gap_count += is_gap(outlier.prediction) ? 1 : 0;
  }
  FitSummary& summary = fit.summary;
  comm.sum_in_place(counts);
  for (Index v = 0; v < counts.size(); ++v)
    summary.variables[v].outlier_count = std::llround(counts[v]);
  summary.outlier_count = std::llround(counts.sum());
  summary.observed_entries += comm.sum(gap_count);
  const Index room = std::max<Index>(max_listed - comm.sum_before(std::ssize(fit.outliers)), 0);
  auto listed = fit.outliers | std::views::take(room) | std::ranges::to<std::vector>();
  summary.first_outliers = gather_values(comm, listed);
}

template <class S>
void add_transform(Transform transform, const RealVector& censoring_limits, Fit<S>& fit) {
  fit.shared.transform = transform;
  const auto get_limits = [censoring_limits, trajectory_count = fit.shared.timeline.trajectories()](
                              Index first, Index count) {
    return RealVector(censoring_limits.segment(first, count)
                          .transpose()
                          .replicate(trajectory_count, 1)
                          .reshaped());
  };
  if (!fit.slabs) {
    fit.rows.censoring_limits = get_limits(0, censoring_limits.size());
    return;
  }
  fit.slabs->compute = [get_limits, compute = fit.slabs->compute](
                           Index first, Index count, RowPosterior<S>& rows, SpatialModes& spatial) {
    compute(first, count, rows, spatial);
    rows.censoring_limits = get_limits(first, count);
  };
}

#define BAYESDYN_INSTANTIATE(S)                                                                  \
  template Fit<S> assemble_result(ModelFit<S>, const Snapshots<S>&, const Reduced<S>&,           \
                                  const FitOptions&);                                            \
  template void add_outliers(const Comm&, const Snapshots<S>&, const ScreenedRows<S>&, Fit<S>&); \
  template void add_transform(Transform, const RealVector&, Fit<S>&);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
