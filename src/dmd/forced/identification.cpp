#include "dmd/forced/identification.hpp"

#include "bayesdyn/linalg/dense.hpp"
#include "core/tuning.hpp"
#include "linalg/products.hpp"
#include "time_series/imputation.hpp"
#include "time_series/observed_regression.hpp"
#include "vmf/analytic.hpp"

namespace bayesdyn::forced {
namespace {

template <class S>
Matrix<S> append_columns(const Matrix<S>& left, const Matrix<S>& right) {
  Matrix<S> joined(left.rows(), left.cols() + right.cols());
  joined.leftCols(left.cols()) = left;
  joined.rightCols(right.cols()) = right;
  return joined;
}

Lattice make_lattice(const StateTimeGrid& state_grid) {
  std::vector<Index> starts;
  for_each_trajectory(state_grid.snapshots, [&](Index /*trajectory*/, Index first,
                                                Index /*count*/) { starts.push_back(first); });
  return {state_grid.snapshots.times, starts, state_grid.grid.step};
}

// The leading principal component of what the exogenous factors leave, in real parts. They are
// fitted beside a slope, so that the trend does not leak into them.
template <class S>
RealMatrix extract_trend_series(const TemporalFactors<S>& factors, const Matrix<S>& exogenous,
                                const RealVector& times) {
  Matrix<S> residual =
      factors.values.leftCols(std::min(factors.values.cols(), 3 * tuning.max_observed_states));
  const Matrix<S> ramp = (times.array() - 0.5).matrix().template cast<S>();
  add_product(
      residual, ramp,
      Matrix<S>(subtract_regression(append_columns(exogenous, ramp), residual).bottomRows(1)));
  Vector<S> pattern =
      hermitian_eigen(compute_gram(replace_missing_by_zero(residual))).vectors.col(0);
  const S largest = std::ranges::max(pattern, {}, [](S entry) { return std::abs(entry); });
  pattern *= std::abs(largest) / largest;
  Vector<S> series(residual.rows());
  for (Index t = 0; t < residual.rows(); ++t) {
    S sum = 0;
    double weight = 0;
    for (Index j = 0; j < residual.cols(); ++j) {
      if (is_gap(residual(t, j))) continue;
      sum += residual(t, j) * pattern[j];
      weight += std::norm(pattern[j]);
    }
    series[t] = weight > 1e-3 ? sum / weight : S{gap};
  }
  return split_parts(series);
}

// The pooled factors that stand above white noise or are serially correlated.
template <class S>
Index count_scalar_factors(const TemporalFactors<S>& factors, const Lattice& lattice, Index dof,
                           Index max_count) {
  const Index first = factors.coupled_count;
  const Index column_count = factors.values.cols() - first;
  const Index rows = std::llround(factors.series_count) - first;
  max_count = std::min({max_count, column_count - 1, dof - 2});
  if (max_count <= 0) return 0;
  const RealVector energies = factors.values.rightCols(column_count).colwise().squaredNorm();
  Index count =
      analytic_vmf(energies, rows, dof, max_count, factors.variance_floor).strengths.size();
  const Index order = lattice.limit_order(1);
  const std::vector<Span> responses = lattice.get_response_spans(order);
  while (count < max_count) {
    // Each factor is tested with all weaker ones, since it was chosen for its variance.
    const Matrix<S> rest =
        replace_missing_by_zero(lattice.map_to_nodes<S>(factors.values.middleCols(
            first + count, std::min(column_count - count, tuning.max_observed_states))));
    const LagMoments<S> moments{.gram = compute_lag_gram(rest, responses, order, Coupling::pooled),
                                .responses = static_cast<double>(count_indices(responses))};
    if (energies[count] < 10 * moments.responses * factors.variance_floor ||
        !has_serial_correlation(moments))
      break;
    ++count;
  }
  return count;
}

}  // namespace

template <class S>
IdentifiedStates<S> identify_states(TemporalFactors<S> factors, const Matrix<S>& exogenous,
                                    const StateTimeGrid& state_grid, const FitOptions& options,
                                    bool has_states, const Comm& ranks) {
  const RealVector& times = state_grid.snapshots.times;
  const Index snapshot_count = times.size();
  Lattice lattice = make_lattice(state_grid);
  lattice.ranks = &ranks;
  const Index max_observed =
      has_states ? std::min(options.max_rank, tuning.max_observed_states) : 0;
  if (max_observed < factors.coupled_count)
    factors = {replace_missing_by_zero(factors.values),
               0,
               false,
               factors.series_count,
               factors.variance_floor,
               factors.observed_row_count};
  std::vector<StateBlock<S>> blocks;

  Matrix<S> design = exogenous;
  if (has_states && options.offset != Offset::off &&
      state_grid.snapshots.trajectories.back() == 0) {
    if (const auto trend = fit_trend(times, extract_trend_series(factors, exogenous, times))) {
      blocks.push_back(make_trend_block<S>(*trend, state_grid.grid.step));
      design = append_columns(design, blocks[0].observed);
    }
  }
  const Matrix<S> coefficients =
      subtract_regression_with_imputation(design, factors.values, lattice);
  factors = couple_strong_factors(std::move(factors), lattice, max_observed);
  const Index coupled_count = factors.coupled_count;
  const Index dof = std::max<Index>(snapshot_count - design.cols() - coupled_count, 1);
  const Index scalar_count =
      count_scalar_factors(factors, lattice, dof, max_observed - coupled_count);

  double variance = infinity;
  if (!factors.spans_all_rows) {
    const Index modelled_count = coupled_count + scalar_count;
    variance = factors.values.rightCols(factors.values.cols() - modelled_count).squaredNorm() /
               ((factors.series_count - static_cast<double>(modelled_count)) *
                static_cast<double>(std::max<Index>(dof - scalar_count, 1)));
  }
  std::optional<SubspaceFit<S>> coupled;
  if (coupled_count > 0) {
    // If the lines fall short of a given rank, a common decay would hide eigenvalues of it.
    coupled.emplace(lattice.map_to_nodes<S>(factors.values.leftCols(coupled_count)), lattice,
                    factors.variance_floor,
                    coupled_count > 1 && (!options.rank || *options.rank < exogenous.cols()));
    auto [block, separated_variance] =
        make_coupled_block(*coupled, lattice, variance, options.stable);
    blocks.push_back(std::move(block));
    if (factors.spans_all_rows) variance = separated_variance;
  }
  for (Index k = 0; k < scalar_count; ++k) {
    blocks.push_back(
        make_scalar_block<S>(factors.values.col(coupled_count + k), lattice, variance));
  }

  const RealVector energies =
      replace_missing_by_zero(factors.values).colwise().squaredNorm().transpose() /
      static_cast<double>(snapshot_count);
  // The Kalman filter resolves ten digits of the states' variance.
  variance +=
      (1e-10 * energies.sum() + factors.variance_floor * static_cast<double>(energies.size())) /
      factors.series_count;
  RealVector loading_variances(design.cols() + coupled_count + scalar_count);
  loading_variances.head(design.cols()) = coefficients.rowwise().squaredNorm();
  loading_variances.tail(coupled_count + scalar_count) =
      energies.head(coupled_count + scalar_count);
  loading_variances = loading_variances.array() / factors.series_count +
                      variance / static_cast<double>(snapshot_count);
  const bool is_short =
      scalar_count > 0 && (coupled_count + 1) * tuning.snapshots_per_regressor > snapshot_count;
  return {std::move(lattice),
          std::move(coupled),
          {blocks, snapshot_count},
          variance,
          factors.spans_all_rows,
          std::move(loading_variances),
          is_short};
}

#define BAYESDYN_INSTANTIATE(S)                                                               \
  template IdentifiedStates<S> identify_states(TemporalFactors<S>, const Matrix<S>&,          \
                                               const StateTimeGrid&, const FitOptions&, bool, \
                                               const Comm&);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn::forced
