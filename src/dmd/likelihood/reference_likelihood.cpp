#include "dmd/likelihood/reference_likelihood.hpp"

#include "dmd/likelihood/marginal.hpp"

namespace bayesdyn {
namespace {

// From the derivative by Q to that by Φ = Q R. Within the span, Q turns only by the part of
// Qᴴ dΦ R⁻¹ that is not upper triangular with a real diagonal.
template <class S>
Matrix<S> through_qr(const BasisQr<S>& basis_qr, Matrix<S> by_q) {
  const Matrix<S> inside = basis_qr.q.adjoint() * by_q;
  Matrix<S> turn = Matrix<S>(inside - inside.adjoint()).template triangularView<Eigen::Lower>();
  turn.diagonal() /= 2;
  turn -= inside;
  by_q.noalias() += basis_qr.q * turn;
  return by_q * basis_qr.r_inverse.adjoint();
}

}  // namespace

template <class S>
double ReferenceBasisLikelihood<S>::flops() const {
  const Reduced<S>& data = problem_.data;
  const auto rank = static_cast<double>(reference_basis_.cols());
  const auto times = static_cast<double>(data.times());
  const double per_column = times * (4 * rank + 20) + rank * rank * rank;
  return (is_complex<S> ? 3 : 1) * (problem_.factor_prior.is_standard() ? 1 : 2) *
         (static_cast<double>(data.complete.factor.cols()) * per_column +
          static_cast<double>(data.gappy_columns + 20) * (per_column + times * rank * rank));
}

template <class S>
std::unique_ptr<Likelihood<S>> ReferenceBasisLikelihood<S>::sampled() const {
  // So many series give the curvature to about 1%.
  constexpr Index sample_size = 12'000;
  const Index stride = problem_.data.gappy_columns / sample_size;
  if (stride < 2 || problem_.per_time) return nullptr;
  auto sample = std::make_unique<ReferenceBasisLikelihood>(*this);
  sample->stride_ = stride;
  return sample;
}

template <class S>
Matrix<S> ReferenceBasisLikelihood<S>::loadings(const RealVector& point,
                                                const BasisQr<S>& basis_qr) const {
  Matrix<S> result = basis_qr.q.adjoint() * reference_basis_;
  Eigen::Map<RealVector>(reinterpret_cast<double*>(result.data()), free_loadings()) +=
      point.tail(free_loadings());
  return result;
}

// The Fisher information of complete data with the same weights.
template <class S>
RealMatrix ReferenceBasisLikelihood<S>::approximate_hessian(const BasisQr<S>& basis_qr,
                                                            const Matrix<S>& loadings,
                                                            double variance) const {
  const Reduced<S>& data = problem_.data;
  const double scale = 2 * gaussian_factor<S> * static_cast<double>(data.series);
  const Eigen::ArrayXd signals = loadings.colwise().squaredNorm();
  const Matrix<S> amplitudes = basis_qr.r_inverse * loadings;
  const Matrix<S> gained =
      amplitudes * (scale / variance * signals / (signals + variance)).matrix().asDiagonal();

  const Index rates = get_parameter_count(dynamics_.modes);
  const Index size = rates + 1 + free_loadings();
  RealMatrix curvature = RealMatrix::Zero(size, size);
  curvature.topLeftCorner(rates, rates) = compute_parameter_form<S>(
      dynamics_.modes, basis_qr.compute_jacobian_gram(), gained * amplitudes.adjoint());
  curvature(rates, rates) =
      std::max(4 * gaussian_factor<S> * data.entries() - 2 * scale * signals.size(),
               gaussian_factor<S> * data.entries());
  curvature.diagonal().tail(free_loadings()).setConstant(0.75 * scale / variance);
  return curvature;
}

template <class S>
Evaluation ReferenceBasisLikelihood<S>::term(const RealVector& point, bool derivatives) const {
  const auto basis_qr = BasisQr<S>::of(dynamics_.at(point), problem_.grid, problem_.weights);
  if (!basis_qr) return {-infinity, RealVector::Zero(derivatives ? point.size() : 0)};
  const Index rates = get_parameter_count(dynamics_.modes);
  const double variance = std::exp(2 * point[rates]);
  const Matrix<S> m = loadings(point, *basis_qr);
  const RealVector inverse_weights = problem_.weights.cwiseInverse();
  Matrix<S> basis = basis_qr->q * m;
  basis = inverse_weights.asDiagonal() * basis;
  const Marginal<S> marginal = problem_.per_time
                                   ? log_marginal_per_time(problem_.data, basis, variance,
                                                           problem_.factor_prior, derivatives)
                                   : log_marginal(problem_.data, basis, variance,
                                                  problem_.factor_prior, derivatives, stride_);

  RealVector prior_precisions = RealVector::Zero(reference_basis_.cols());
  if (free_rows_ > 0 && problem_.data.holders.is_root()) {
    prior_precisions = gaussian_factor<S> * reference_basis_.colwise().squaredNorm().cwiseInverse();
  }
  Evaluation result{marginal.value - prior_precisions.dot(m.colwise().squaredNorm())};
  if (!derivatives) return result;

  const Matrix<S> by_basis = inverse_weights.asDiagonal() * marginal.by_basis;
  Matrix<S> by_m = basis_qr->q.adjoint() * by_basis;
  by_m -= 2 * m * prior_precisions.asDiagonal();
  Matrix<S> by_q = by_basis * m.adjoint();
  by_q.noalias() += reference_basis_ * by_m.adjoint();

  result.gradient.resize(point.size());
  result.gradient.head(rates) = compute_parameter_gradient<S>(
      dynamics_.modes, basis_qr->slope.adjoint() * through_qr(*basis_qr, by_q));
  result.gradient[rates] = marginal.by_log_noise;
  result.gradient.tail(free_loadings()) =
      Eigen::Map<RealVector>(reinterpret_cast<double*>(by_m.data()), free_loadings());
  result.curvature = approximate_hessian(*basis_qr, m, variance);
  return result;
}

template class ReferenceBasisLikelihood<double>;
template class ReferenceBasisLikelihood<Complex>;

}  // namespace bayesdyn
