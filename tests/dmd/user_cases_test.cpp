#include "dmd/signals.hpp"

// Inputs on which DMD tools commonly fail.
namespace bayesdyn::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

const std::vector<Tone> one_pair{{0.11, -0.01}};
const std::vector<Tone> two_pairs{{0.05, -0.01}, {0.17, -0.02}};

TEST(UserCasesMpi, NoiseFreeDataGiveExactEigenvalues) {
  for (const double mean : {0.0, 1e6}) {
    for (const double gaps : {0.0, 0.2}) {
      for (const FitOptions& options :
           {FitOptions{}, {.rank = 2}, {.rank = 6}, {.rank = 2, .prior = Prior::vmf}}) {
        SCOPED_TRACE(fmt::format("mean {}, gaps {}, rank {}, prior {}", mean, gaps,
                                 options.rank.value_or(0), static_cast<int>(options.prior)));
        const RealMatrix values = tones(one_pair, steps(50), 60).array() + mean;
        const FitSummary summary = fit_shared(with_gaps(values, gaps), options).summary;
        EXPECT_EQ(summary.rank, 2);
        EXPECT_EQ(summary.offset, mean > 0);
        EXPECT_TRUE(summary.diagnostics.converged);
        for (const ModeSummary& mode : summary.modes) {
          EXPECT_NEAR(mode.frequency.mean, 0.11, 1e-9);
          EXPECT_NEAR(mode.growth.mean, -0.01, 1e-8);
          EXPECT_LT(mode.growth.upper - mode.growth.lower, 1e-6);
          EXPECT_GT(mode.growth.upper, mode.growth.lower);
        }
      }
    }
  }
}

TEST(UserCases, TooHighARankIsReducedWithAReason) {
  const FitSummary few_rows =
      fit_shared(with_noise(tones(two_pairs, steps(80), 5), 0.05), {.rank = 8}).summary;
  expect_modes(few_rows, two_pairs);
  EXPECT_THAT(few_rows.notes,
              Contains(HasSubstr("no further mode stands above the noise; rank 4")));

  const Fit<double> crowded =
      fit_shared(with_noise(tones(two_pairs, steps(30), 40), 0.1), {.rank = 29});
  expect_modes(crowded.summary, two_pairs);
  EXPECT_LT(predict_all(crowded, Timeline::regular(300)).upper.maxCoeff(), 6);
}

TEST(UserCasesMpi, WhiteNoiseHasNoMode) {
  for (const FitOptions& options : {FitOptions{}, {.rank = 4}}) {
    const Fit<double> result = fit_shared(Random(1).normal_matrix(50, 50), options);
    EXPECT_EQ(result.summary.rank, 0);
    EXPECT_THAT(result.summary.notes, Contains("No mode stands above the noise."));
    EXPECT_NEAR(predict_all(result, Timeline::regular(60)).upper.mean(), 1.96, 0.1);
  }
}

TEST(UserCases, ANegativeEigenvalueIsAtTheNyquistFrequency) {
  const RealMatrix truth = tones({{0.5, std::log(0.9)}}, steps(40), 3);
  const Fit<double> result = fit_shared<double>(truth.topRows(30));
  EXPECT_EQ(result.summary.rank, 1);
  expect_modes(result.summary, {{0.5, std::log(0.9)}});
  EXPECT_LT(relative_error(predict_all(result, Timeline::regular(40)).mean, truth), 1e-8);
}

TEST(UserCasesMpi, EigenvaluesMayOutnumberSpatialDimensions) {
  const RealMatrix standing = tones(one_pair, steps(90), 1) * Random(2).normal_matrix(1, 70);
  const std::vector<Tone> three{{0.04}, {0.13}, {0.31}};
  for (const double noise : {0.0, 0.05}) {
    expect_modes(fit_shared(with_noise(standing, noise)).summary, one_pair);
    expect_modes(fit_shared(with_noise(tones(three, steps(200), 1), noise)).summary, three);
    expect_modes(fit_shared(with_gaps(with_noise(tones(three, steps(200), 2), noise), 0.3)).summary,
                 three);
  }
}

TEST(UserCases, PairsOfEqualDecayAndARealMode) {
  const std::vector<Tone> modes{{0.06, -0.02}, {0.19, -0.02}, {0, -0.05}};
  for (const Prior prior : {Prior::centred, Prior::vmf}) {
    const FitSummary summary =
        fit_shared(with_noise(tones(modes, steps(80), 50), 0.02), {.prior = prior}).summary;
    EXPECT_EQ(summary.rank, 5);
    expect_modes(summary, modes);
  }
}

