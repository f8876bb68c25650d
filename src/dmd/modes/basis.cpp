#include "dmd/modes/basis.hpp"

#include "bayesdyn/linalg/dense.hpp"
#include "linalg/products.hpp"

namespace bayesdyn {
namespace {

// Tails below e⁻¹⁵⁰ become zero: their products would be subnormal numbers, which are slow.
Complex exponential(Complex exponent) { return exponent.real() < -150 ? 0 : std::exp(exponent); }

// `evaluate_wave(rate, real, imaginary)` sets both parts of a mode at all times.
template <class S, class Wave>
Matrix<S> assemble_basis(const Dynamics& dynamics, Index time_count, Wave evaluate_wave) {
  Matrix<S> basis(time_count, dynamics.modes.columns());
  if (dynamics.modes.offset) basis.col(0).setOnes();
  Eigen::ArrayXd real(time_count);
  Eigen::ArrayXd imaginary(time_count);
  for (Index mode = 0; const ModeOffsets& offsets : compute_mode_offsets(dynamics.modes)) {
    evaluate_wave(dynamics.rates[mode++], real, imaginary);
    basis.col(offsets.column).real() = real;
    if constexpr (is_complex<S>) {
      basis.col(offsets.column).imag() = imaginary;
    } else if (offsets.kind == ModeKind::pair) {
      basis.col(offsets.column + 1) = imaginary;
    }
  }
  return basis;
}

}  // namespace

template <class S>
Matrix<S> evaluate_basis_at(const Dynamics& dynamics, const TimeGrid& grid,
                            const RealVector& times) {
  const auto evaluate_wave = [&](Complex rate, Eigen::ArrayXd& real, Eigen::ArrayXd& imaginary) {
    const double top = rate.real() * get_peak_time(grid, rate);
    for (Index t = 0; t < times.size(); ++t) {
      const Complex value = exponential(rate * times[t] - top);
      real[t] = value.real();
      imaginary[t] = value.imag();
    }
  };
  return assemble_basis<S>(dynamics, times.size(), evaluate_wave);
}

template <class S>
Matrix<S> evaluate_basis(const Dynamics& dynamics, const TimeGrid& grid) {
  if (!grid.even) return evaluate_basis_at<S>(dynamics, grid, grid.times);
  // exp(ω(a + b)) = exp(ωa) exp(ωb): one product for most entries, and no error accumulates.
  const Index run_length = grid.size() > 400 ? 32 : 8;
  const bool is_contiguous = grid.size() > 0 && grid.is_contiguous();
  Eigen::ArrayXd real_factors(run_length);
  Eigen::ArrayXd imaginary_factors(run_length);
  const auto evaluate_wave = [&](Complex rate, Eigen::ArrayXd& real, Eigen::ArrayXd& imaginary) {
    const double top = rate.real() * get_peak_time(grid, rate);
    for (Index i = 0; i < run_length; ++i) {
      const Complex factor = std::exp(rate * (i * grid.step));
      real_factors[i] = factor.real();
      imaginary_factors[i] = factor.imag();
    }
    for (Index t = 0; t < grid.size();) {
      const Complex first = exponential(rate * grid.times[t] - top);
      const auto set_value = [&](Index index, Index offset) {
        real[index] =
            first.real() * real_factors[offset] - first.imag() * imaginary_factors[offset];
        imaginary[index] =
            first.real() * imaginary_factors[offset] + first.imag() * real_factors[offset];
      };
      if (is_contiguous) {
        const Index count = std::min(run_length, grid.size() - t);
        for (Index i = 0; i < count; ++i) set_value(t + i, i);
        t += count;
        continue;
      }
      for (const Index start = grid.ticks[t]; t < grid.size() && grid.ticks[t] < start + run_length;
           ++t)
        set_value(t, grid.ticks[t] - start);
    }
  };
  return assemble_basis<S>(dynamics, grid.size(), evaluate_wave);
}

template <class S>
std::optional<BasisQr<S>> BasisQr<S>::of(const Dynamics& dynamics, const TimeGrid& grid,
                                         const RealVector& weights) {
  Matrix<S> basis = evaluate_basis<S>(dynamics, grid);
  basis.array().colwise() *= weights.array();
  if (!std::isfinite(basis.squaredNorm())) return {};
  Matrix<S> slope = grid.times.asDiagonal() * basis;
  Qr<S> qr = thin_qr(std::move(basis));
  for (Index k = 0; k < qr.r.cols(); ++k) {
    if (!(std::real(qr.r(k, k)) > 1e-11 * qr.r.col(k).norm())) return {};
  }
  return BasisQr{std::move(qr.q), upper_inverse(qr.r), std::move(slope)};
}

template <class S>
Matrix<S> BasisQr<S>::compute_projected_jacobian() const {
  const Matrix<S> along = q.adjoint() * slope;
  Matrix<S> projected_jacobian = slope;
  projected_jacobian.noalias() -= q * along;
  return projected_jacobian;
}

template <class S>
Matrix<S> BasisQr<S>::compute_jacobian_gram() const {
  const Matrix<S> unprojected = compute_gram(slope);
  Matrix<S> gram = unprojected - compute_gram(multiply_adjoint(q, slope));
  // The difference must be positive definite by far more than its rounding error.
  Matrix<S> lowered = gram;
  lowered.diagonal() -= 1e-9 * unprojected.diagonal();
  return cholesky(lowered) ? gram : compute_gram(compute_projected_jacobian());
}

#define BAYESDYN_INSTANTIATE(S)                                                                 \
  template Matrix<S> evaluate_basis_at<S>(const Dynamics&, const TimeGrid&, const RealVector&); \
  template Matrix<S> evaluate_basis<S>(const Dynamics&, const TimeGrid&);                       \
  template struct BasisQr<S>;
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
