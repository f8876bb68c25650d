#include "bayesdyn/sampling/sampler.hpp"

#include "bayesdyn/core/random.hpp"
#include "support/support.hpp"

namespace bayesdyn::test {
namespace {

RealVector autoregressive_draws(double correlation, Index count) {
  Random random(4);
  RealVector draws(count);
  double state = random.normal();
  for (double& draw : draws) {
    draw = state = correlation * state + std::sqrt(1 - correlation * correlation) * random.normal();
  }
  return draws;
}

TEST(Diagnostics, EffectiveSizeOfAnAutoregressionMatchesTheory) {
  const Convergence found = diagnose(autoregressive_draws(0.6, 40'000), 4);
  EXPECT_NEAR(found.bulk_ess, 40'000 * (1 - 0.6) / (1 + 0.6), 800);
  EXPECT_TRUE(found.reached());
}

TEST(Diagnostics, RhatSeesAChainOfAnotherLocationOrScale) {
  RealVector shifted = autoregressive_draws(0, 4000);
  RealVector stretched = shifted;
  shifted.head(1000).array() += 1;
  stretched.head(1000) *= 3;
  EXPECT_GT(diagnose(shifted, 4).rhat, 1.05);
  EXPECT_GT(diagnose(stretched, 4).rhat, 1.05);
}

TEST(Diagnostics, ConstantsAreExactAndConverged) {
  const RealVector constant = RealVector::Constant(1000, 0.1);
  EXPECT_TRUE(diagnose(constant, 4).reached());
  EXPECT_EQ(summarise(constant).mean, 0.1);
  EXPECT_EQ(summarise(constant).sd, 0);
}

Peak unit_peak(Index dimension, double centre) {
  return {RealVector::Constant(dimension, centre), RealMatrix::Identity(dimension, dimension)};
}

// Weight 0.25 at (−6, −6) with sd 1, and weight 0.75 at (6, 6) with sd 0.7.
const Target two_peaks{[](const RealVector& x) {
  return std::log(0.25 * std::exp(-(x.array() + 6).square().sum() / 2) +
                  0.75 / 0.49 * std::exp(-(x.array() - 6).square().sum() / (2 * 0.49)));
}};

double share_of_second_peak(const Samples& samples) {
  return (samples.points.row(0).array() > 0).cast<double>().mean();
}

TEST(SamplerMpi, ExchangesFindAndWeighAPeakThatWasNotGiven) {
  const Samples samples = sample(world(), two_peaks, {unit_peak(2, -6)}, {.rungs = 5});
  EXPECT_NEAR(share_of_second_peak(samples), 0.75, 0.06);
  EXPECT_TRUE(samples.convergence.reached());
  EXPECT_THAT(samples.swap_rates, testing::Each(testing::DoubleNear(0.45, 0.25)));
}

TEST(SamplerMpi, WithoutExchangesThatPeakIsMissed) {
  const Samples samples = sample(world(), two_peaks, {unit_peak(2, -6)},
                                 {.max_sweeps = 2000, .rungs = 5, .exchanges = false});
  EXPECT_LT(share_of_second_peak(samples), 0.3);
}

TEST(SamplerMpi, JumpsCorrectTheGivenWeights) {
  const Samples samples = sample(world(), two_peaks, {unit_peak(2, -6), unit_peak(2, 6)}, {});
  EXPECT_NEAR(share_of_second_peak(samples), 0.75, 0.05);
}

TEST(SamplerMpi, RecoversASkewedDensityFromAPoorApproximation) {
  // Independent Gamma(2, 1) coordinates.
  const Target gamma{[](const RealVector& x) {
    return x.minCoeff() > 0 ? (x.array().log() - x.array()).sum() : -infinity;
  }};
  const Samples samples = sample(world(), gamma, {unit_peak(6, 1)}, {});
  EXPECT_TRUE(samples.convergence.reached());
  const Interval pooled = summarise(samples.points.reshaped());
  EXPECT_NEAR(pooled.mean, 2, 0.08);
  EXPECT_NEAR(pooled.sd, std::sqrt(2), 0.1);
}

TEST(SamplerMpi, FollowsACurvedRidge) {
  // x is standard normal, and y is x² plus noise of sd 0.3.
  const Target ridge{[](const RealVector& point) {
    return -(std::pow(point[0], 2) + std::pow((point[1] - point[0] * point[0]) / 0.3, 2)) / 2;
  }};
  const Peak peak{RealVector::Zero(2), RealVector{{1, 0.3}}.asDiagonal()};
  const Samples samples = sample(world(), ridge, {peak}, {});
  EXPECT_TRUE(samples.convergence.reached());
  EXPECT_LE(samples.sweeps, 4000);
  EXPECT_NEAR(summarise(samples.points.row(0).transpose()).sd, 1, 0.08);
  EXPECT_NEAR(samples.points.row(1).mean(), 1, 0.15);
}

TEST(SamplerMpi, DrawsDoNotDependOnTheRankCount) {
  const SamplerOptions options{.draws = 40, .max_sweeps = 100, .rungs = 3, .seed = 9};
  EXPECT_EQ(sample(world(), two_peaks, {unit_peak(2, 6)}, options).points,
            sample(Comm(), two_peaks, {unit_peak(2, 6)}, options).points);
}

TEST(SamplerMpi, SumsADistributedTargetOverRanks) {
  const Target shared{[](const RealVector& x) { return -x.squaredNorm() / (2 * world().size()); },
                      true};
  const Samples samples = sample(world(), shared, {unit_peak(3, 0)}, {});
  EXPECT_NEAR(summarise(samples.points.reshaped()).sd, 1, 0.05);
}

}  // namespace
}  // namespace bayesdyn::test