TEST(UserCases, CloseTonesKeepTheirLabels) {
  const std::vector<Tone> modes{{1.00}, {1.05}};
  for (const Index count : {150, 400}) {
    const Timeline timeline = Timeline::regular(count, 0.05);
    const FitSummary summary =
        fit_shared(with_noise(tones(modes, timeline.times, 20), 0.2), {.chains = 6}, timeline)
            .summary;
    expect_modes(summary, modes);
    for (const ModeSummary& mode : summary.modes) EXPECT_LT(mode.frequency.sd, 0.005);
  }
}

TEST(UserCases, IntervalsGrowSmoothlyWithTheNoise) {
  const RealMatrix clean = tones(two_pairs, steps(60), 100);
  double previous = 0;
  for (const double noise : {0.001, 0.01, 0.1, 0.7}) {
    const FitSummary summary = fit_shared(with_noise(clean, noise), {.rank = 4}).summary;
    expect_modes(summary, two_pairs);
    const double width = summary.modes.at(0).frequency.sd / noise;
    EXPECT_NEAR(previous > 0 ? width / previous : 1, 1, 0.2);
    previous = width;
  }
}

// The root mean square error of frequencies and of growth rates, in their own standard deviations.
Eigen::Array2d standard_errors(const std::vector<Tone>& truth, const FitOptions& options, int sets,
                               const std::function<RealMatrix(std::uint64_t)>& data_of) {
  Eigen::Array2d squares = Eigen::Array2d::Zero();
  for (int seed = 1; seed <= sets; ++seed) {
    const FitSummary summary = fit_shared(data_of(seed), options).summary;
    EXPECT_EQ(summary.modes.size(), truth.size());
    for (const ModeSummary& mode : summary.modes) {
      const Tone& tone = mode.frequency.mean < 0.1 ? truth.front() : truth.back();
      squares[0] += std::pow((mode.frequency.mean - tone.frequency) / mode.frequency.sd, 2);
      squares[1] += std::pow((mode.growth.mean - tone.growth) / mode.growth.sd, 2);
    }
  }
  return (squares / (sets * std::ssize(truth))).sqrt();
}

TEST(UserCases, NoiseThatFadesWithTheSignalIsNoMode) {
  const auto data_of = [](std::uint64_t seed) -> RealMatrix {
    return tones(two_pairs, steps(120), 500, seed).array() *
           (1 + 0.2 * Random(seed, 3).normal_matrix(120, 500).array());
  };
  for (const std::uint64_t seed : {1, 2, 3, 4}) {
    const FitSummary summary = fit_shared(data_of(seed)).summary;
    expect_modes(summary, two_pairs);
    EXPECT_EQ(summary.forcing.chosen, Forcing::none);
  }
  EXPECT_LT(standard_errors(two_pairs, {.rank = 4, .draws = 200}, 30, data_of).maxCoeff(), 1.2);
}

TEST(UserCases, AJitterOfGainWidensTheGrowthRate) {
  const std::vector<Tone> truth{{0.11, -0.002}};
  const auto data_of = [&](std::uint64_t seed) {
    const RealVector gains = 1 + 0.05 * Random(seed, 3).normal_matrix(200, 1).array();
    return with_noise<double>(gains.asDiagonal() * tones(truth, steps(200), 20, seed), 0.01, seed);
  };
  EXPECT_NEAR(standard_errors(truth, {.rank = 2, .draws = 200}, 80, data_of)[1], 1, 0.18);
}

TEST(UserCases, MostlyZerosIsCalledAPoorFit) {
  RealMatrix values = with_gaps<double>(Random(3).normal_matrix(60, 150).cwiseAbs(), 0.87);
  values = values.array().isNaN().select(0, values);
  EXPECT_THAT(fit_shared(values).summary.notes, Contains(HasSubstr("The fit is poor")));
}

