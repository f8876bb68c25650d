#include "time_series/canonical_variates.hpp"

#include "bayesdyn/linalg/dense.hpp"
#include "bayesdyn/parallel/partition.hpp"
#include "core/tuning.hpp"
#include "linalg/partial_eigen.hpp"
#include "linalg/products.hpp"
#include "time_series/imputation.hpp"
#include "time_series/observed_regression.hpp"

namespace bayesdyn {
namespace {

// The Monte Carlo error of the moments is then an eighth of their variance, at half gaps.
constexpr Index imputation_count = 4;

// The states as functions of the past, and their `predictability`.
template <class S>
std::pair<Matrix<S>, RealVector> find_canonical_variates(const WindowMoments<S>& moments,
                                                         S persistence,
                                                         std::optional<Index> state_count) {
  const Index c = moments.channels;
  const Index size = c * moments.get_lag_count();
  // A window lists the future first, from its end. Each future value loses ρ times the one before.
  const Matrix<S> with_future =
      moments.gram.leftCols(size) - persistence * moments.gram.middleCols(c, size);
  const Matrix<S> future = with_future.topRows(size) -
                           Eigen::numext::conj(persistence) * with_future.middleRows(c, size);
  const Matrix<S> past_whitening =
      lower_inverse(factorize_gram<S>(moments.gram.bottomRightCorner(size, size)));
  const Matrix<S> correlations =
      multiply_by_adjoint(lower_inverse(factorize_gram(future)),
                          multiply(past_whitening, with_future.bottomRows(size)));
  const HermitianEigen<S> axes =
      compute_leading_eigenpairs(compute_gram(correlations), state_count.value_or(size));

  // A product of two values is observed if both are.
  const double ratio = std::min(
      static_cast<double>(size) / (moments.window_count * std::pow(moments.observed_share, 2)),
      0.4);
  const RealVector relative =
      (1 - axes.values.array()).max(1e-16).log() / std::log1p(-4 * ratio * (1 - ratio));
  const Index count = state_count.value_or(
      std::min((relative.array() > 1).count(), 2 * tuning.max_observed_states));
  return {std::sqrt(moments.window_count) *
              multiply_adjoint(past_whitening, axes.vectors.leftCols(count)),
          relative.head(count)};
}

// The summed squared errors of forecasts up to `horizon` steps ahead, within `span` of the series.
template <class S>
double compute_forecast_error(const SubspaceModel<S>& model, const Matrix<S>& series, Span span,
                              Index horizon) {
  const Index c = series.cols();
  const Index lag_count = model.state_map.rows() / c;
  Matrix<S> forecast = series.middleRows(span.first - 1, span.count);
  Matrix<S> states = Matrix<S>::Zero(span.count, model.states());
  for (Index lag = 0; lag < lag_count; ++lag)
    add_product(states, series.middleRows(span.first - 1 - lag, span.count),
                model.state_map.middleRows(lag * c, c));
  const Matrix<S> output = model.output.transpose();
  const Matrix<S> transition = model.transition.transpose();
  double error = 0;
  for (Index lead = 0; lead < std::min(horizon, span.count); ++lead) {
    forecast *= model.persistence;
    add_product(forecast, states, output);
    states = multiply(states, transition);
    error += (forecast.topRows(span.count - lead) -
              series.middleRows(span.first + lead, span.count - lead))
                 .squaredNorm();
  }
  return error;
}

// Whether the fitted model forecasts held-out blocks of the record better than one of the structure
// of `simpler`, by over one standard error. One step ahead, persistence is hard to beat.
template <class S>
bool forecasts_better_than(const SubspaceFit<S>& fit, const SubspaceModel<S>& simpler) {
  const Index window_count = count_indices(fit.windows);
  const Index block_count = tuning.block_count / 2;
  if (window_count < block_count) return false;
  Eigen::ArrayXd gains = Eigen::ArrayXd::Zero(block_count);
  for (Index block = 0; block < block_count; ++block) {
    const RowRange range = even_share(window_count, block, block_count);
    const std::vector<Span> held_out = slice_spans(fit.windows, {range.first, range.count});
    const WindowMoments<S> moments = fit.compute_moments_without(held_out);
    const auto compute_error = [&](const SubspaceModel<S>& structure) {
      const SubspaceModel<S> model =
          fit_subspace_model(moments, structure.persistence, structure.states());
      double error = 0;
      for (const Span& span : held_out)
        error += compute_forecast_error(model, fit.conditional_mean, span, tuning.max_pooled_order);
      return error;
    };
    gains[block] = compute_error(simpler) - compute_error(fit.model);
  }
  return gains.mean() >
         std::sqrt((gains - gains.mean()).square().mean() / static_cast<double>(block_count - 1));
}

}  // namespace

template <class S>
SubspaceModel<S> fit_subspace_model(const WindowMoments<S>& moments, S persistence,
                                    std::optional<Index> state_count) {
  const Index c = moments.channels;
  const Index size = c * moments.get_lag_count();
  const auto [state_map, predictability] =
      find_canonical_variates(moments, persistence, state_count);
  const Index n = state_map.cols();

  // [z_t − ρ z_{t−1}, x_{t+1}, x_t] from the window's last p + 1 values.
  Matrix<S> map = Matrix<S>::Zero(c + size, c + 2 * n);
  map.topLeftCorner(c, c).setIdentity();
  map.block(c, 0, c, c).diagonal().setConstant(-persistence);
  map.block(0, c, size, n) = state_map;
  map.bottomRightCorner(size, n) = state_map;
  const Matrix<S> gram =
      multiply_adjoint(map, multiply(moments.gram.bottomRightCorner(c + size, c + size), map));
  const Matrix<S> coefficients = cholesky_solve<S>(factorize_gram<S>(gram.bottomRightCorner(n, n)),
                                                   gram.bottomLeftCorner(n, c + n));
  Matrix<S> residual_gram = gram.topLeftCorner(c + n, c + n);
  add_product(residual_gram, gram.topRightCorner(c + n, n), coefficients, -1);

  SubspaceModel<S> model{.persistence = persistence,
                         .transition = coefficients.rightCols(n).transpose(),
                         .output = coefficients.leftCols(c).transpose(),
                         .noise = residual_gram.transpose() /
                                  std::max(moments.window_count - static_cast<double>(n), 1.0),
                         .state_map = state_map,
                         .innovation_filter = map.leftCols(c),
                         .predictability = predictability};
  add_product(model.innovation_filter, map.rightCols(n), coefficients.leftCols(c), -1);
  const double log_determinant =
      2 *
      factorize_gram<S>(residual_gram.topLeftCorner(c, c)).diagonal().real().array().log().sum();
  // A regression of rank n on the past has n (c p + c − n) free parameters, or all c² p.
  const Index rank = std::min(n, c);
  model.criterion =
      moments.window_count * moments.observed_share * log_determinant +
      2 * static_cast<double>(rank * (size + c - rank) + (persistence != 0.0 ? 1 : 0));
  return model;
}

template <class S>
SubspaceFit<S>::SubspaceFit(const Matrix<S>& series, const Lattice& lattice, double variance_floor,
                            bool may_persist)
    : floor(variance_floor) {
  const Index c = series.cols();
  Imputer<S> imputer(series, replace_missing_by_zero(series), lattice, Coupling::joint);
  observed_share = imputer.get_observed_share();
  imputations.push_back(imputer.draw(Imputer<S>::burn_in));
  while (observed_share < 1 && std::ssize(imputations) < imputation_count)
    imputations.push_back(imputer.draw(1));
  conditional_mean = imputer.get_mean();

  const Index max_size = std::min(tuning.max_window_size,
                                  count_indices(lattice.spans) / tuning.snapshots_per_regressor);
  const Index max_lags = (lattice.limit_order(2 * std::max<Index>(max_size / c, 1) - 1) + 1) / 2;
  if (max_lags == 0) {
    model.output.resize(c, 0);
    model.noise = compute_gram(imputations[0]).transpose() / static_cast<double>(series.rows());
    model.innovation_filter.setIdentity(c, c);
    return;
  }
  const Index max_order = (max_lags + 1) / 2;
  const std::vector<Span> responses = lattice.get_response_spans(max_order);
  LagMoments<S> lag_moments{.gram = compute_lag_gram(lattice, imputations[0], responses, max_order),
                            .channels = c,
                            .responses = static_cast<double>(count_indices(responses)),
                            .observed_share = observed_share};
  lag_moments.gram.diagonal().array() += lag_moments.responses * floor;
  lag_count = std::clamp<Index>(2 * select_lag_model(lag_moments).order, 1, max_lags);

  windows = lattice.get_response_spans(2 * lag_count - 1);
  moments = compute_moments(windows, &lattice);
  model = fit_subspace_model<S>(moments, 0);
  if (!may_persist) return;
  // Kendall's correction for the subtracted mean, up to a decay as slow as a trend's.
  S persistence = -fit_scalar_filter(lag_moments, 1)[1];
  persistence += (1.0 + 3.0 * std::real(persistence)) / lag_moments.responses;
  persistence /= std::max(
      std::abs(persistence) * (1 + 1 / (tuning.slope_decay_records * lag_moments.responses)), 1.0);
  SubspaceModel<S> persistent = fit_subspace_model(moments, persistence);
  const bool is_simpler = persistent.states() < model.states() ||
                          (persistent.states() == model.states() && model.states() < c &&
                           persistent.criterion < model.criterion);
  if (is_simpler && !forecasts_better_than(*this, persistent)) model = std::move(persistent);
}

template <class S>
WindowMoments<S> SubspaceFit<S>::compute_moments(const std::vector<Span>& window_ends,
                                                 const Lattice* lattice) const {
  const Index c = imputations[0].cols();
  WindowMoments<S> result{Matrix<S>::Zero(2 * lag_count * c, 2 * lag_count * c), c,
                          static_cast<double>(count_indices(window_ends)), observed_share};
  const Index order = 2 * lag_count - 1;
  for (const Matrix<S>& series : imputations) {
    result.gram += lattice != nullptr ? compute_lag_gram(*lattice, series, window_ends, order)
                                      : compute_lag_gram(series, window_ends, order);
  }
  result.gram /= static_cast<double>(imputations.size());
  result.gram.diagonal().array() += result.window_count * floor;
  return result;
}

template <class S>
WindowMoments<S> SubspaceFit<S>::compute_moments_without(
    const std::vector<Span>& window_ends) const {
  WindowMoments<S> result = compute_moments(window_ends);
  result.gram = moments.gram - result.gram;
  result.window_count = moments.window_count - result.window_count;
  return result;
}

#define BAYESDYN_INSTANTIATE(S)                                                                   \
  template SubspaceModel<S> fit_subspace_model(const WindowMoments<S>&, S, std::optional<Index>); \
  template struct SubspaceFit<S>;
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
