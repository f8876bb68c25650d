#include "dmd/selection/line_regression.hpp"

#include "bayesdyn/linalg/dense.hpp"
#include "bayesdyn/parallel/partition.hpp"
#include "core/tuning.hpp"
#include "linalg/products.hpp"
#include "time_series/observed_regression.hpp"
#include "time_series/significance.hpp"

namespace bayesdyn {
namespace {

// The amplitudes of the lines, the offset and the slope in each column of the lag matrix.
template <class S>
Matrix<S> lag_amplitudes(const LineModel& model, const Matrix<S>& amplitudes, double step,
                         Index order) {
  const ModeSet& modes = model.dynamics.modes;
  const std::vector<ModeOffsets> mode_offsets = compute_mode_offsets(modes);
  const Index width = amplitudes.cols();
  Matrix<S> lagged(amplitudes.rows(), width * (order + 1));
  for (Index lag = 0; lag <= order; ++lag) {
    Matrix<S> block = amplitudes;
    if (model.has_slope && modes.offset)
      block.row(0) -= lag * step * amplitudes.row(modes.columns());
    for (Index k = 0; const auto& [kind, column, parameter] : mode_offsets) {
      const Complex rate = model.dynamics.rates[k++] * (-step * lag);
      const Complex factor = std::polar(std::exp(std::min(rate.real(), 100.0)), rate.imag());
      if constexpr (is_complex<S>) {
        block.row(column) *= factor;
      } else {
        block.middleRows(column, get_column_count(kind)) *= factor.real();
        if (kind != ModeKind::pair) continue;
        block.row(column) += factor.imag() * amplitudes.row(column + 1);
        block.row(column + 1) -= factor.imag() * amplitudes.row(column);
      }
    }
    lagged.middleCols(lag * width, width) = block;
  }
  return lagged;
}

// A column of the design takes the noise of a band about its frequency. A filter's mean log gain
// over that band is its log gain inside the unit circle, at the rate at which the column's
// autocorrelation decays: 1.5 e-folds per span for an undamped line, and 6 for a slope or a step.
ComplexVector list_design_poles(const LineModel& model, Index column_count, double step,
                                double span_length) {
  ComplexVector poles = ComplexVector::Constant(column_count, std::exp(-6 / span_length));
  const double radius = std::exp(-1.5 / span_length);
  poles.head(model.dynamics.modes.columns()).setConstant(radius);
  for (Index k = 0; const ModeOffsets& offsets : compute_mode_offsets(model.dynamics.modes)) {
    const Complex exponent = model.dynamics.rates[k++] * step;
    poles.segment(offsets.column, get_column_count(offsets.kind))
        .setConstant(std::polar(radius * std::exp(-std::abs(exponent.real())), -exponent.imag()));
  }
  return poles;
}

// For the Gram matrix G of ν independent series of n independent values, ‖G‖² / (tr G)² is about
// 1 / ν + 1 / n. Any misfit of the noise model lowers this estimate of ν.
template <class S>
double estimate_effective_series_count(Matrix<S> innovations, double dof, double series_count) {
  const double energy = innovations.squaredNorm();
  if (!(energy > 0) || dof <= 1) return series_count;
  innovations /= std::sqrt(energy);
  if (innovations.rows() < innovations.cols()) innovations.transposeInPlace();
  const double concentration = compute_gram(innovations).squaredNorm();
  return std::clamp(1 / std::max(concentration - 1 / dof, 1 / series_count), 1.0, series_count);
}

template <class S>
double compute_likelihood_ratio(const LagMoments<S>& moments, const LagModel& model,
                                const LagModel& reduced, const std::vector<Index>& columns) {
  // The mean of both filters' gains on the tested columns removes the bias of the refitted lags.
  const double gain = reduced.criterion - model.criterion +
                      (reduced.log_gains(columns) + model.log_gains(columns)).sum() / 2;
  return scale_to_chi_squared(moments, model, gain, static_cast<double>(columns.size()));
}

// The sandwich variance of a line's amplitude over the variance that white innovations would give.
// Summing the score over m intervals of time averages the noise over m Fourier frequencies.
template <class S>
double compute_band_noise_ratio(const Matrix<S>& innovations, const Matrix<S>& carrier,
                                const Matrix<S>& pattern) {
  const Matrix<S> projected = multiply_by_adjoint(innovations, pattern);
  const Index interval_count = std::min(tuning.spectrum_smoothing_bins, carrier.rows());
  double sum = 0;
  for (Index i = 0; i < interval_count; ++i) {
    const RowRange range = even_share(carrier.rows(), i, interval_count);
    const Matrix<S> score = multiply_adjoint(carrier.middleRows(range.first, range.count),
                                             projected.middleRows(range.first, range.count));
    sum +=
        std::norm(score.trace()) + (score.rows() == 2 ? std::norm(score(0, 1) - score(1, 0)) : 0);
  }
  return sum / (carrier.squaredNorm() * pattern.squaredNorm() + 1e-270);
}

// The mean product of successive powers over their squared mean, and at least 1.
double measure_heteroscedasticity(const RealVector& power) {
  const Index count = power.size() - 1;
  return std::max(power.head(count).dot(power.tail(count)) * static_cast<double>(count) /
                      (power.head(count).sum() * power.tail(count).sum() + 1e-270),
                  1.0);
}

double combine_blocks(const std::vector<double>& log_p_values) {
  return log_p_values.size() == 1 ? log_p_values[0]
                                  : combine_log_p_values(log_p_values[0], log_p_values[1]);
}

}  // namespace

template <class S>
LineRegression<S>::LineRegression(const SearchData<S>& data, const LineResiduals<S>& residuals,
                                  Index order)
    : order_(order),
      responses_(order == 0 ? std::vector<Span>{{0, data.grid.size()}}
                            : data.lattice.get_response_spans(order)),
      grid_(order == 0 ? data.grid
                       : data.grid.with_times(data.lattice.times(list_indices(responses_)))),
      design_(residuals.model.template evaluate_design<S>(grid_)),
      whitening_(lower_inverse(factorize_gram(compute_gram(design_)))),
      covariance_(compute_gram(whitening_)),
      residual_shares_(RealVector::Ones(grid_.size())) {
  const Matrix<S> orthonormal = multiply_by_adjoint(design_, whitening_);
  for (Index j = 0; j < orthonormal.cols(); ++j) residual_shares_ -= orthonormal.col(j).cwiseAbs2();
  residual_shares_ = residual_shares_.cwiseMax(0.0);
  for (const ResidualBlock<S>& block : residuals.blocks)
    blocks_.push_back(fit_block(data, residuals.model, block));
}

template <class S>
typename LineRegression<S>::Block LineRegression<S>::fit_block(
    const SearchData<S>& data, const LineModel& model, const ResidualBlock<S>& residual) const {
  const bool is_joint = residual.coupling == Coupling::joint;
  const Index width = residual.amplitudes.cols();
  const Index order = is_joint ? order_ : std::min(order_, tuning.max_pooled_order);
  // A series of observed share p has information p: its signal counts √p times, and its residual,
  // whose conditional mean lacks the variance of the gaps, 1 / √p times.
  const RealVector shares =
      order_ == 0 ? compute_observed_shares(residual.by_snapshot) : residual.observed_shares;
  Matrix<S> mean = order_ == 0 ? replace_missing_by_zero(residual.by_snapshot) : residual.mean;
  const Matrix<S>& amplitudes = order_ == 0 ? residual.snapshot_amplitudes : residual.amplitudes;
  Matrix<S> signal = amplitudes;
  for (Index j = 0; j < width; ++j) {
    mean.col(j) /= std::sqrt(shares[j]);
    signal.col(j) *= std::sqrt(shares[j]);
  }
  const Matrix<S>& series = order_ == 0 ? mean : residual.draw;

  Block block;
  block.coupling = residual.coupling;
  LagMoments<S>& moments = block.moments;
  const Matrix<S> projections =
      multiply(whitening_, compute_lag_products(design_, series, responses_, order));
  moments = {.gram = compute_lag_gram(data.lattice, series, responses_, order, residual.coupling) -
                     compute_coupled_gram(projections, order, residual.coupling),
             .channels = is_joint ? width : 1,
             .responses = static_cast<double>(grid_.size()),
             .exogenous_count = static_cast<double>(design_.cols()) / shares.mean(),
             .observed_share = shares.mean(),
             .exogenous_poles = list_design_poles(
                 model, design_.cols(), data.lattice.step,
                 static_cast<double>(grid_.size()) / static_cast<double>(responses_.size())),
             .exogenous_weights = RealVector::Ones(design_.cols())};
  const double floor =
      moments.responses * data.factors.variance_floor * static_cast<double>(is_joint ? 1 : width);
  moments.gram.diagonal().array() += floor;
  // The design takes nothing from the floor, so the restricted likelihood has nothing to restore.
  moments.exogenous_weights *=
      1 -
      (floor / (moments.gram.diagonal().head(moments.channels).real().array().max(floor) + 1e-270))
          .mean();
  block.coefficients = multiply_adjoint(whitening_, projections);

  const auto compute_innovations = [&](const WhiteningFilter<S>& filter) {
    Matrix<S> innovations = filter.apply(series, responses_);
    add_product(innovations, design_, filter.apply_to_lags(block.coefficients, width), -1);
    return innovations;
  };
  block.model = select_lag_model(moments);
  if (!is_joint) {
    moments.replicates = estimate_effective_series_count(
        compute_innovations({moments, block.model}), moments.responses - moments.exogenous_count,
        data.factors.series_count - static_cast<double>(data.factors.coupled_count));
    block.model = select_lag_model(moments);
  }
  const WhiteningFilter<S> filter(moments, block.model);
  block.innovations = compute_innovations(filter);
  block.power.setZero(grid_.size());
  for (Index j = 0; j < width; ++j) block.power += block.innovations.col(j).cwiseAbs2();
  block.power *= residual_shares_.sum() / std::max(block.power.sum(), 1e-270);

  const Index line_columns = model.dynamics.modes.columns();
  signal = lag_amplitudes(model, signal, data.lattice.step, order);
  block.whitened = filter.apply(mean, responses_);
  add_product(block.whitened, design_.leftCols(line_columns),
              filter.apply_to_lags(signal.topRows(line_columns), width));
  block.coefficients += lag_amplitudes(model, amplitudes, data.lattice.step, order);
  block.whitened_coefficients = filter.apply_to_lags(block.coefficients, width);
  return block;
}

template <class S>
Index LineRegression<S>::get_noise_order() const {
  Index order = 0;
  for (const Block& block : blocks_) {
    if (has_serial_correlation(block.moments, measure_heteroscedasticity(block.power)))
      order = std::max({order, block.model.order, Index{1}});
  }
  return order;
}

template <class S>
bool LineRegression<S>::has_memory() const {
  return std::ranges::any_of(blocks_, [&](const Block& block) {
    LagMoments<S> moments = block.moments;
    moments.replicates =
        std::min(moments.replicates, static_cast<double>(tuning.max_observed_states));
    // The last block has the most series, in which a changing noise level shows best.
    return has_serial_correlation(moments,
                                  std::max(measure_heteroscedasticity(block.power),
                                           measure_heteroscedasticity(blocks_.back().power)));
  });
}

template <class S>
Matrix<S> LineRegression<S>::get_whitening(const std::vector<Index>& columns) const {
  return lower_inverse(factorize_gram<S>(covariance_(columns, columns)));
}

template <class S>
LagMoments<S> LineRegression<S>::get_moments_without(const Block& block,
                                                     const std::vector<Index>& columns) const {
  LagMoments<S> moments = block.moments;
  moments.exogenous_weights(columns).setZero();
  moments.gram +=
      compute_coupled_gram(multiply(get_whitening(columns),
                                    Matrix<S>(block.coefficients(columns, Eigen::indexing::all))),
                           moments.get_max_order(), block.coupling);
  return moments;
}

template <class S>
std::vector<LocalNoise> LineRegression<S>::measure_local_noise(
    const std::vector<Index>& columns) const {
  const Matrix<S> carrier = design_(Eigen::indexing::all, columns);
  const RealVector envelope = carrier.rowwise().squaredNorm();
  // The leverage that these columns add to that of the others.
  const RealVector leverages =
      multiply(design_, multiply_by_adjoint(Matrix<S>(covariance_(Eigen::indexing::all, columns)),
                                            get_whitening(columns)))
          .rowwise()
          .squaredNorm();
  const RealVector weights = leverages.array() / (leverages + residual_shares_).array().max(1e-12) /
                             static_cast<double>(columns.size());
  std::vector<LocalNoise> ratios;
  for (const Block& block : blocks_) {
    const double in_time = envelope.dot(block.power) / (envelope.dot(residual_shares_) + 1e-270);
    double in_frequency =
        compute_band_noise_ratio<S>(block.innovations, carrier,
                                    block.whitened_coefficients(columns, Eigen::indexing::all)) /
        residual_shares_.mean();
    // In white noise, only a ratio that is significant counts.
    const double dof =
        2 * static_cast<double>(std::min(tuning.spectrum_smoothing_bins, grid_.size() / 2)) *
        residual_shares_.mean();
    if (block.model.order == 0 && !(dof >= 1 && compute_log_p_value(dof * in_frequency, dof) <
                                                    std::log(tuning.false_alarm_level)))
      in_frequency = 1;
    const double series_count = block.get_series_count();
    const double concentration =
        weights.dot(leverages) / static_cast<double>(columns.size()) /
        (series_count + static_cast<double>(tuning.snapshots_per_regressor));
    ratios.push_back({std::max(in_time, 1.0), std::max(in_frequency, 1.0), weights.dot(block.power),
                      concentration / (2 * gaussian_factor<S>)});
  }
  return ratios;
}

template <class S>
double LineRegression<S>::test_block(const Block& block, const std::vector<Index>& columns,
                                     const LocalNoise& noise) const {
  const LagMoments<S>& moments = block.moments;
  const auto column_count = static_cast<double>(columns.size());
  const double dof = column_count * get_dof_per_regressor(moments);
  const Matrix<S> whitening = get_whitening(columns);
  const Matrix<S> amplitudes =
      multiply(whitening, Matrix<S>(block.whitened_coefficients(columns, Eigen::indexing::all)));
  const double wald = 2 * gaussian_factor<S> * moments.observed_share * amplitudes.squaredNorm();
  const LagModel reduced = select_lag_model(get_moments_without(block, columns));
  double statistic = compute_likelihood_ratio(moments, block.model, reduced, columns);
  if (reduced.is_scalar && reduced.order > 0 && block.get_series_count() > 1 &&
      columns.size() > 2) {
    // Lines that fill a band lower the noise there, which raises the cost of their amplitudes.
    const double ratio = scale_to_chi_squared(
        moments, block.model,
        reduced.criterion - block.model.criterion + block.model.log_gains(columns).sum(),
        column_count);
    statistic =
        std::min(statistic, ratio - dof * std::log(std::max(wald / std::max(ratio, dof), 1.0)));
  }

  // Lags get a line's initial amplitude for free, where forces would have had to build it up.
  const double energy =
      multiply(whitening, Matrix<S>(block.coefficients(columns, Eigen::seqN(0, amplitudes.cols()))))
          .squaredNorm();
  const double residual_variance = moments.gram.diagonal().head(moments.channels).real().sum() /
                                   (moments.responses * block.get_series_count());
  statistic = std::max(statistic / noise.in_time, std::min(wald, energy / residual_variance) /
                                                      std::pow(moments.responses / 2, 2));
  statistic = std::min(statistic, wald / std::max(noise.in_frequency,
                                                  noise.null_intercept + noise.null_slope * wald));

  // If these lines were noise, their amplitudes would show how many independent series it has.
  const double series_share =
      block.coupling == Coupling::pooled && reduced.order > 0 && columns.size() > 2
          ? estimate_effective_series_count(amplitudes, column_count, moments.replicates) /
                moments.replicates
          : 1;
  return compute_log_p_value(series_share * statistic, series_share * dof);
}

template <class S>
double LineRegression<S>::test_columns(const std::vector<Index>& columns,
                                       const std::vector<LocalNoise>& local_noise) const {
  std::vector<double> log_p_values(blocks_.size());
  for (std::size_t b = 0; b < blocks_.size(); ++b)
    log_p_values[b] =
        test_block(blocks_[b], columns, local_noise.empty() ? LocalNoise{} : local_noise[b]);
  return combine_blocks(log_p_values);
}

template <class S>
double LineRegression<S>::test_level_shift(const LineRegression& reduced, double time) const {
  const std::vector<Index> columns{design_.cols() - 1};
  // An outlier or a burst leaves large innovations about the shift that stands in for it.
  const Index centre = std::ranges::lower_bound(grid_.times, time) - grid_.times.begin();
  const Index first = std::max<Index>(centre - tuning.snapshots_per_regressor, 0);
  const Index count = std::min(centre + tuning.snapshots_per_regressor, grid_.size()) - first;
  std::vector<double> log_p_values;
  for (const Block& block : blocks_) {
    LagMoments<S> moments = block.moments;
    moments.gram = reduced.blocks_[log_p_values.size()].moments.gram;
    moments.exogenous_weights(columns).setZero();
    const double statistic =
        compute_likelihood_ratio(moments, block.model, select_lag_model(moments), columns);
    log_p_values.push_back(
        compute_log_p_value(statistic / std::max(block.power.segment(first, count).mean(), 1.0),
                            get_dof_per_regressor(moments)));
  }
  return combine_blocks(log_p_values);
}

// The sweep operator.
template <class S>
void LineRegression<S>::drop_columns(const std::vector<Index>& columns) {
  const Matrix<S> rows = covariance_(columns, Eigen::indexing::all);
  const Matrix<S> gain =
      cholesky_solve(factorize_gram<S>(covariance_(columns, columns)), rows).adjoint();
  for (Block& block : blocks_) {
    block.moments = get_moments_without(block, columns);
    block.moments.exogenous_count -=
        static_cast<double>(columns.size()) / block.moments.observed_share;
    block.model = select_lag_model(block.moments);
    for (Matrix<S>* swept : {&block.coefficients, &block.whitened_coefficients})
      add_product(*swept, gain, Matrix<S>((*swept)(columns, Eigen::indexing::all)), -1);
  }
  add_product(covariance_, gain, rows, -1);
}

template <class S>
WhitenedData<S> LineRegression<S>::whiten() const {
  Matrix<S> factor(grid_.size(), 0);
  double series_count = 0;
  double innovation_energy = 0;
  for (const Block& block : blocks_) {
    factor.conservativeResize(Eigen::NoChange, factor.cols() + block.whitened.cols());
    factor.rightCols(block.whitened.cols()) = block.whitened;
    series_count += block.get_series_count();
    innovation_energy += block.innovations.squaredNorm();
  }
  RealVector energies = factor.colwise().squaredNorm();
  // Innovations far below unit variance mean that the factors' variance floor set the filter.
  const double variance = innovation_energy / (series_count * residual_shares_.sum());
  return {grid_,
          {{std::move(factor), std::move(energies), std::llround(series_count)},
           RealVector::Ones(grid_.size()),
           variance < 0.5 ? 1 - variance : 0}};
}

template class LineRegression<double>;
template class LineRegression<Complex>;

}  // namespace bayesdyn
