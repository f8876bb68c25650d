#include "dmd/likelihood/profile_likelihood.hpp"

#include "bayesdyn/linalg/dense.hpp"
#include "linalg/partial_eigen.hpp"
#include "linalg/products.hpp"

namespace bayesdyn {

template <class S>
ProfileLikelihood<S>::ProfileLikelihood(const TimeGrid& grid, const ImputedData<S>& data)
    : grid_(grid), data_(data) {
  if (!is_worth_sketching(data.spectrum)) return;
  sketch_ = std::make_shared<CountSketch<S>>(data.spectrum);
  own_factor_ = std::make_shared<Matrix<S>>(sketch_->sketch());
  unsketched_column_count_ = sketch_->leading();
}

template <class S>
ProfileLikelihood<S> ProfileLikelihood<S>::sketched() const {
  ProfileLikelihood result = *this;
  result.sketch_ = nullptr;
  return result;
}

// The sketch moves a peak by about √(T / 192) σ² / λ standard deviations.
template <class S>
Dynamics ProfileLikelihood<S>::maximize_sketched_posterior(const Dynamics& start,
                                                           const RatePrior& prior,
                                                           const MaximiseOptions& options) const {
  if (!sketch_ || start.modes.modes() == 0) return maximize_posterior(start, prior, options);
  constexpr double strong = 30;
  const ProfileLikelihood rough = sketched();
  Dynamics peak = rough.maximize_posterior(start, prior, options);
  const auto found = rough.project(peak);
  if (!found) return peak;
  const double weakest = rough.compute_unique_energies(peak.modes, *found).minCoeff();
  return weakest > strong * series() * estimate_noise_variance(*found)
             ? peak
             : maximize_posterior(start, prior, options);
}

// Moving a rate by δ multiplies its mode by exp(δt). Four terms of that series span all that the
// likelihood will ask of the trailing columns, which can then be as few as those terms.
template <class S>
ProfileLikelihood<S> ProfileLikelihood<S>::near(const Dynamics& dynamics) const {
  if (!sketch_) return *this;
  constexpr Index terms = 4;
  Matrix<S> term = data_.weights.asDiagonal() * evaluate_basis<S>(dynamics, grid_);
  Matrix<S> span(term.rows(), terms * term.cols());
  for (Index power = 0; power < terms; ++power) {
    span.middleCols(power * term.cols(), term.cols()) = term;
    term = grid_.times.asDiagonal() * term;
  }
  span = thin_qr(compress_columns(span)).q;
  const Matrix<S> along = compress_columns(trailing_along(span));
  Matrix<S> few(span.rows(), unsketched_column_count_ + along.cols());
  few.leftCols(unsketched_column_count_) = factor().leftCols(unsketched_column_count_);
  few.rightCols(along.cols()).noalias() = span * along;

  ProfileLikelihood result = sketched();
  result.own_factor_ = std::make_shared<Matrix<S>>(std::move(few));
  result.unsketched_column_count_ = 0;
  result.unseen_energy_ = std::max(sketch_->get_trailing_energy() - along.squaredNorm(), 0.0);
  return result;
}

template <class S>
Matrix<S> ProfileLikelihood<S>::trailing_along(const Matrix<S>& x) const {
  return multiply_adjoint(x, sketch_->trailing());
}

template <class S>
Matrix<S> ProfileLikelihood<S>::residual_times(const Projection<S>& projection,
                                               const Matrix<S>& x) const {
  if (!sketch_) return projection.residual * x;
  Matrix<S> product =
      multiply(sketch_->trailing(), x.bottomRows(x.rows() - unsketched_column_count_));
  const Matrix<S> along = projection.basis_qr.q.adjoint() * product;
  product.noalias() -= projection.basis_qr.q * along;
  product.noalias() +=
      projection.residual.leftCols(unsketched_column_count_) * x.topRows(unsketched_column_count_);
  return product;
}

template <class S>
double ProfileLikelihood<S>::flops(const ModeSet& modes) const {
  const auto columns = static_cast<double>(modes.columns() + 1);
  const Index width = (sketch_ ? data_.spectrum.factor : factor()).cols();
  return (is_complex<S> ? 16 : 4) * static_cast<double>(grid_.size()) * columns *
         (static_cast<double>(width) + 4 * columns + 30);
}

template <class S>
std::optional<Projection<S>> ProfileLikelihood<S>::project(const Dynamics& dynamics) const {
  auto basis_qr = BasisQr<S>::of(dynamics, grid_, data_.weights);
  if (!basis_qr) return {};
  Projection<S> parts{std::move(*basis_qr), {}, factor(), 0, {}, {}};
  parts.along.noalias() = parts.basis_qr.q.adjoint() * factor();
  // The residual is formed, since ‖F‖² − ‖QᴴF‖² would cancel for nearly noise-free data.
  parts.residual.noalias() -= parts.basis_qr.q * parts.along;
  parts.residual_energy = parts.residual.squaredNorm() + unseen_energy_;
  const double unsketched_energy = parts.residual.leftCols(unsketched_column_count_).squaredNorm();
  if (unsketched_column_count_ > 0) {
    parts.sketch_scatter = std::pow(1 - unsketched_energy / (parts.residual_energy + 1e-300), 2) /
                           static_cast<double>(factor().cols() - unsketched_column_count_);
  }
  if (sketch_) {
    // Trailing columns hold no strong signal, so there nothing cancels.
    const Matrix<S> weak = trailing_along(parts.basis_qr.q);
    parts.along.conservativeResize(Eigen::NoChange, unsketched_column_count_ + weak.cols());
    parts.along.rightCols(weak.cols()) = weak;
    parts.residual_energy =
        unsketched_energy + std::max(sketch_->get_trailing_energy() - weak.squaredNorm(), 0.0);
  }
  const double entries = series() * static_cast<double>(grid_.size());
  parts.residual_energy += entries * data_.variance_floor;

  const Index columns = parts.along.rows();
  if (parts.along.squaredNorm() < 1e12 * parts.residual_energy / entries) {
    auto [values, vectors] = hermitian_eigen<S>(parts.along * parts.along.adjoint());
    parts.variances = values.cwiseMax(0.0) / series();
    parts.axes = std::move(vectors);
  } else {
    // Squaring would lose the small eigenvalues, whose size against σ² matters.
    Matrix<S> padded = Matrix<S>::Zero(columns, std::max(columns, parts.along.cols()));
    padded.leftCols(parts.along.cols()) = parts.along;
    Svd<S> svd = thin_svd(compress_columns(padded));
    parts.variances = svd.values.cwiseAbs2() / series();
    parts.axes = std::move(svd.u);
  }
  return parts;
}

template <class S>
double ProfileLikelihood<S>::estimate_noise_variance(const Projection<S>& projection) const {
  double total = projection.residual_energy / series();
  auto count = static_cast<double>(grid_.size() - projection.variances.size());
  // Directions that hold no more than noise count as noise.
  for (Index i = projection.variances.size() - 1; i >= 0 && !amplitude_variance_; --i) {
    if (projection.variances[i] >= total / count) break;
    total += projection.variances[i];
    ++count;
  }
  return total / count;
}

template <class S>
Eigen::ArrayXd ProfileLikelihood<S>::signal(const Projection<S>& projection,
                                            double variance) const {
  if (!amplitude_variance_) return (projection.variances.array() - variance).max(0.0);
  return Eigen::ArrayXd::Constant(
      projection.variances.size(),
      std::min(*amplitude_variance_, 1e30 * data_.spectrum.energies[0]));
}

template <class S>
double ProfileLikelihood<S>::compute_log_likelihood(const Eigen::ArrayXd& variances,
                                                    const Eigen::ArrayXd& signals,
                                                    double residual_energy, double variance) const {
  const auto times = static_cast<double>(grid_.size());
  const Eigen::ArrayXd totals = signals + variance;
  return -gaussian_factor<S> * series() *
         (times * std::log(std::numbers::pi / gaussian_factor<S>) +
          (times - static_cast<double>(variances.size())) * std::log(variance) +
          residual_energy / (series() * variance) + (totals.log() + variances / totals).sum());
}

// The normal equations form neither Q nor the residual. They serve where their rounding error,
// which grows with the condition number and with the signal-to-noise ratio, is negligible.
template <class S>
double ProfileLikelihood<S>::evaluate_value(const Dynamics& dynamics, double variance) const {
  const double energy = factor().squaredNorm();
  const double max_condition = 1e11 * variance / energy;
  if (!sketch_ && !amplitude_variance_ && max_condition > 1 && dynamics.modes.columns() > 0) {
    Matrix<S> basis = evaluate_basis<S>(dynamics, grid_);
    basis.array().colwise() *= data_.weights.array();
    const Matrix<S> gram = compute_gram(basis);
    const auto lower = cholesky(gram);
    const Matrix<S> whitening = lower ? lower_inverse(*lower) : Matrix<S>();
    if (lower && gram.diagonal().real().dot(whitening.colwise().squaredNorm()) < max_condition) {
      const Matrix<S> along = multiply(whitening, multiply_adjoint(basis, factor()));
      const Eigen::ArrayXd variances =
          compute_eigenvalues(along.rows() < along.cols() ? multiply_by_adjoint(along, along)
                                                          : multiply_adjoint(along, along)) /
          series();
      const double floor = series() * static_cast<double>(grid_.size()) * data_.variance_floor;
      return compute_log_likelihood(variances, (variances - variance).max(0.0),
                                    energy - along.squaredNorm() + unseen_energy_ + floor,
                                    variance);
    }
  }
  const auto projection = project(dynamics);
  return projection ? evaluate(dynamics.modes, *projection, variance, false).value : -infinity;
}

template <class S>
Evaluation ProfileLikelihood<S>::evaluate(const ModeSet& modes, const Projection<S>& projection,
                                          double variance, bool derivatives) const {
  constexpr double factor = gaussian_factor<S>;
  const auto across = static_cast<double>(grid_.size() - modes.columns());
  const Eigen::ArrayXd signals = signal(projection, variance);
  const Eigen::ArrayXd totals = signals + variance;
  const Eigen::ArrayXd sample = projection.variances;
  const double misfit = projection.residual_energy / (series() * variance);
  Evaluation result{compute_log_likelihood(sample, signals, projection.residual_energy, variance)};
  if (!derivatives) return result;

  // Only the part of ∂Q that leaves the span matters: P⊥ ∂Φ R⁻¹. The residual is projected again,
  // since its rounding error lies along Q too. With few series, it has fewer columns than Q.
  const BasisQr<S>& basis_qr = projection.basis_qr;
  const Matrix<S> weights = multiply_adjoint(projection.along, projection.axes);
  const bool is_narrow = !sketch_ && weights.rows() < weights.cols();
  Matrix<S> residual = is_narrow ? projection.residual : residual_times(projection, weights);
  add_product(residual, basis_qr.q, multiply_adjoint(basis_qr.q, residual), -1);
  Matrix<S> products = multiply_adjoint(basis_qr.slope, residual);
  if (is_narrow) products = multiply(products, weights);
  const Matrix<S> gained =
      projection.basis_qr.r_inverse * projection.axes * gains(projection, variance).asDiagonal();

  const Index count = get_parameter_count(modes);
  result.gradient.resize(count + 1);
  result.gradient.head(count) = compute_parameter_gradient<S>(modes, products * gained.adjoint());
  result.curvature.setZero(count + 1, count + 1);
  result.curvature.topLeftCorner(count, count) = curvature(modes, projection, variance);
  // Where H is free, it absorbs any change of σ².
  const double inside = ((sample / totals - 1) * variance / totals).sum();
  result.gradient[count] = 2 * factor * series() * (misfit - across + inside);
  result.curvature(count, count) = 4 * factor * series() * across;
  return result;
}

template <class S>
RealVector ProfileLikelihood<S>::gains(const Projection<S>& projection, double variance) const {
  const Eigen::ArrayXd signals = signal(projection, variance);
  return 2 * gaussian_factor<S> * signals / (signals + variance) / variance;
}

template <class S>
RealMatrix ProfileLikelihood<S>::curvature(const ModeSet& modes, const Projection<S>& projection,
                                           double variance) const {
  const RealVector strengths =
      amplitude_variance_ ? projection.variances : RealVector(signal(projection, variance));
  const RealVector weights = series() * strengths.cwiseProduct(gains(projection, variance));
  const Matrix<S> amplitudes = projection.basis_qr.r_inverse * projection.axes;
  return compute_parameter_form<S>(
      modes, projection.basis_qr.compute_jacobian_gram(),
      Matrix<S>(amplitudes * weights.asDiagonal()) * amplitudes.adjoint());
}

template <class S>
RealVector ProfileLikelihood<S>::compute_unique_energies(const ModeSet& modes,
                                                         const Projection<S>& projection) const {
  const double noise = series() * estimate_noise_variance(projection);
  RealVector energies(modes.modes());
  Index mode = 0;
  for (const ModeOffsets& offsets : compute_mode_offsets(modes)) {
    // A mode's rows of R⁻¹ span the directions orthogonal to all other modes.
    const Index width = get_column_count(offsets.kind);
    const Matrix<S> own =
        thin_qr<S>(projection.basis_qr.r_inverse.middleRows(offsets.column, width).adjoint()).q;
    energies[mode++] = Matrix<S>(own.adjoint() * projection.along).squaredNorm() - width * noise;
  }
  return energies;
}

template <class S>
Evaluation ProfileLikelihood<S>::evaluate_posterior(const Dynamics& dynamics,
                                                    const RatePrior& prior) const {
  const auto projection = project(dynamics);
  if (!projection) return {-infinity};
  Evaluation result =
      evaluate(dynamics.modes, *projection, estimate_noise_variance(*projection), true);
  const Index count = get_parameter_count(dynamics.modes);
  result.gradient.conservativeResize(count);
  result.curvature.conservativeResize(count, count);
  prior.add_to(result, dynamics.modes, dynamics.parameters());
  return result;
}

template <class S>
Dynamics ProfileLikelihood<S>::maximize_posterior(const Dynamics& start, const RatePrior& prior,
                                                  const MaximiseOptions& options) const {
  const Index count = get_parameter_count(start.modes);
  if (count == 0) return start;
  if (sketch_) {
    const Dynamics peak = near(start).maximize_posterior(start, prior, options);
    return (peak.rates - start.rates).norm() < 1
               ? peak
               : near(peak).maximize_posterior(peak, prior, options);
  }
  const auto posterior = [&](const RealVector& parameters) {
    return evaluate_posterior(start.at(parameters), prior);
  };
  return start.at(
      maximise(posterior, start.parameters(), prior.box(start.modes, count), options).point);
}

template class ProfileLikelihood<double>;
template class ProfileLikelihood<Complex>;

}  // namespace bayesdyn
