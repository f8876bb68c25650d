#include "dmd/forced/row_estimator.hpp"

#include "bayesdyn/linalg/hermitian_batch.hpp"
#include "dmd/forced/joined.hpp"
#include "linalg/products.hpp"

namespace bayesdyn::forced {
namespace {

// The packed B for which dot(B, packed E u uᴴ) is E[uᵀ · form · conj(u)].
template <class S>
RealVector pack_dual_form(const ComplexMatrix& form) {
  return packed_dual<S>(pack<S>(cast_to_scalar<S>(form.conjugate())), form.rows()).transpose();
}

}  // namespace

template <class S>
RowEstimator<S>::RowEstimator(const ForcedPosterior<S>& model, Factors<S> fitted, Index times,
                              Index trajectory_count)
    : snapshot_indices_(model.snapshot_indices),
      segment_starts_(model.segment_starts),
      first_state_(model.get_exogenous_count()),
      times_(times),
      trajectory_count_(trajectory_count),
      variance_(model.variance),
      variance_inflation_(model.variance_inflation),
      fitted_(std::move(fitted)),
      loadings_(model, fitted_),
      adjoint_means_(fitted_.means.adjoint()),
      factor_gram_(compute_gram(fitted_.means)) {
  prior_precision_ =
      packed_dual<S>(pack(invert_covariance(model.loading_covariance)), fitted_.size()).transpose();
}

template <class S>
typename RowEstimator<S>::Rows RowEstimator<S>::estimate_rows(const Matrix<S>& coefficients,
                                                              const Mask& mask) const {
  const Index count = coefficients.cols();
  RealMatrix ones(mask.is_complete() ? 0 : segment_starts_.size(), count);
  for (Index e = 0; e < ones.rows(); ++e) {
    const auto [trajectory, time] = std::div(snapshot_indices_[segment_starts_[e]], times_);
    for (Index d = 0; d < count; ++d)
      ones(e, d) = mask.at(time, d * trajectory_count_ + trajectory) ? 1 : 0;
  }
  Mask segment_mask = mask.is_complete() ? Mask(count) : Mask(std::move(ones));
  RowLoadings<S> loadings = loadings_(coefficients, segment_mask);
  RealVector spent =
      static_cast<double>(fitted_.size()) -
      loadings.repeat_for_rows(multiply(loadings.covariances, prior_precision_)).array();
  return {std::move(segment_mask), std::move(loadings), std::move(spent)};
}

template <class S>
Matrix<S> RowEstimator<S>::correct_fills(const FillRefinement<S>& refinement,
                                         const MatrixView<S>& values, const Mask& mask,
                                         const Indices& variable_indices,
                                         const Matrix<S>& fitted) const {
  const auto get_time = [&](Index t) { return snapshot_indices_[t] % times_; };
  const auto get_series = [&](Index t, Index d) {
    return d * trajectory_count_ + snapshot_indices_[t] / times_;
  };
  const GapMask is_hidden = GapMask::NullaryExpr(
      fitted.rows(), fitted.cols(),
      [&](Index t, Index d) { return !mask.at(get_time(t), get_series(t, d)); });
  // A row that was never observed has nothing to fill.
  const GapMask is_filled = is_hidden && !is_hidden.colwise().all().replicate(fitted.rows(), 1);
  const Matrix<S> by_row = refinement.compute_corrections(
      {is_hidden.select(fitted, join_trajectories(values, trajectory_count_, snapshot_indices_)),
       is_filled, variable_indices});
  Matrix<S> by_series = Matrix<S>::Constant(times_, values.cols(), gap);
  for (Index d = 0; d < by_row.cols(); ++d) {
    for (Index t = 0; t < by_row.rows(); ++t)
      by_series(get_time(t), get_series(t, d)) = by_row(t, d);
  }
  return by_series;
}

template <class S>
RealVector RowEstimator<S>::compute_residual_energies(const MatrixView<S>& joined, const Mask& mask,
                                                      const Matrix<S>& coefficients,
                                                      const Matrix<S>& loadings) const {
  if (mask.is_complete() && trajectory_count_ == 1) {
    const Matrix<S> misfit = 2 * coefficients - multiply(factor_gram_, loadings);
    if (auto energies = subtract_energies<S>(
            joined, loadings.conjugate().cwiseProduct(misfit).colwise().sum().real()))
      return std::move(*energies);
  }
  RealMatrix squares = (joined - multiply(fitted_.means, loadings)).cwiseAbs2();
  if (trajectory_count_ == 1) {
    mask.zero_gaps(squares);
    return squares.colwise().sum();
  }
  RealVector energies = RealVector::Zero(joined.cols() * trajectory_count_);
  for (Index d = 0; d < joined.cols(); ++d) {
    for (Index t = 0, trajectory = 0; t < snapshot_indices_.size(); ++t) {
      while (snapshot_indices_[t] >= (trajectory + 1) * times_) ++trajectory;
      const Index s = d * trajectory_count_ + trajectory;
      energies[s] += mask.at(snapshot_indices_[t] - trajectory * times_, s) ? squares(t, d) : 0;
    }
  }
  return energies;
}

template <class S>
BlockFit<S> RowEstimator<S>::fit(const MatrixView<S>& values, const Mask& mask,
                                 const Indices& variable_indices, const RowOutputs<S>& outputs,
                                 bool estimates_noise_cycle) const {
  const std::vector<Mode>& modes = outputs.modes;
  const Index size = fitted_.size();
  const Index series = values.cols();
  // One trajectory is its own joined record.
  const Matrix<S> copy = trajectory_count_ > 1
                             ? join_trajectories(values, trajectory_count_, snapshot_indices_)
                             : Matrix<S>();
  const MatrixView<S> joined = trajectory_count_ > 1 ? MatrixView<S>(copy) : values;
  const Matrix<S> coefficients = multiply(adjoint_means_, joined);
  const Rows rows = estimate_rows(coefficients, mask);
  const Matrix<S>& means = rows.loadings.means;
  const Matrix<S> loadings = means.transpose();
  const RealMatrix squares = packed_outer(means);
  const RealMatrix factor_covariances = packed_dual<S>(fitted_.covariances, size);
  const RealVector spent =
      rows.spent +
      (mask.is_complete()
           ? RealVector(multiply_by_adjoint(squares, Mask(1).sum_over_times(factor_covariances)))
           : RealVector(rows.segment_mask.sum_over_times(factor_covariances)
                            .cwiseProduct(squares)
                            .rowwise()
                            .sum())) /
          variance_;

  Index columns = 0;
  for (const Mode& mode : modes) columns += get_column_count(mode.kind);
  Matrix<S> maps(size, columns);
  RealMatrix forms(squares.cols(), columns);
  RealMatrix leaks(squares.cols(), columns);
  for (Index column = 0; const Mode& mode : modes) {
    for (Index part = 0; part < get_column_count(mode.kind); ++part, ++column) {
      maps.col(column) = cast_to_scalar<S>(mode.weights * (part == 0 ? 1 : Complex(0, 1)));
      const ComplexVector map = maps.col(column).template cast<Complex>();
      forms.col(column) = pack_dual_form<S>(map * map.adjoint());
      leaks.col(column) =
          pack_dual_form<S>(mode.amplitude_error_covariance) / get_column_count(mode.kind);
    }
  }
  std::vector<Index> row_indices(series);
  for (Index s = 0; s < series; ++s) row_indices[s] = s / trajectory_count_;
  const auto by_series = [&]<class T>(const Matrix<T>& by_row) -> Matrix<T> {
    return by_row(row_indices, Eigen::indexing::all).transpose();
  };
  BlockFit<S> fit{
      coefficients(Eigen::indexing::all, row_indices),
      {by_series(Matrix<S>(means * maps)), by_series(RealMatrix((squares * leaks).cwiseMax(0))),
       by_series(
           rows.loadings.repeat_for_rows(multiply(rows.loadings.covariances, forms).cwiseMax(0))),
       1 - rows.spent(row_indices).array() / static_cast<double>(size)},
      RealVector::Zero(series),
      mask.lengths(times_)};
  if (outputs.level_slope != 0) fit.slopes = outputs.level_slope * means.col(first_state_).real();
  if (outputs.refinement)
    fit.fill_corrections = correct_fills(*outputs.refinement, values, mask, variable_indices,
                                         multiply(fitted_.means, loadings));
  if (estimates_noise_cycle && outputs.noise_cycle.is_present()) {
    // The states are as uncertain as the noise in a forecast, but a trend follows no cycle.
    const Index count = first_state_ + (outputs.level_slope != 0 ? 1 : 0);
    RealMatrix anomalies =
        (joined - multiply(fitted_.means.leftCols(count), loadings.topRows(count))).cwiseAbs2();
    mask.zero_gaps(anomalies);
    fit.noise_harmonics = outputs.noise_cycle.estimate_harmonics(std::move(anomalies), mask);
  }
  fit.energies = compute_residual_energies(joined, mask, coefficients, loadings);
  for (Index d = 0; d < joined.cols(); ++d) {
    auto degrees_of_freedom =
        fit.degrees_of_freedom.segment(d * trajectory_count_, trajectory_count_);
    degrees_of_freedom *= std::max(1 - spent[d] / std::max(degrees_of_freedom.sum(), 1.0), 0.0);
  }
  return fit;
}

template <class S>
Moments<S> RowEstimator<S>::predict(const Matrix<S>& coefficients, const Mask& mask,
                                    const Factors<S>& at) const {
  const Index size = fitted_.size();
  const Rows rows = estimate_rows(coefficients, mask);
  const RealMatrix unsure = variance_inflation_ * packed_dual<S>(rows.loadings.covariances, size);
  const RealMatrix squares = packed_dual<S>(packed_outer(rows.loadings.means), size);
  Moments<S> moments{at.means * rows.loadings.means.transpose(),
                     (at.covariances * squares.transpose()).cwiseMax(0),
                     {},
                     1 - rows.spent.array() / static_cast<double>(size)};
  if (mask.is_complete()) {
    moments.within_member_variance = RealVector(at.squares * unsure.row(0).transpose())
                                         .cwiseMax(0)
                                         .replicate(1, coefficients.cols());
  } else {
    moments.within_member_variance = (at.squares * unsure.transpose()).cwiseMax(0);
  }
  return moments;
}

#define BAYESDYN_INSTANTIATE(S) template class RowEstimator<S>;
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn::forced
