#include <ranges>
#include <set>

#include "bayesdyn/simulate/waves.hpp"
#include "dmd/signals.hpp"
#include "support/processes.hpp"

// Small records of the kinds that scientists fit with no options.
namespace bayesdyn::test {
namespace {

using std::numbers::pi;
using testing::Contains;
using testing::HasSubstr;

// Hides a fifth of each row, in blocks of `length`.
template <class S>
Matrix<S> add_block_gaps(Matrix<S> values, Index length) {
  Random random(3);
  for (Index d = 0; d < values.cols(); ++d) {
    for (Index t = length; t + 2 * length < values.rows(); t += length) {
      if (random.uniform() < 0.2) values.col(d).segment(t, length).setConstant(gap);
    }
  }
  return values;
}

const std::vector<Tone> building_modes{{0.04, -0.004}, {0.11, -0.01}, {0.17, -0.02}};

template <class S>
Matrix<S> simulate_building(Index time_count, Index sensor_count) {
  Matrix<S> values = 0.15 * Random(1).normal_matrix<S>(time_count, sensor_count);
  for (std::uint64_t seed = 1; const Tone& mode : building_modes) {
    ++seed;
    values += simulate_resonance<S>({mode.growth, 2 * pi * mode.frequency}, time_count, 1, seed) *
              Random(seed).normal_matrix<S>(1, sensor_count).normalized();
  }
  return values;
}

template <class S>
class RecordKindsMpi : public testing::Test {};
TYPED_TEST_SUITE(RecordKindsMpi, Scalars, );

TYPED_TEST(RecordKindsMpi, ABuildingHasMoreModesThanSensors) {
  using S = TypeParam;
  const Matrix<S> complete = simulate_building<S>(4000, 2);
  for (const Matrix<S>& values : {complete, add_block_gaps(complete, 50)}) {
    const FitSummary summary = fit_shared(values).summary;
    expect_modes(summary, building_modes);
    EXPECT_NEAR(summary.noise.mean, 0.15, 0.04);
    if (world().size() == 1) continue;
    const FitSummary serial =
        fit(Comm(), snapshots_from(Comm(), values, Timeline::regular(4000))).summary;
    for (const auto& [mode, expected] : std::views::zip(summary.modes, serial.modes)) {
      EXPECT_NEAR(mode.frequency.mean, expected.frequency.mean, 0.05 * expected.frequency.sd);
    }
  }
}

// The last two constituents are 1.5 cycles per record apart.
TYPED_TEST(RecordKindsMpi, ATideHasSteadyLinesAboveItsSurge) {
  using S = TypeParam;
  constexpr Index count = 3000;
  const std::vector<Tone> constituents{
      {0.0805, 0, 0.5}, {0.0833, 0, 0.2}, {0.0387, 0, 0.1}, {0.0418, 0, 0.2}, {0.0413, 0, 0.07}};
  const Matrix<S> complete =
      with_noise<S>(tones<S>(constituents, steps(count), 1) +
                        0.003 * simulate_autoregression<S>({1.77, -0.776}, count, 1, 1),
                    0.02);
  for (const Matrix<S>& values : {complete, add_block_gaps(complete, 60)}) {
    const FitSummary summary = fit_shared(values).summary;
    expect_modes(summary, constituents);
    EXPECT_THAT(summary.modes,
                testing::Each(testing::Field(&ModeSummary::inference, Inference::mcmc)));
  }
}

TEST(RecordKinds, ARingDownInColouredNoiseKeepsEveryResonance) {
  const std::vector<Tone> modes{{0.07, -0.003},
                                {0.114, -0.004, 0.5},
                                {0.136, -0.007, 0.3},
                                {0.326, -0.014, 0.4},
                                {0.407, -0.015}};
  expect_modes(fit_shared<double>(tones(modes, steps(2000), 1) +
                                  0.001 * simulate_autoregression<double>({0.9}, 2000, 1, 1))
                   .summary,
               modes);
}

TEST(RecordKinds, ManyStrongPairsAreAllListedOrTheStrongestWithANote) {
  std::vector<Tone> modes(21);
  for (int k = 0; k < 21; ++k)
    modes[k] = {0.02 + 0.021 * k + 0.001 * (k % 3), 0, k < 5 ? 2.0 : 1.0};
  const RealMatrix values = with_noise(tones(modes, steps(260), 100), 0.1);
  expect_modes(fit_shared(values).summary, modes);
  const FitSummary limited = fit_shared(values, {.max_rank = 10}).summary;
  expect_modes(limited, {modes.begin(), modes.begin() + 5});
  EXPECT_THAT(limited.notes, Contains(HasSubstr("the strongest are listed")));
}

TEST(RecordKinds, AWeakDailyCycleIsListedBesideWeatherAndSeasons) {
  const std::vector<Tone> cycles{{1.0 / 200, 0, 8}, {0.25, 0, 0.4}};
  const RealMatrix weather =
      simulate_autoregression<double>({0.9}, 800, 12, 1) * Random(2).normal_matrix(12, 60) / 3;
  expect_modes(fit_shared(with_noise<double>(weather + tones(cycles, steps(800), 60), 0.2)).summary,
               cycles);
}

TEST(RecordKinds, AnAcceleratingTrendIsForecastAndIsNoMode) {
  const Eigen::ArrayXd months = steps(460);
  const RealMatrix truth = with_noise<double>(
      (315 + 0.06 * months + 8e-5 * months.square()).matrix() + 3 * tones({{1.0 / 12}}, months, 1),
      0.25);
  const Fit<double> result = fit_shared<double>(truth.topRows(400));
  expect_modes(result.summary, {{1.0 / 12}});
  EXPECT_NEAR(result.summary.trend.value_or(TrendSummary{}).slope.mean, 0.06 + 8e-5 * 399, 0.002);
  const Band<double> band = predict_all(result, Timeline{months.tail(60)});
  EXPECT_LT((band.mean - truth.bottomRows(60)).norm() / std::sqrt(60), 0.7);
  EXPECT_GT(coverage(band, truth.bottomRows(60), band.mean.array().isFinite()), 0.85);
}

TEST(RecordKinds, AStepInTheMeanIsALevelShift) {
  RealMatrix values = with_noise(tones({{0.06}}, steps(240), 8), 0.3);
  values.bottomRows(100).rowwise() += 3 * Random(4).normal_matrix(1, 8).row(0);
  const FitSummary summary = fit_shared(values).summary;
  expect_modes(summary, {{0.06}});
  EXPECT_THAT(summary.trend.value_or(TrendSummary{}).level_shifts,
              testing::ElementsAre(testing::DoubleNear(140, 1e-9)));
}

TEST(RecordKinds, RandomWalksAreBroadbandWithoutModes) {
  for (const Index row_count : {1, 4, 16}) {
    const FitSummary summary =
        fit_shared(simulate_autoregression<double>({1}, 300, row_count, row_count)).summary;
    EXPECT_EQ(summary.rank, 0);
    if (!summary.trend) {
      EXPECT_THAT(summary.notes, Contains(HasSubstr("The spectrum is broadband")));
    }
  }
}

TEST(RecordKinds, ASimulationsFaintContinuumIsNoMode) {
  const std::vector<Tone> harmonics{{0.033, 0, 1}, {0.066, 0, 0.1}, {0.099, 0, 0.01}};
  const RealMatrix values = tones<double>(harmonics, steps(150), 200) +
                            1e-6 * simulate_autoregression<double>({1.6, -0.7}, 150, 30, 1) *
                                Random(2).normal_matrix(30, 200);
  const FitSummary summary = fit_shared(values).summary;
  expect_modes(summary, harmonics);
  EXPECT_EQ(summary.forcing.chosen, Forcing::none);
}

TEST(RecordKinds, TheRowsOffsetsDoNotChangeTheModes) {
  const RealMatrix values =
      simulate_building<double>(1000, 4) + tones<double>({{0.3, 0, 0.2}}, steps(1000), 4);
  const FitSummary summary = fit_shared(values).summary;
  const FitSummary shifted =
      fit_shared(RealMatrix(values.rowwise() + Eigen::RowVector4d(5, -3, 0, 40))).summary;
  ASSERT_EQ(summary.modes.size(), 4);
  ASSERT_EQ(shifted.modes.size(), 4);
  for (const auto& [mode, expected] : std::views::zip(shifted.modes, summary.modes))
    EXPECT_NEAR(mode.frequency.mean, expected.frequency.mean, 0.2 * expected.frequency.sd);
}

TEST(RecordKinds, AHoleInAFieldWithALargeMeanIsFilled) {
  const RealMatrix truth = with_noise<double>(
      (simulate_autoregression<double>({0.8}, 120, 8, 1) * Random(2).normal_matrix(8, 150) / 3)
              .array() +
          290,
      0.05);
  RealMatrix values = truth;
  values.block(50, 0, 20, 40).setConstant(gap);
  const Band<double> band = predict_all(fit_shared(values), Timeline::regular(120));
  EXPECT_LT((band.mean - truth).block(50, 0, 20, 40).norm() / std::sqrt(800), 0.07);
}

// The subspace model of these values has eigenvalues far outside the unit circle.
TEST(RecordKinds, AMovingFrontWithGapsIsFilled) {
  const RealMatrix truth = RealMatrix::NullaryExpr(1000, 8, [](Index t, Index d) {
    return std::tanh((static_cast<double>(d) / 7 - 0.1 - 8e-4 * static_cast<double>(t)) / 0.05);
  });
  const Fit<double> result = fit_shared(add_block_gaps(truth, 20));
  EXPECT_TRUE(result.summary.diagnostics.converged);
  EXPECT_LT(relative_error(predict_all(result, Timeline::regular(1000)).mean, truth), 0.02);
}

TEST(RecordKinds, ANoiseFreeChirpConverges) {
  const Eigen::ArrayXd times = steps(400);
  const Fit<double> result = fit_shared<double>((2 * pi * times * (0.05 + 2e-5 * times)).cos());
  EXPECT_TRUE(result.summary.diagnostics.converged);
  ASSERT_EQ(result.summary.modes.size(), 1);
  EXPECT_NEAR(result.summary.modes[0].frequency.mean, 0.058, 0.001);
}

TEST(RecordKinds, UnevenTimesResolveAFrequencyAboveNyquist) {
  RealVector times = RealVector::Zero(250);
  Random random(5);
  for (Index t = 1; t < times.size(); ++t) times[t] = times[t - 1] - std::log(random.uniform());
  const std::vector<Tone> modes{{0.07}, {1.3, 0, 0.6}};
  expect_modes(fit_shared(with_noise(tones(modes, times, 4), 0.2), {}, Timeline{times}).summary,
               modes);
}

TEST(RecordKinds, ALongGapLeavesSeveralCycleCountsOpen) {
  RealVector times(120);
  times << steps(60), steps(60).array() + 3000;
  const FitSummary summary =
      fit_shared(with_noise(tones({{0.11}}, times, 1), 0.7), {}, Timeline{times}).summary;
  expect_modes(summary, {{0.11}});
  EXPECT_GT(summary.diagnostics.peak_weights.size(), 1);
}

TEST(ForcedDiagnostics, ReportNoChainWhereNoneRan) {
  const Fit<double> result = fit_shared(simulate_building<double>(3000, 3));
  const FitDiagnostics& diagnostics = result.summary.diagnostics;
  EXPECT_EQ(diagnostics.chains, 0);
  EXPECT_TRUE(std::isnan(diagnostics.max_rhat));
  for (const ModeSummary& mode : result.summary.modes) {
    EXPECT_EQ(mode.inference, Inference::gaussian);
    EXPECT_TRUE(std::isnan(mode.rhat));
    EXPECT_NEAR(mode.damping_ratio.mean,
                -mode.growth.mean / std::hypot(mode.growth.mean, 2 * pi * mode.frequency.mean),
                1e-3);
  }
}

// Twice the log density's fall from its maximum is χ² with one degree of freedom for each
// parameter.
TEST(ForcedDiagnostics, TheLogDensityIsThatOfTheDraws) {
  const Draws draws = fit_shared<double>(tones({{0.11}}, steps(600), 1) +
                                         0.1 * simulate_autoregression<double>({0.8}, 600, 1, 1))
                          .draws;
  RealVector squares = RealVector::Zero(draws.noise.size());
  for (const RealVector& values :
       {RealVector(draws.frequency.row(0)), RealVector(draws.growth.row(0)), draws.noise}) {
    const RealVector centred = values.array() - values.mean();
    squares += centred.cwiseAbs2() * static_cast<double>(values.size()) / centred.squaredNorm();
  }
  const RealVector centred = squares.array() - squares.mean();
  EXPECT_NEAR(centred.dot(draws.log_density) / centred.squaredNorm(), -0.5, 0.05);
}

TEST(ForcedDiagnostics, APeakThatTheRankLeavesOutIsReported) {
  const RealMatrix values = with_noise(tones({{0.07}, {0.23, 0, 0.3}}, steps(300), 5), 0.2);
  EXPECT_THAT(fit_shared(values, {.rank = 2, .forcing = Forcing::none}).summary.unexplained_peaks,
              testing::ElementsAre(testing::DoubleNear(0.23, 1e-3)));
  EXPECT_THAT(fit_shared(values).summary.unexplained_peaks, testing::IsEmpty());
}

TEST(ForcedDiagnostics, ProgressNeverRunsBackwards) {
  std::vector<std::pair<std::string, double>> reports;
  const Progress progress(
      [&](std::string_view phase, double fraction) { reports.emplace_back(phase, fraction); });
  (void)fit(
      Comm(),
      waves<double>(Comm(), {.rows = 60, .times = 200, .modes = 1, .driven = true, .gaps = 0.2}),
      {}, progress);
  std::set<std::string> finished_phases;
  for (const auto& [earlier, later] : reports | std::views::pairwise) {
    if (earlier.first != later.first) finished_phases.insert(earlier.first);
    EXPECT_FALSE(finished_phases.contains(later.first)) << later.first;
    EXPECT_TRUE(earlier.first != later.first || earlier.second <= later.second) << later.first;
  }
  EXPECT_THAT(finished_phases, Contains("forces"));
}

TEST(ForcedOptions, StableHoldsUnderEveryForcing) {
  const Snapshots<double> data = waves<double>(Comm(), {.rows = 30,
                                                        .times = 400,
                                                        .frequency = {0.08},
                                                        .growth = {0.003},
                                                        .drift = 0.1,
                                                        .noise = 0.3});
  for (const Forcing forcing :
       {Forcing::automatic, Forcing::none, Forcing::additive, Forcing::multiplicative}) {
    const Draws draws = fit(Comm(), data, {.forcing = forcing, .stable = true, .draws = 100}).draws;
    ASSERT_GT(draws.growth.size(), 0);
    EXPECT_LE(draws.growth.maxCoeff(), 0);
  }
}

TEST(ForcedOptions, ForcesOfAnUnforcedFitAreAnInputError) {
  const Fit<double> result = fit_shared(with_noise(tones({{0.11}}, steps(60), 4), 0.1));
  EXPECT_THAT(input_error_of([&] { (void)forces_at(result.shared, Timeline::regular(60)); }),
              HasSubstr("no forces"));
}

}  // namespace
}  // namespace bayesdyn::test
