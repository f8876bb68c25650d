#include "time_series/trend.hpp"

#include <algorithm>
#include <numbers>
#include <vector>

#include "bayesdyn/core/random.hpp"
#include "bayesdyn/gp/kernel.hpp"
#include "bayesdyn/linalg/dense.hpp"
#include "core/tuning.hpp"
#include "linalg/products.hpp"
#include "time_series/observed_regression.hpp"

namespace bayesdyn {
namespace {

// The means of the rows of `values` in equal intervals of time. Column 0 is the mean time.
RealMatrix compute_block_means(const RealVector& times, const RealMatrix& values,
                               const std::vector<Index>& observed) {
  const Index count = trend_block_count;
  RealMatrix sums = RealMatrix::Zero(count, values.cols() + 1);
  RealVector sizes = RealVector::Zero(count);
  for (const Index t : observed) {
    const Index block =
        std::min(static_cast<Index>(times[t] * static_cast<double>(count)), count - 1);
    sums(block, 0) += times[t];
    sums.row(block).tail(values.cols()) += values.row(t);
    ++sizes[block];
  }
  Index kept = 0;
  for (Index block = 0; block < count; ++block) {
    if (sizes[block] > 0) sums.row(kept++) = sums.row(block) / sizes[block];
  }
  return sums.topRows(kept);
}

// Of a trend of unit force that starts from rest.
RealMatrix compute_trend_covariance(const RealVector& row_times, const RealVector& column_times,
                                    bool has_slope) {
  return RealMatrix::NullaryExpr(row_times.size(), column_times.size(), [&](Index i, Index j) {
    const auto [earlier, later] = std::minmax(row_times[i], column_times[j]);
    return has_slope ? earlier * earlier * (3 * later - earlier) / 6 : earlier;
  });
}

RealMatrix make_line_design(const RealVector& times) {
  RealMatrix design = RealMatrix::Ones(times.size(), 2);
  design.col(1) = times;
  return design;
}

// The noise covariances of a grid with equal prior weights: two smoothnesses, time scales from one
// block to an eighth of the record, and four shares of white noise.
std::vector<RealMatrix> list_noise_covariances(const RealVector& times) {
  std::vector<RealMatrix> covariances{RealMatrix::Identity(times.size(), times.size())};
  for (const gp::Kernel kernel : {gp::Kernel::matern12, gp::Kernel::matern32}) {
    for (double length_scale = 0.125; length_scale * static_cast<double>(times.size()) > 0.6;
         length_scale /= 2.5) {
      const RealMatrix correlated = gp::Process{kernel, length_scale, 1}.covariance(times);
      for (const double white : {1e-3, 3e-2, 0.3, 3.0})
        covariances.emplace_back(correlated + white * covariances[0]);
    }
  }
  return covariances;
}

struct Evidence {
  double log_value = -infinity;
  double scale = 0;  // The factor on the covariance.
};

// The level has a flat prior, the scale takes its optimum, and a slope has the given variance.
Evidence compute_evidence(const RealMatrix& covariance, const RealMatrix& means,
                          std::optional<double> slope_variance) {
  const Index regressors = slope_variance ? 2 : 1;
  const Index parts = means.cols() - 1;
  RealMatrix columns(means.rows(), regressors + parts);
  columns << make_line_design(means.col(0)).leftCols(regressors), means.rightCols(parts);
  const RealMatrix lower = factorize_gram(covariance);
  const RealMatrix root = factorize_gram(multiply_adjoint(columns, cholesky_solve(lower, columns)));
  const auto dof = static_cast<double>(means.rows() - regressors);
  const double scale =
      root.bottomRightCorner(parts, parts).squaredNorm() / (dof * static_cast<double>(parts));
  double log_value = -lower.diagonal().array().log().sum() -
                     root.diagonal().head(regressors).array().log().sum() -
                     dof / 2 * (std::log(2 * std::numbers::pi * scale) + 1);
  if (slope_variance) {
    const double slope_square = root.col(1).tail(parts).squaredNorm() / std::pow(root(1, 1), 2) /
                                static_cast<double>(parts);
    log_value -=
        (std::log(2 * std::numbers::pi * *slope_variance) + slope_square / *slope_variance) / 2;
  }
  return {static_cast<double>(parts) * log_value, scale};
}

double compute_log_mean_exp(const std::vector<double>& logs) {
  const Eigen::Map<const Eigen::ArrayXd> values(logs.data(), std::ssize(logs));
  return values.maxCoeff() + std::log((values - values.maxCoeff()).exp().mean());
}

// A prior draw of trend and noise, corrected by kriging on its misfit to the block means.
RealMatrix draw_level(const RealVector& times, const std::vector<Index>& observed,
                      const RealMatrix& means, const RealMatrix& noise_covariance,
                      double force_variance, bool has_slope) {
  const Index parts = means.cols() - 1;
  Random random(0);
  RealMatrix level = RealMatrix::Zero(times.size(), parts);
  for (Index j = 0; j < parts; ++j) {
    double slope = 0;
    for (Index t = 1; t < times.size(); ++t) {
      const double interval = times[t] - times[t - 1];
      const double change = std::sqrt(force_variance * interval) * random.normal();
      level(t, j) = level(t - 1, j) + (has_slope ? (slope + change / 2) * interval : change);
      slope += change;
    }
  }
  const RealVector block_times = means.col(0);
  RealMatrix misfit =
      means.rightCols(parts) - compute_block_means(times, level, observed).rightCols(parts) -
      multiply(factorize_gram(noise_covariance), random.normal_matrix(means.rows(), parts));
  const RealMatrix whitening = lower_inverse(factorize_gram<double>(
      noise_covariance +
      force_variance * compute_trend_covariance(block_times, block_times, has_slope)));
  misfit = multiply(whitening, misfit);
  const Index regressors = has_slope ? 2 : 1;
  add_product(level, make_line_design(times).leftCols(regressors),
              subtract_regression(
                  multiply(whitening, make_line_design(block_times).leftCols(regressors)), misfit));
  add_product(level, compute_trend_covariance(times, block_times, has_slope),
              multiply_adjoint(whitening, misfit), force_variance);
  return level;
}

std::vector<Index> list_observed_rows(const RealMatrix& parts) {
  std::vector<Index> observed;
  for (Index t = 0; t < parts.rows(); ++t) {
    if (!parts.row(t).hasNaN()) observed.push_back(t);
  }
  return observed;
}

// One kind of trend, summed over the grids of the noise and of the force.
struct TrendPosterior {
  bool has_slope = false;
  double log_evidence = 0;
  double mean_force_variance = 0;
  // The grid point that adds the most to that mean.
  RealMatrix typical_noise{};
  double typical_force_variance = 0;
};

// `force_ratios` are the force's variances over the noise's. A ratio of zero has a point mass.
TrendPosterior compute_trend_posterior(const RealMatrix& means,
                                       const std::vector<RealMatrix>& noise_covariances,
                                       const std::vector<double>& force_ratios,
                                       std::optional<double> slope_variance) {
  TrendPosterior posterior{slope_variance.has_value()};
  const RealMatrix trend_covariance =
      compute_trend_covariance(means.col(0), means.col(0), posterior.has_slope);
  const auto ratio_count = static_cast<double>(force_ratios.size());
  const double zero_probability = ratio_count == 1       ? 1
                                  : force_ratios[0] == 0 ? tuning.point_mass_probability
                                                         : 0;
  std::vector<double> log_values;
  std::vector<double> force_variances;
  double max_log_term = -infinity;
  for (const RealMatrix& noise : noise_covariances) {
    for (const double ratio : force_ratios) {
      const Evidence evidence =
          compute_evidence(noise + ratio * trend_covariance, means, slope_variance);
      const double prior =
          ratio == 0 ? zero_probability
                     : (1 - zero_probability) / (ratio_count - (zero_probability > 0 ? 1 : 0));
      log_values.push_back(evidence.log_value + std::log(prior * ratio_count));
      force_variances.push_back(ratio * evidence.scale);
      const double log_term = log_values.back() + std::log(force_variances.back() + 1e-300);
      if (log_term <= max_log_term) continue;
      max_log_term = log_term;
      posterior.typical_noise = evidence.scale * noise;
      posterior.typical_force_variance = force_variances.back();
    }
  }
  posterior.log_evidence = compute_log_mean_exp(log_values);
  for (std::size_t i = 0; i < log_values.size(); ++i) {
    posterior.mean_force_variance += std::exp(log_values[i] - posterior.log_evidence) *
                                     force_variances[i] / static_cast<double>(log_values.size());
  }
  return posterior;
}

// No trend, a random walk and an integrated one. Empty if the series is constant or too short.
std::vector<TrendPosterior> compare_trends(const RealMatrix& means) {
  if (means.rows() <= tuning.snapshots_per_regressor) return {};
  // A line over the record has a twelfth of its squared slope as its variance.
  const RealMatrix values = means.rightCols(means.cols() - 1);
  const double slope_variance = 12 * (values.rowwise() - values.colwise().mean()).squaredNorm() /
                                static_cast<double>(values.size());
  if (!(slope_variance > 0)) return {};

  // From a force that the noise hides to one that hides the noise, in factors of four.
  const auto list_ratios = [&](std::vector<double> ratios, int exponent) {
    while (ratios.back() < std::pow(static_cast<double>(means.rows()), exponent))
      ratios.push_back(std::max(4 * ratios.back(), 4.0));
    return ratios;
  };
  const std::vector<RealMatrix> noise = list_noise_covariances(means.col(0));
  return {compute_trend_posterior(means, noise, {0}, {}),
          compute_trend_posterior(means, noise, list_ratios({4}, 2), {}),
          compute_trend_posterior(means, noise, list_ratios({0}, 4), slope_variance)};
}

}  // namespace

std::optional<TrendFit> fit_trend(const RealVector& times, const RealMatrix& parts) {
  const std::vector<Index> observed = list_observed_rows(parts);
  const RealMatrix means = compute_block_means(times, parts, observed);
  const std::vector<TrendPosterior> posteriors = compare_trends(means);
  if (posteriors.empty() ||
      compute_log_mean_exp({posteriors[1].log_evidence, posteriors[2].log_evidence}) <=
          posteriors[0].log_evidence)
    return {};
  const double slope_probability =
      1 / (1 + std::exp(posteriors[1].log_evidence - posteriors[2].log_evidence));
  const TrendPosterior& best = posteriors[slope_probability < 0.5 ? 1 : 2];
  return TrendFit{slope_probability, (1 - slope_probability) * posteriors[1].mean_force_variance,
                  slope_probability * posteriors[2].mean_force_variance,
                  draw_level(times, observed, means, best.typical_noise,
                             best.typical_force_variance, best.has_slope)};
}

double compute_trend_log_evidence(const RealVector& times, const RealMatrix& parts) {
  const std::vector<TrendPosterior> posteriors =
      compare_trends(compute_block_means(times, parts, list_observed_rows(parts)));
  return posteriors.empty()
             ? gap
             : std::ranges::max(posteriors, {}, &TrendPosterior::log_evidence).log_evidence;
}

}  // namespace bayesdyn
