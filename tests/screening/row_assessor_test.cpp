#include "screening/row_assessor.hpp"

#include <ranges>

#include "dmd/signals.hpp"
#include "screening/level_prior.hpp"
#include "screening/repeated_values.hpp"
#include "screening/row_sample.hpp"

namespace bayesdyn::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr double log_odds = 12;

template <class S>
RowAssessment<S> assess_series(const Vector<S>& series) {
  const Index count = series.size();
  const RowAssessor<S> assessor{
      Matrix<S>::Constant(count, 1, 1 / std::sqrt(count)), {{0, count}}, 24, 24, log_odds};
  return assessor.assess_rows(series)[0];
}

template <class S>
std::vector<Index> list_outliers(const Vector<S>& series) {
  return assess_series(series).outliers | std::views::transform(&Outlier<S>::snapshot) |
         std::ranges::to<std::vector>();
}

std::vector<Index> list_invalid_repeats(const RealVector& series) {
  return find_invalid_repeats<double>({series.data(), series.data() + series.size()}, log_odds);
}

template <class S = double>
Vector<S> make_noisy_tone(Index count = 400) {
  return with_noise(tones<S>({{0.031}}, steps(count), 1), 0.05);
}

TEST(RobustFilter, BurgFindsAPlantedAutoregression) {
  ComplexVector series = Random(1).normal_matrix<Complex>(20'000, 1);
  const Complex first(0.9, 0.4);
  const Complex second(-0.3, -0.2);
  for (Index t = 2; t < series.size(); ++t)
    series[t] += first * series[t - 1] + second * series[t - 2];
  ComplexVector innovations = series;
  const BurgFit<Complex> fit = fit_burg(innovations, 10, 10);
  ASSERT_EQ(fit.coefficients.size(), 2);
  EXPECT_LT(std::abs(fit.coefficients[0] - first) + std::abs(fit.coefficients[1] - second), 0.04);
  EXPECT_NEAR(innovations.cwiseAbs2().mean(), 1, 0.03);
  for (const Direction direction : {Direction::forward, Direction::backward}) {
    const FilterPass<Complex> pass = run_robust_filter(series, std::vector<bool>(series.size()),
                                                       {{0, series.size()}}, fit, direction);
    EXPECT_NEAR((series - pass.predictions).cwiseAbs2().mean(), 1, 0.03);
  }
}

TEST(RowAssessor, FindsASpikeAmongManyGappyRowsAndNothingElse) {
  RealMatrix rows = Random(1).normal_matrix(200, 50);
  Random random(2);
  for (double& value : rows.reshaped()) value = random.uniform() < 0.3 ? gap : value;
  rows(70, 31) = 15;
  const RowAssessor<double> assessor{
      RealMatrix::Constant(200, 1, 1 / std::sqrt(200.0)), {{0, 200}}, 4, 4, log_odds};
  for (const auto& [row, assessment] : std::views::enumerate(assessor.assess_rows(rows, 1))) {
    ASSERT_EQ(assessment.outliers.size(), row == 31 ? 1 : 0) << row;
    for (const Outlier<double>& outlier : assessment.outliers) EXPECT_EQ(outlier.snapshot, 70);
  }
}

TEST(RowAssessor, FindsSpikesWithinTheSignalsRangeAndAtBothEnds) {
  const auto check_series = []<class S>(Vector<S> series) {
    EXPECT_THAT(list_outliers(series), IsEmpty());
    const Vector<S> clean = series;
    series({0, 100, 101, 250, 399}).array() += 0.7;
    series[300] = 1e6;
    EXPECT_THAT(list_outliers(series), ElementsAre(0, 100, 101, 250, 300, 399));
    const RowAssessment<S> assessment = assess_series(series);
    EXPECT_NEAR(assessment.noise_sd, 0.055, 0.01);
    for (const auto& [t, prediction] : assessment.outliers)
      EXPECT_LT(std::abs(prediction - clean[t]), 0.2);
  };
  check_series(make_noisy_tone<double>());
  check_series(make_noisy_tone<Complex>());
}

TEST(RowAssessor, KeepsAStepAnImpactAndASurge) {
  RealVector step = make_noisy_tone();
  step.tail(130).array() += 40;
  EXPECT_THAT(list_outliers(step), IsEmpty());

  RealVector impact = 0.05 * Random(2).normal_matrix(2000, 1);
  impact.tail(1300) += 100 * tones({{0.13, -0.02}}, steps(1300), 1);
  EXPECT_THAT(list_outliers(impact), IsEmpty());

  RealVector surge = make_noisy_tone(3000);
  surge.array() += 8 * (-((steps(3000).array() - 1000) / 6).square()).exp();
  EXPECT_THAT(list_outliers(surge), IsEmpty());
}

TEST(RepeatedValues, ALongRunOfMarkersAndAStuckRunAreInvalid) {
  RealVector series = make_noisy_tone().array() + 10;
  series.segment(20, 200).setConstant(-99.99);
  series({300, 310}).setConstant(9999);
  EXPECT_EQ(list_invalid_repeats(series).size(), 202);

  series = make_noisy_tone();
  series.segment(201, 50).setConstant(series[200]);
  const std::vector<Index> stuck = list_invalid_repeats(series);
  ASSERT_EQ(stuck.size(), 50);
  EXPECT_EQ(stuck.front(), 201);
}

TEST(RepeatedValues, SaturationRestAndPlateausAreValid) {
  const RealVector tone = make_noisy_tone();
  EXPECT_THAT(list_invalid_repeats(tone.cwiseMax(0)), IsEmpty());
  EXPECT_THAT(list_invalid_repeats(tone.array().round()), IsEmpty());
  RealVector from_rest = tone.array() + 50;
  from_rest.head(100).setZero();
  EXPECT_THAT(list_invalid_repeats(from_rest), IsEmpty());
  EXPECT_THAT(list_invalid_repeats((3 * (steps(400).array() - 200.3)).tanh()), IsEmpty());
}

TEST(LevelPrior, PoolsChanceScatterButNotAnotherUnit) {
  std::vector<LevelEstimate> sample;
  for (const double z : Random(1).normal_matrix(200, 1).reshaped().eval())
    sample.push_back({std::exp(0.05 * z), 200});
  const LevelPrior prior(sample, log_odds);
  EXPECT_EQ(prior.shrink_level({1.12, 200}), prior.get_median());
  EXPECT_EQ(prior.shrink_level({1e6, 200}), 1e6);
  EXPECT_EQ(prior.shrink_level({1e-6, 200}), 1e-6);
  for (LevelEstimate& level : sample) level.sd = std::pow(level.sd, 20);
  EXPECT_NEAR(LevelPrior(sample, log_odds).shrink_level({3, 200}), 3, 0.03);
}

TEST(RowSampleMpi, DoesNotDependOnTheRanks) {
  RealMatrix values = steps(1000).transpose().replicate(3, 1);
  values.middleCols(0, 200).setConstant(gap);
  const Snapshots<double> data = shared_out(values);
  const RowSample<double> sample = sample_rows(world(), *data.source, data.range, 100, 10);
  EXPECT_EQ(sample.rows,
            sample_rows(Comm(), MemoryRows<double>(values), {0, 1000, 1000}, 100, 10).rows);
  ASSERT_EQ(sample.rows.size(), 80);
  for (Index d = 0; d < 80; ++d) EXPECT_EQ(sample.values(0, d), sample.rows[d]);
}

}  // namespace
}  // namespace bayesdyn::test
