#include "dmd/exponential/posterior.hpp"

#include <Eigen/LU>
#include <algorithm>
#include <ranges>

#include "bayesdyn/core/random.hpp"
#include "bayesdyn/linalg/dense.hpp"

namespace bayesdyn {
namespace {

// Below this cost, an exact value takes no longer than the rest of a Metropolis step.
constexpr double trivial_flops = 5e4;
constexpr Index surrogate_checks = 24;
// At this standard deviation of the log ratio of exact to quadratic, reweighting the draws would
// move a mean by at most a tenth of a standard deviation.
constexpr double surrogate_tolerance = 0.1;

double quadratic(const Evaluation& at, const RealVector& offset) {
  return at.value + at.gradient.dot(offset) - offset.dot(at.curvature * offset) / 2;
}

// The lower Cholesky factor of the inverse.
RealMatrix compute_covariance_cholesky(RealMatrix precision) {
  precision.diagonal() *= 1 + 1e-12;
  return thin_qr(lower_inverse(cholesky(precision).value())).r.transpose();
}

}  // namespace

template <class S>
Posterior<S>::Posterior(const Problem<S>& problem, std::vector<LocalOptimum<S>> optima,
                        const std::vector<RealMatrix>& adjustments, bool is_local)
    : problem_(problem),
      optima_(std::move(optima)),
      box_(problem.rate_prior.box(optima_[0].dynamics.modes, optima_[0].centre.size())) {
  const LocalOptimum<S>& best = optima_[0];
  const Index rates = best.rates();
  box_.lower[rates] = best.centre[rates] - 20;
  box_.upper[rates] = best.centre[rates] + 20;
  for (const ModeOffsets& offsets : compute_mode_offsets(best.dynamics.modes)) {
    if (problem.rate_prior.stable) sqrt_transformed_indices_.push_back(offsets.parameter);
    const double half_width = std::max(std::numbers::pi, std::abs(best.centre[offsets.parameter]));
    for (Index i = offsets.parameter;
         is_local && i <= offsets.parameter + (has_free_frequency(offsets.kind) ? 1 : 0); ++i) {
      const auto [lowest, highest] =
          std::ranges::minmax(optima_ | std::views::transform([&](const LocalOptimum<S>& optimum) {
                                return optimum.centre[i];
                              }));
      box_.lower[i] = std::max(box_.lower[i], lowest - half_width);
      box_.upper[i] = std::min(box_.upper[i], highest + half_width);
    }
  }
  for (std::size_t k = 0; k < optima_.size(); ++k) {
    const Eigen::PartialPivLU<RealMatrix> factors(adjustments[k]);
    const RealMatrix inverse = factors.inverse();
    const RealMatrix precision =
        inverse.transpose() * optima_[k].at.curvature.topLeftCorner(rates + 1, rates + 1) * inverse;
    adjustments_.push_back({adjustments[k], inverse,
                            factors.matrixLU().diagonal().array().abs().log().sum(),
                            precision.topLeftCorner(rates, rates)});
  }
  is_verified_ = best.likelihood->flops() > trivial_flops &&
                 std::all_of(optima_.begin(), optima_.end(), [&](const LocalOptimum<S>& optimum) {
                   return optimum.quadratic || is_quadratic(optimum);
                 });
  surrogate_ =
      is_verified_ || !is_sampling_affordable(best.likelihood->flops(), best.centre.size());
  if (!surrogate_ && !problem.rate_prior.stable && optima_.size() == 1)
    unresolved_pairs_ = find_unresolved_pairs(best.dynamics);
}

template <class S>
bool Posterior<S>::is_quadratic(const LocalOptimum<S>& optimum) const {
  Evaluation with_prior = optimum.at;
  problem_.rate_prior.add_to(with_prior, optimum.dynamics.modes, optimum.centre);
  const RealMatrix offsets = compute_covariance_cholesky(with_prior.curvature) *
                             Random(0).normal_matrix(optimum.centre.size(), surrogate_checks);
  RealVector errors(surrogate_checks);
  for (Index i = 0; i < surrogate_checks; ++i) {
    errors[i] = optimum.likelihood->term(optimum.centre + offsets.col(i), false).value;
  }
  problem_.data.holders.sum_in_place(errors);
  for (Index i = 0; i < surrogate_checks; ++i) errors[i] -= quadratic(optimum.at, offsets.col(i));
  return errors.allFinite() && summarise(errors).sd < surrogate_tolerance;
}

template <class S>
RealVector Posterior<S>::square_growth_rates(RealVector point) const {
  for (const Index i : sqrt_transformed_indices_) point[i] *= -std::abs(point[i]);
  return point;
}

template <class S>
std::pair<RealVector, double> Posterior<S>::transform_with_jacobian(RealVector point) const {
  double log_jacobian = point(sqrt_transformed_indices_).array().log().sum();
  if (unresolved_pairs_.empty()) return {square_growth_rates(std::move(point)), log_jacobian};
  // The ridge is that of the likelihood before its adjustment.
  const RealVector& centre = optima_[0].centre;
  const RealMatrix& map = adjustments_[0].map;
  point = centre + compute_unadjusted_offset(0, point);
  for (const UnresolvedPair& pair : unresolved_pairs_)
    log_jacobian += pair.transform_to_rates(point);
  point -= centre;
  point.head(map.rows()) = map * point.head(map.rows());
  return {centre + point, log_jacobian};
}

template <class S>
Index Posterior<S>::nearest(const RealVector& constrained_point) const {
  Index best = 0;
  double min_distance = infinity;
  for (Index k = 0; k < std::ssize(optima_) && optima_.size() > 1; ++k) {
    const RealVector offset = (constrained_point - optima_[k].centre).head(optima_[k].rates());
    const double distance = offset.dot(adjustments_[k].metric * offset);
    if (distance >= min_distance) continue;
    min_distance = distance;
    best = k;
  }
  return best;
}

template <class S>
RealVector Posterior<S>::compute_unadjusted_offset(Index optimum,
                                                   const RealVector& constrained_point) const {
  const RealMatrix& inverse = adjustments_[optimum].inverse;
  RealVector offset = constrained_point - optima_[optimum].centre;
  offset.head(inverse.rows()) = inverse * offset.head(inverse.rows());
  return offset;
}

template <class S>
double Posterior<S>::log_density(const RealVector& point) const {
  const auto [x, log_jacobian] = transform_with_jacobian(point);
  if (!box_.contains(x)) return -infinity;
  const Index k = nearest(x);
  const LocalOptimum<S>& optimum = optima_[k];
  if (optimum.dynamics.at(x).find_crossed_labels(optimum.dynamics.rates)) return -infinity;
  const RealVector offset = compute_unadjusted_offset(k, x);
  double value = surrogate_ ? quadratic(optimum.at, offset)
                            : optimum.likelihood->term(optimum.centre + offset, false).value;
  if (surrogate_ || problem_.data.holders.is_root()) {
    value += problem_.rate_prior.log_density(optimum.dynamics.modes, x) + log_jacobian -
             adjustments_[k].log_determinant;
  }
  return std::isnan(value) ? -infinity : value;
}

template <class S>
Target Posterior<S>::target() const {
  return {[this](const RealVector& point) { return log_density(point); },
          !surrogate_ && problem_.data.holders.size() > 1, optima_[0].rates() + 1};
}

// The log density with the quadratic likelihood, in the sampler's coordinates.
template <class S>
Evaluation Posterior<S>::approximate(Index optimum, const RealVector& point) const {
  const Evaluation& at = optima_[optimum].at;
  const CurvatureAdjustment& adjustment = adjustments_[optimum];
  const RealVector x = square_growth_rates(point);
  const RealVector offset = compute_unadjusted_offset(optimum, x);
  RealMatrix chain = RealMatrix::Identity(x.size(), x.size());
  chain.topLeftCorner(adjustment.inverse.rows(), adjustment.inverse.cols()) = adjustment.inverse;
  Evaluation result{quadratic(at, offset) - at.value - adjustment.log_determinant,
                    chain.transpose() * (at.gradient - at.curvature * offset),
                    chain.transpose() * at.curvature * chain};
  problem_.rate_prior.add_to(result, optima_[optimum].dynamics.modes, x);
  for (const Index i : sqrt_transformed_indices_) {
    const double root = point[i];
    const double pull = result.gradient[i];
    result.value += std::log(root);
    result.gradient[i] = 1 / root - 2 * root * pull;
    result.curvature.row(i) *= -2 * root;
    result.curvature.col(i) *= -2 * root;
    result.curvature(i, i) += 1 / (root * root) + std::max(2 * pull, 0.0);
  }
  return result;
}

template <class S>
std::vector<Peak> Posterior<S>::peaks() const {
  std::vector<Peak> peaks;
  for (Index k = 0; k < std::ssize(optima_); ++k) {
    RealVector start = optima_[k].centre;
    Box box = box_;
    for (const Index i : sqrt_transformed_indices_) {
      start[i] = std::sqrt(1 / std::sqrt(adjustments_[k].metric(i, i)) - start[i]);
      box.upper[i] = std::sqrt(-box_.lower[i]);
      box.lower[i] = 0;
    }
    const Maximum maximum =
        maximise([&](const RealVector& point) { return approximate(k, point); }, start, box);
    // No direction is proposed more widely than a uniform distribution over the box.
    RealMatrix precision = maximum.at.curvature;
    precision.diagonal().array() += 12 / (box.upper - box.lower).array().square();
    const RealMatrix covariance_cholesky = compute_covariance_cholesky(precision);
    peaks.push_back({maximum.point, covariance_cholesky,
                     optima_[k].at.value + maximum.at.value +
                         covariance_cholesky.diagonal().array().log().sum()});
  }
  return peaks;
}

template class Posterior<double>;
template class Posterior<Complex>;

}  // namespace bayesdyn
