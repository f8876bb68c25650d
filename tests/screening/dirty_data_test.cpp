#include <numeric>
#include <ranges>

#include "dmd/signals.hpp"

namespace bayesdyn::test {
namespace {

const std::vector<Tone> planted_tones{{0.06, -0.001}, {0.19, -0.002, 0.6}};

RealMatrix make_clean_record(Index row_count, std::uint64_t seed = 1, Index time_count = 200) {
  return with_noise(tones(planted_tones, steps(time_count), row_count, seed), 0.2, seed);
}

// The fit's outliers on every rank, as 1 in a matrix of the data's shape.
RealMatrix gather_outliers(const Fit<double>& result) {
  RealMatrix is_outlier = RealMatrix::Zero(result.shared.timeline.size(), result.summary.rows);
  for (const auto& [row, snapshot] : result.outliers) is_outlier(snapshot, row) = 1;
  world().sum_in_place(is_outlier);
  return is_outlier;
}

void expect_same_modes(const FitSummary& actual, const FitSummary& expected,
                       double tolerance_in_sd) {
  ASSERT_EQ(actual.modes.size(), expected.modes.size());
  for (const auto& [mode, reference] : std::views::zip(actual.modes, expected.modes)) {
    EXPECT_NEAR(mode.frequency.mean, reference.frequency.mean,
                tolerance_in_sd * reference.frequency.sd);
    EXPECT_NEAR(mode.frequency.sd / reference.frequency.sd, 1, tolerance_in_sd / 2);
  }
}

TEST(DirtyDataMpi, SpikesAreFoundInFewRowsAndInManyRows) {
  for (const Index row_count : {2, 12, 3000}) {
    SCOPED_TRACE(row_count);
    RealMatrix values = make_clean_record(row_count);
    RealMatrix is_spike = RealMatrix::Zero(200, row_count);
    Random random(3);
    for (Index i = 0; i < values.size(); ++i) {
      if (random.uniform() > 0.02) continue;
      values(i) += random.uniform(4, 30) * (random.uniform() < 0.5 ? 1 : -1);
      is_spike(i) = 1;
    }
    const Fit<double> result = fit_shared(values);
    expect_modes(result.summary, planted_tones);
    EXPECT_EQ((gather_outliers(result) - is_spike).cwiseAbs().sum(), 0);
    EXPECT_EQ(result.summary.outlier_count, is_spike.sum());
    EXPECT_EQ(result.summary.observed_entries, values.size());
    EXPECT_NEAR(result.summary.rmse, 0.2, 0.02);
    EXPECT_GT(fit_shared(values, {.draws = 4, .outliers = OutlierPolicy::keep}).summary.rmse, 1);
  }
}

TEST(DirtyData, CleanDataAreFittedAsWithoutScreening) {
  for (const Index row_count : {1, 8, 30, 2000}) {
    const RealMatrix values = make_clean_record(row_count, row_count);
    const FitSummary summary = fit_shared(values).summary;
    EXPECT_EQ(summary.outlier_count, 0);
    expect_same_modes(
        summary,
        fit_shared(values, {.noise = NoiseSharing::shared, .outliers = OutlierPolicy::keep})
            .summary,
        0.1);
  }
}

TEST(DirtyDataMpi, NoRowsUnitChangesTheModes) {
  for (const Index row_count : {5, 2000}) {
    RealMatrix values = make_clean_record(row_count);
    const Fit<double> reference = fit_shared(values);
    values.col(1) *= 1e6;
    values.col(3) *= 1e-6;
    const Fit<double> result = fit_shared(values);
    expect_same_modes(result.summary, reference.summary, 0.3);
    const auto get_width = [](const Fit<double>& fitted) {
      const Band<double> band = predict_all(fitted, Timeline::regular(210));
      return RealVector((band.upper - band.lower).row(209));
    };
    const RealVector ratios = get_width(result).cwiseQuotient(get_width(reference));
    EXPECT_NEAR(ratios[1] / 1e6, 1, 0.15);
    EXPECT_NEAR(ratios[3] / 1e-6, 1, 0.15);
  }
}

TEST(DirtyData, UnequalNoiseAtUnevenTimesReachesTheAccuracyOfKnownWeights) {
  RealVector times = -Random(4).normal_matrix<Complex>(250, 1).cwiseAbs2();
  std::partial_sum(times.begin(), times.end(), times.begin());
  const Timeline timeline{-times};
  const RealVector levels = RealVector::LinSpaced(5, std::log(0.01), 0).array().exp();
  const RealMatrix values = tones(planted_tones, timeline.times, 5) +
                            Random(5).normal_matrix(250, 5) * levels.asDiagonal();
  Snapshots<double> weighted = shared_out(values, timeline);
  weighted.weights = levels.cwiseAbs2().cwiseInverse();
  const FitSummary summary = fit_shared(values, {}, timeline).summary;
  expect_modes(summary, planted_tones);
  expect_same_modes(summary, fit(world(), weighted, {.noise = NoiseSharing::shared}).summary, 0.5);
}

TEST(DirtyData, StuckAndWildSensorsAndSharedMarkersLoseTheirInfluence) {
  RealMatrix values = make_clean_record(6);
  values.col(0).tail(80).setConstant(values(119, 0));
  values.col(1).segment(50, 70) += 50 * Random(6).normal_matrix(70, 1);
  values.row(30).setConstant(999);
  const Fit<double> result = fit_shared(values);
  expect_modes(result.summary, planted_tones);
  const RealMatrix is_outlier = gather_outliers(result);
  EXPECT_EQ(is_outlier.col(0).sum(), 81);
  EXPECT_EQ(is_outlier.rightCols(4).sum(), 4);
}

TEST(DirtyDataMpi, AStuckSensorLeavesAFieldCompleteAndKeepsItsNoiseLevel) {
  RealMatrix values = make_clean_record(100);
  values.col(50).tail(120).setConstant(values(79, 50));
  const Fit<double> result = fit_shared(values);
  EXPECT_EQ(result.summary.outlier_count, 120);
  EXPECT_EQ(result.rows.observed.rows(), 0);
  const Band<double> band = predict_all(result, Timeline::regular(200));
  EXPECT_NEAR((band.upper - band.lower).col(50).mean(), 2 * 1.96 * 0.2, 0.12);
}

TEST(DirtyDataMpi, ExtremesThatRowsShareStaySignal) {
  for (const Index row_count : {6, 300}) {
    SCOPED_TRACE(row_count);
    const RealMatrix clean = make_clean_record(row_count);
    const RealMatrix pattern = 30 * Random(7).normal_matrix(1, row_count);
    RealMatrix impact = clean;
    impact.middleRows(90, 3) += Eigen::Vector3d(1, -0.3, 0.1) * pattern;
    RealMatrix surge = clean;
    surge += (-((steps(200).array() - 120) / 2).square()).exp().matrix() * pattern;
    const RealMatrix front = clean + RealMatrix::NullaryExpr(200, row_count, [&](Index t, Index d) {
                               return t > 40 + 100 * d / row_count ? 20.0 : 0.0;
                             });
    for (const RealMatrix& values : {impact, surge, front})
      EXPECT_EQ(fit_shared(values, {.draws = 4}).summary.outlier_count, 0);
  }
}

TEST(DirtyDataMpi, EachVariableHasItsOwnErrors) {
  RealMatrix values = make_clean_record(100);
  values.rightCols(50) *= 1000;
  values(17, 70) = 1e6;
  Snapshots<double> data = shared_out(values);
  data.variable_starts = {0, 50};
  const FitSummary summary = fit(world(), data).summary;
  ASSERT_EQ(summary.variables.size(), 2);
  EXPECT_NEAR(summary.variables[0].noise, 0.2, 0.01);
  EXPECT_NEAR(summary.variables[1].noise, 200, 10);
  EXPECT_NEAR(summary.variables[1].rmse, 200, 10);
  EXPECT_EQ(summary.variables[0].outlier_count, 0);
  EXPECT_EQ(summary.variables[1].outlier_count, 1);
  data.variable_starts = {0, 100};
  EXPECT_THROW(fit(world(), data), InputError);
}

TEST(TransformMpi, BandsStayInRangeAndHoldValuesOnTheBounds) {
  const Eigen::ArrayXXd latent = 1.5 * make_clean_record(12, 1, 300).array();
  const RealMatrix rain = (latent > -2).select(latent.exp(), 0.0);
  const RealMatrix ice =
      (latent.abs() < 2.5).select(1 / (1 + (-latent).exp()), (latent > 0).cast<double>());
  for (const auto& [transform, truth] :
       {std::pair(Transform::log, rain), std::pair(Transform::logit, ice)}) {
    const Fit<double> result = fit_shared<double>(truth.topRows(260), {.transform = transform});
    const Band<double> band = predict_all(result, Timeline::regular(300));
    EXPECT_EQ(band.lower.minCoeff(), 0);
    EXPECT_TRUE(transform == Transform::log || band.upper.maxCoeff() == 1);
    EXPECT_NEAR(coverage(band, truth, steps(300).replicate(1, 12).array() >= 260), 0.95, 0.035);
  }
  EXPECT_THROW(fit_shared<double>(latent, {.transform = Transform::log}), InputError);
  EXPECT_THROW(fit_shared<double>(rain, {.transform = Transform::logit}), InputError);
  EXPECT_THROW(fit_shared<Complex>(rain.cast<Complex>(), {.transform = Transform::log}),
               InputError);
}

TEST(NoiseCycleMpi, BandsHoldInBothSeasons) {
  const Eigen::ArrayXXd season =
      (steps(720).array() * std::numbers::pi / 6 + 0.3).cos().replicate(1, 30);
  const RealMatrix truth = tones({{1.0 / 12, 0, 4}}, steps(720), 30).array() +
                           (1 + 0.5 * season) * Random(8).normal_matrix(720, 30).array();
  const Band<double> band =
      predict_all(fit_shared<double>(truth.topRows(480)), Timeline::regular(720));
  const auto is_forecast = (steps(720).replicate(1, 30).array() >= 480).eval();
  EXPECT_NEAR(coverage(band, truth, is_forecast && season > 0.5), 0.95, 0.02);
  EXPECT_NEAR(coverage(band, truth, is_forecast && season < -0.5), 0.95, 0.025);
}

}  // namespace
}  // namespace bayesdyn::test
