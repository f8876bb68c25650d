#include "state_space/noise_separation.hpp"

#include <numbers>

#include "bayesdyn/linalg/dense.hpp"
#include "linalg/partial_eigen.hpp"
#include "linalg/products.hpp"
#include "state_space/propagator.hpp"

namespace bayesdyn {
namespace {

template <class S>
double find_spectral_minimum(const OutputModel<S>& model) {
  constexpr Index frequency_count = 128;
  const Index c = model.output.rows();
  const Index n = model.transition.rows();
  const auto basis = forced::Eigenbasis::of(model.transition);
  const ComplexMatrix modal_output =
      multiply(ComplexMatrix(model.output.template cast<Complex>()), basis.right);
  ComplexMatrix to_modal = ComplexMatrix::Identity(c + n, c + n);
  to_modal.bottomRightCorner(n, n) = basis.left;
  const ComplexMatrix modal_noise =
      transform_covariance(to_modal, ComplexMatrix(model.noise.template cast<Complex>()));
  ComplexMatrix response = ComplexMatrix::Identity(c, c + n);
  double minimum = infinity;
  for (Index k = is_complex<S> ? -frequency_count : 0; k < frequency_count; ++k) {
    const Complex shift =
        std::polar(1.0, std::numbers::pi * (static_cast<double>(k) + 0.5) / frequency_count);
    for (Index j = 0; j < n; ++j)
      response.col(c + j) = modal_output.col(j) / (shift - basis.values[j]);
    minimum =
        std::min(minimum, compute_eigenvalues(transform_covariance(response, modal_noise))[c - 1]);
  }
  return minimum;
}

// The innovations form of y less white noise of this variance. Nothing if that leaves a spectrum
// that is not positive.
template <class S>
std::optional<Matrix<S>> factorize_spectrum(const OutputModel<S>& model, double variance) {
  constexpr Index max_iterations = 300;
  const Index c = model.output.rows();
  const Index n = model.transition.rows();
  Matrix<S> system(c + n, n);
  system.topRows(c) = model.output;
  system.bottomRows(n) = model.transition;
  Matrix<S> error = Matrix<S>::Zero(n, n);
  Matrix<S> gain;
  for (Index iteration = 0; iteration < max_iterations; ++iteration) {
    Matrix<S> joint = model.noise + transform_covariance(system, error);
    joint.diagonal().head(c).array() -= variance;
    const auto root = cholesky<S>(joint.topLeftCorner(c, c));
    if (!root) return {};
    gain = multiply_by_adjoint(joint.leftCols(c), lower_inverse(*root));
    const Matrix<S> next =
        joint.bottomRightCorner(n, n) - multiply_by_adjoint(gain.bottomRows(n), gain.bottomRows(n));
    const bool has_converged = (next - error).norm() <= 1e-5 * next.norm();
    error = (next + next.adjoint()) / 2;
    if (has_converged) break;
  }
  return multiply_by_adjoint(gain, gain);
}

}  // namespace

template <class S>
SeparatedNoise<S> separate_white_noise(const OutputModel<S>& model, double max_variance) {
  // At the minimum itself the iteration would not converge, and the grid may have missed a notch.
  double variance = std::min(0.95 * find_spectral_minimum(model), max_variance);
  for (int attempt = 0; attempt < 12 && variance > 0; ++attempt, variance *= 0.6) {
    if (auto noise = factorize_spectrum(model, variance)) return {std::move(*noise), variance};
  }
  return {model.noise, 0};
}

template SeparatedNoise<double> separate_white_noise(const OutputModel<double>&, double);
template SeparatedNoise<Complex> separate_white_noise(const OutputModel<Complex>&, double);

}  // namespace bayesdyn
