#include "dmd/exponential/ensemble_predictor.hpp"

#include "bayesdyn/linalg/dense.hpp"
#include "dmd/exponential/ensemble.hpp"
#include "vmf/row_factors.hpp"

namespace bayesdyn {
namespace {

// Terms that can add no more than this share to any series' variance are dropped.
constexpr double negligible_variance = 1e-3;

template <class S>
void scatter(const Moments<S>& part, const std::vector<Index>& columns, Moments<S>& whole) {
  whole.mean(Eigen::indexing::all, columns) = part.mean;
  whole.between_member_variance(Eigen::indexing::all, columns) = part.between_member_variance;
  whole.within_member_variance(Eigen::indexing::all, columns) = part.within_member_variance;
  whole.prior_share(columns) = part.prior_share;
}

// Series without gaps need only the sum over the times, which is one matrix product.
template <class S>
RealMatrix precision_terms(const Mask& mask, const FactorPrior<S>& prior, const Matrix<S>& basis,
                           double variance) {
  if (!mask.is_complete()) return with_likelihood(prior, basis, variance).precision;
  RealMatrix sum = pack<S>(basis.adjoint() * basis) / variance;
  if (!prior.is_standard()) sum += prior.precision.colwise().sum();
  return sum;
}

// Of a posterior covariance P⁻¹, P⁻² is due to the prior. The basis is nearly orthogonal, so the
// diagonal tells the share.
template <class S>
RealVector prior_shares(const RealMatrix& covariances, const Matrix<S>& basis) {
  Eigen::ArrayXd whole = Eigen::ArrayXd::Constant(covariances.rows(), 1e-300);
  Eigen::ArrayXd prior = Eigen::ArrayXd::Zero(covariances.rows());
  for (Index j = 0; j < basis.cols(); ++j) {
    const auto variance = covariances.col(packed_index(j, j)).array();
    whole += basis.col(j).squaredNorm() * variance;
    prior += basis.col(j).squaredNorm() * variance.square();
  }
  return prior / whole;
}

}  // namespace

template <class S>
std::vector<MemberTerms<S>> compute_member_terms(const SharedPosterior<S>& shared,
                                                 const TimeGrid& grid) {
  std::vector<MemberTerms<S>> terms;
  for (const EnsembleMember<S>& member : shared.ensemble) {
    Matrix<S> basis =
        evaluate_basis<S>(get_member_dynamics(shared.modes, member, grid), grid) * member.loadings;
    Matrix<S> shift = basis / (member.noise * member.noise);
    if (!shared.prior.is_standard()) shift += shared.prior.shift;
    terms.push_back({std::move(basis), shared.basis.adjoint() * shift});
  }
  return terms;
}

template <class S>
EnsemblePredictor<S>::EnsemblePredictor(const SharedPosterior<S>& shared,
                                        const std::vector<MemberTerms<S>>& terms,
                                        std::vector<Matrix<S>> maps, Index uncertain,
                                        const RealVector& bounds)
    : shared_(shared), terms_(terms), maps_(std::move(maps)), uncertain_(uncertain) {
  if (bounds.size() > 0) collapse(bounds);
}

template <class S>
Moments<S> EnsemblePredictor<S>::member_by_member(const Matrix<S>& coefficients, const Mask& mask,
                                                  std::vector<Matrix<S>>* each) const {
  const Index series = coefficients.cols();
  Moments<S> sums{Matrix<S>::Zero(maps_[0].rows(), series), RealMatrix::Zero(uncertain_, series),
                  RealMatrix::Zero(uncertain_, series), RealVector::Zero(series)};
  Matrix<S> first;  // Deviations from it do not cancel, as raw squares would.
  Matrix<S> deviations = Matrix<S>::Zero(uncertain_, series);
  for (std::size_t s = 0; s < maps_.size(); ++s) {
    const Matrix<S>& map = maps_[s];
    const double variance = std::pow(shared_.ensemble[s].noise, 2);
    const RowFactors<S> factors(mask,
                                precision_terms(mask, shared_.prior, terms_[s].basis, variance),
                                coefficients.transpose() * terms_[s].shift.conjugate());
    sums.mean.noalias() += map * factors.means.transpose();
    if (uncertain_ == 0) continue;
    Matrix<S> outputs = map.topRows(uncertain_) * factors.means.transpose();
    if (each != nullptr) each->push_back(outputs);
    if (s == 0) first = outputs;
    outputs -= first;
    deviations += outputs;
    sums.between_member_variance += outputs.cwiseAbs2();
    const RealMatrix covariances = factors.precision.covariances();
    if (s == 0) sums.prior_share = prior_shares(covariances, terms_[s].basis);
    sums.within_member_variance.noalias() +=
        packed_dual<S>(packed_outer<S>(map.topRows(uncertain_).conjugate()), map.cols()) *
        covariances.transpose();
  }
  const double share = 1 / static_cast<double>(maps_.size());
  sums.mean *= share;
  sums.between_member_variance =
      (share * sums.between_member_variance - share * share * deviations.cwiseAbs2()).cwiseMax(0.0);
  sums.within_member_variance = (share * sums.within_member_variance).cwiseMax(0.0);
  return sums;
}

template <class S>
void EnsemblePredictor<S>::collapse(const RealVector& bounds) {
  const Index size = bounds.size();
  std::vector<Matrix<S>> each;
  const Moments<S> unit = member_by_member(Matrix<S>::Identity(size, size), Mask(size), &each);
  collapsed_ = true;
  mean_map_ = unit.mean;
  within_member_variance_ = unit.within_member_variance.col(0);
  prior_share_ = unit.prior_share[0];

  const RealVector scales = bounds.cwiseMax(1e-150);
  Matrix<S> deviations(size, std::ssize(each));
  for (Index output = 0; output < uncertain_; ++output) {
    for (Index s = 0; s < deviations.cols(); ++s) {
      deviations.col(s) =
          (each[s].row(output) - mean_map_.row(output)).transpose().cwiseProduct(scales);
    }
    const auto [values, vectors] =
        hermitian_eigen<S>(deviations * deviations.adjoint() / deviations.cols());
    for (Index j = 0; j < size; ++j) {
      if (values[j] * std::pow(vectors.col(j).cwiseAbs().sum(), 2) <=
          negligible_variance * within_member_variance_[output])
        break;
      if (j == std::ssize(deviation_maps_))
        deviation_maps_.push_back(Matrix<S>::Zero(uncertain_, size));
      deviation_maps_[j].row(output) =
          std::sqrt(values[j]) * vectors.col(j).cwiseQuotient(scales).transpose();
    }
  }
}

template <class S>
Moments<S> EnsemblePredictor<S>::predict_complete(const Matrix<S>& coefficients) const {
  const Index series = coefficients.cols();
  Moments<S> moments{mean_map_ * coefficients, RealMatrix::Zero(uncertain_, series),
                     within_member_variance_.replicate(1, series),
                     RealVector::Constant(series, prior_share_)};
  Matrix<S> deviation;
  for (const Matrix<S>& map : deviation_maps_) {
    deviation.noalias() = map * coefficients;
    moments.between_member_variance += deviation.cwiseAbs2();
  }
  return moments;
}

template <class S>
Moments<S> EnsemblePredictor<S>::operator()(const Matrix<S>& coefficients, const Mask& mask) const {
  if (!collapsed_) return member_by_member(coefficients, mask);
  if (mask.is_complete()) return predict_complete(coefficients);

  const Index times = shared_.elapsed.size();
  const RealVector lengths = mask.lengths(times);
  std::vector<Index> gappy;
  for (Index s = 0; s < lengths.size(); ++s) {
    if (lengths[s] > 0 && lengths[s] < static_cast<double>(times)) gappy.push_back(s);
  }
  if (std::ssize(gappy) == lengths.size()) return member_by_member(coefficients, mask);
  Moments<S> moments = predict_complete(coefficients);
  if (!gappy.empty()) {
    scatter(member_by_member(coefficients(Eigen::indexing::all, gappy), mask.selected(gappy)),
            gappy, moments);
  }
  return moments;
}

#define BAYESDYN_INSTANTIATE(S)                                                        \
  template std::vector<MemberTerms<S>> compute_member_terms(const SharedPosterior<S>&, \
                                                            const TimeGrid&);          \
  template class EnsemblePredictor<S>;
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
