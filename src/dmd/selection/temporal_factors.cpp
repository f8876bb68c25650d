#include "dmd/selection/temporal_factors.hpp"

#include "bayesdyn/linalg/dense.hpp"
#include "core/tuning.hpp"
#include "dmd/likelihood/count_sketch.hpp"
#include "linalg/products.hpp"
#include "time_series/lag_regression.hpp"
#include "time_series/observed_regression.hpp"

namespace bayesdyn {
namespace {

Index limit_coupled_count(Index max_count, Index snapshot_count) {
  return std::min(max_count, snapshot_count / tuning.snapshots_per_regressor);
}

// Eigenvectors have arbitrary phases, which would make random draws depend on the rank count.
template <class S>
void normalize_phases(Matrix<S>& columns) {
  for (Index j = 0; j < columns.cols(); ++j) {
    S reference = 0;
    std::optional<S> first;
    for (Index t = 0; t < columns.rows(); ++t) {
      if (is_gap(columns(t, j))) continue;
      if (!first) first = columns(t, j);
      reference += (columns(t, j) - *first) / (1.0 + t);
    }
    if (reference != 0.0) columns.col(j) *= std::abs(reference) / reference;
  }
}

template <class S>
Matrix<S> centre_columns(Matrix<S> columns) {
  for (Index j = 0; j < columns.cols(); ++j) columns.col(j).array() -= columns.col(j).mean();
  return columns;
}

// The principal components of the fluctuations, which do not depend on the rows' offsets.
template <class S>
Matrix<S> rotate_to_principal_axes(const Matrix<S>& columns) {
  if (columns.cols() == 0) return columns;
  return multiply(columns, hermitian_eigen(compute_gram(centre_columns(columns))).vectors);
}

// The number of leading `energies` that exceed the Marchenko–Pastur edge of the remaining ones by
// their mean. That margin covers the misfit of the prewhitening filter.
Index count_strong_components(const RealVector& energies, double total_energy, double rows,
                              double times, Index max_count) {
  Index count = 0;
  for (Index k = 1; k <= std::min(max_count, energies.size()) && k < std::min(rows, times); ++k) {
    total_energy -= energies[k - 1];
    const double variance =
        std::max(total_energy, 1e-14 * energies[0]) / ((rows - k) * (times - k));
    const double edge = std::pow(std::sqrt(rows) + std::sqrt(times), 2);
    if (energies[k - 1] > variance * (edge + std::max(rows, times))) count = k;
  }
  return count;
}

// The root of the running mean of `powers`, each a sum over `series_count` series, relative to
// their mean. The window holds about as many values as a window of lags.
RealVector compute_running_level(const RealVector& powers, double series_count) {
  const auto half_width =
      static_cast<Index>(static_cast<double>(tuning.max_window_size) / (2 * series_count));
  const double mean = powers.mean() + 1e-270;
  RealVector levels(powers.size());
  for (Index t = 0; t < powers.size(); ++t) {
    const Index first = std::max<Index>(t - half_width, 0);
    const Index end = std::min(t + half_width + 1, powers.size());
    levels[t] = std::sqrt(powers.segment(first, end - first).mean() / mean + 1e-3);
  }
  return levels;
}

}  // namespace

template <class S>
bool can_couple_all_rows(const Reduced<S>& data) {
  // A covariance between two rows is measured where both are observed.
  const double paired_count = std::pow(data.entries() / static_cast<double>(data.series), 2) /
                              static_cast<double>(data.times());
  return data.series <=
         limit_coupled_count(tuning.max_coupled_factors,
                             data.series == 1 ? data.times() : std::lround(paired_count));
}

template <class S>
TemporalFactors<S> extract_temporal_factors(const Reduced<S>& data, const ImputedData<S>& imputed,
                                            bool may_use_rows) {
  TemporalFactors<S> factors{
      {}, 0, may_use_rows && can_couple_all_rows(data), static_cast<double>(data.series)};
  if (factors.spans_all_rows) {
    Matrix<S> incomplete(data.times(), 0);
    data.for_each_gappy_batch([&](const GappyBatch<S>& batch) {
      incomplete.conservativeResize(Eigen::NoChange, incomplete.cols() + batch.values.cols());
      incomplete.rightCols(batch.values.cols()) = batch.values;
    });
    incomplete = data.holders.gather_columns(incomplete);
    factors.values.resize(data.times(), data.complete.factor.cols() + incomplete.cols());
    factors.values.leftCols(data.complete.factor.cols()) =
        rotate_to_principal_axes(data.complete.factor);
    factors.values.rightCols(incomplete.cols()) = incomplete;
    factors.coupled_count = factors.values.cols();
  } else {
    const Spectrum<S>& spectrum = imputed.spectrum;
    factors.values =
        is_worth_sketching(spectrum) ? CountSketch<S>(spectrum).sketch() : spectrum.factor;
    factors.values.array().colwise() /= imputed.weights.array();
  }
  normalize_phases(factors.values);
  if (data.has_gaps()) factors.observed_row_count = data.observed.mean();
  factors.variance_floor = data.variance_floor() * factors.series_count / factors.values.cols();
  return factors;
}

template <class S>
TemporalFactors<S> couple_strong_factors(TemporalFactors<S> factors, const Lattice& lattice,
                                         Index max_count) {
  // The observed rows of a snapshot must determine its imputed factors twice over.
  max_count =
      limit_coupled_count(std::lround(std::min<double>(max_count, factors.observed_row_count / 2)),
                          factors.values.rows());
  if (factors.spans_all_rows) return factors;
  const Index column_count = factors.values.cols();
  const Index width = std::min(column_count, 3 * tuning.max_observed_states);
  const Matrix<S> centred =
      replace_missing_by_zero(lattice.map_to_nodes(centre_columns(factors.values)));

  // The filter is fitted to what the last iteration's patterns leave, at first to everything.
  Matrix<S> rotation = Matrix<S>::Identity(width, width);
  Index count = 0;
  Index order = lattice.limit_order(1);
  for (int iteration = 0; iteration < 4; ++iteration) {
    const std::vector<Span> responses = lattice.get_response_spans(order);
    const auto response_count = static_cast<double>(count_indices(responses));
    Matrix<S> weak(centred.rows(), column_count - count);
    weak.leftCols(width - count) =
        multiply(centred.leftCols(width), rotation.rightCols(width - count));
    weak.rightCols(column_count - width) = centred.rightCols(column_count - width);
    const LagMoments<S> moments{.gram = compute_lag_gram(weak, responses, order, Coupling::pooled),
                                .responses = response_count,
                                .replicates = factors.series_count};
    const WhiteningFilter<S> filter(moments, select_lag_model(moments));
    Matrix<S> whitened = filter.apply(centred, responses);
    whitened.array().colwise() /=
        compute_running_level(filter.apply(weak, responses).rowwise().squaredNorm(),
                              factors.series_count)
            .array();
    whitened /= whitened.cwiseAbs().maxCoeff() + 1e-270;
    HermitianEigen<S> patterns = hermitian_eigen(compute_gram(whitened.leftCols(width)));
    const Index previous_count =
        std::exchange(count, count_strong_components(patterns.values, whitened.squaredNorm(),
                                                     factors.series_count, response_count,
                                                     std::min(max_count, width - 1)));
    rotation = std::move(patterns.vectors);
    if (iteration > 0 && count == previous_count) break;
    order = std::min<Index>(get_max_lag_order(lattice, 1, Coupling::pooled), 2);
  }

  // Within the coupled columns, and within the others, variance sets the order again.
  const Matrix<S> rotated = multiply(factors.values.leftCols(width), rotation);
  for (const Span& group : {Span{0, count}, Span{count, width - count}}) {
    Matrix<S> columns = rotate_to_principal_axes<S>(rotated.middleCols(group.first, group.count));
    normalize_phases(columns);
    factors.values.middleCols(group.first, group.count) = columns;
  }
  factors.coupled_count = count;
  return factors;
}

#define BAYESDYN_INSTANTIATE(S)                                                                  \
  template bool can_couple_all_rows(const Reduced<S>&);                                          \
  template TemporalFactors<S> extract_temporal_factors(const Reduced<S>&, const ImputedData<S>&, \
                                                       bool);                                    \
  template TemporalFactors<S> couple_strong_factors(TemporalFactors<S>, const Lattice&, Index);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