TEST(UserCases, NeitherTheUnitsNorTheOriginOfTimeMatter) {
  Timeline timeline = Timeline::regular(200, 0.01);
  const RealMatrix values = with_noise(tones({{5, -0.3}}, timeline.times, 10), 0.1);
  const ModeSummary plain = fit_shared(values, {}, timeline).summary.modes.at(0);
  EXPECT_NEAR(plain.frequency.mean, 5, 0.005);
  timeline.times.array() += 1.7e9;
  for (const double scale : {1e-12, 1.0, 1e12}) {
    const ModeSummary mode = fit_shared<double>(scale * values, {}, timeline).summary.modes.at(0);
    EXPECT_NEAR(mode.frequency.mean, plain.frequency.mean, 0.01 * plain.frequency.sd);
    EXPECT_NEAR(mode.growth.upper, plain.growth.upper, 0.01 * plain.growth.sd);
    EXPECT_NEAR(mode.amplitude.mean / scale, plain.amplitude.mean, 1e-4);
  }
}

TEST(UserCases, PredictionIsOneSmoothCurveWhateverTheWindow) {
  const Fit<double> result = fit_shared(with_noise(tones(two_pairs, steps(60), 8), 0.01));
  const RealVector fine = steps(280, 0.25).array() - 3;
  const Band<double> whole = predict_all(result, {fine});
  EXPECT_LT(relative_error(whole.mean, tones(two_pairs, fine, 8)), 0.01);
  EXPECT_LT(relative_error<double>(predict_all(result, {fine.segment(101, 7)}).upper,
                                   whole.upper.middleRows(101, 7)),
            1e-12);
}

TEST(UserCasesMpi, RunsShareEigenvaluesButNotAmplitudes) {
  for (const Index rows : {1, 30}) {
    Timeline timeline{RealVector(150), {0, 70, 100}};
    timeline.times << steps(70), steps(30).array() + 500.5, steps(50).array() - 20;
    RealMatrix truth(150, rows);
    truth << tones(two_pairs, steps(70), rows, 1), tones(two_pairs, steps(30), rows, 2),
        tones(two_pairs, steps(50), rows, 3);
    const Fit<double> result = fit_shared(with_noise(truth, 0.02), {}, timeline);
    expect_modes(result.summary, two_pairs);
    EXPECT_LT((predict_all(result, timeline).mean - truth).cwiseAbs().maxCoeff(), 0.05);
  }
}

TEST(UserCasesMpi, EveryKindOfGapAtOnce) {
  const RealMatrix truth = tones(two_pairs, steps(50), 200).array() + 15;
  RealMatrix values = with_gaps(with_noise(truth, 0.05), 0.3);
  values.row(0).setConstant(gap);
  values.row(20).setConstant(gap);
  values.col(199).setConstant(gap);
  const Fit<double> result = fit_shared(values);
  expect_modes(result.summary, two_pairs);
  EXPECT_EQ(result.summary.observed_rows, 199);
  const RealMatrix mean = predict_all(result, Timeline::regular(50)).mean;
  EXPECT_LT((mean - truth).leftCols(199).cwiseAbs().maxCoeff(), 0.15);
  EXPECT_TRUE(mean.col(199).array().isNaN().all());
}

TEST(UserCasesMpi, PeriodicGapsAddNoAliases) {
  for (const Index period : {4, 7, 10}) {
    for (const int seed : {1, 2, 3}) {
      SCOPED_TRACE(fmt::format("period {}, seed {}", period, seed));
      RealMatrix values = with_noise(tones({{0.083}}, steps(210), 2), 0.03, seed).array() + 5;
      for (Index t = 0; t < values.rows(); t += period) values(t, 1) = gap;
      expect_modes(fit_shared(values).summary, {{0.083}});
    }
  }
}

TEST(UserCasesMpi, ScalingEqualisesUnitsAndLeavesAConstantRowConstant) {
  RealMatrix values = with_noise(tones(one_pair, steps(100), 7), 0.05);
  values.col(0) = 1e6 * with_noise(tones({{0.3}}, steps(100), 1), 0.05, 2);
  values.col(6).setConstant(0.1);
  const Fit<double> result = fit_shared(values, {.scale = true});
  expect_modes(result.summary, {one_pair[0], {0.3}});
  const Band<double> band = predict_all(result, Timeline::regular(110));
  EXPECT_TRUE((band.mean.col(6).array() == 0.1).all() && (band.upper.col(6).array() == 0.1).all());
  EXPECT_LT(relative_error<double>(band.mean.col(0).head(100), values.col(0)), 0.3);
}

}  // namespace
}  // namespace bayesdyn::test
