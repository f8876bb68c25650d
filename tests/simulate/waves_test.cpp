#include "bayesdyn/simulate/waves.hpp"

#include <numbers>

#include "bayesdyn/simulate/equations.hpp"
#include "bayesdyn/simulate/forced.hpp"
#include "support/support.hpp"

namespace bayesdyn {
namespace {

using ::testing::HasSubstr;

template <class S>
Matrix<S> values_of(const Snapshots<S>& data) {
  Matrix<S> buffer;
  return data.source->read(0, data.source->rows(), buffer);
}

TEST(WavesMpi, DoNotDependOnRankCountOrBlocks) {
  const WavesOptions options{.rows = 601,
                             .times = 37,
                             .random_shapes = true,
                             .time_correlation = 0.5,
                             .smoothing = 2,
                             .gaps = 0.2,
                             .jitter = 0.5};
  const RealMatrix whole = values_of(streamed_waves<double>(Comm(), options));
  const RealMatrix parts =
      test::world().gather_columns(values_of(waves<double>(test::world(), options)));
  EXPECT_TRUE(
      (whole.array() == parts.array() || (whole.array().isNaN() && parts.array().isNaN())).all());
  EXPECT_NEAR(whole.array().isNaN().cast<double>().mean(), 0.2, 0.01);
}

TEST(Waves, FollowThePlantedEigenvalue) {
  const WavesOptions options{.rows = 40,
                             .times = 20,
                             .step = 0.5,
                             .width = 8,
                             .frequency = {0.3},
                             .growth = {-0.1},
                             .amplitude = {2},
                             .noise = 0};
  const Complex eigenvalue = std::exp(0.5 * Complex{-0.1, 0.6 * std::numbers::pi});
  const ComplexMatrix z = values_of(waves<Complex>(Comm(), options));
  EXPECT_LT(test::relative_error<Complex>(z.bottomRows(19), eigenvalue * z.topRows(19)), 1e-13);
  const RealMatrix y = values_of(waves<double>(Comm(), options));
  EXPECT_LT(test::relative_error<double>(y, std::numbers::sqrt2 * z.real()), 1e-13);
  EXPECT_NEAR(y.row(0).norm() / std::sqrt(40), 2, 1e-12);
}

TEST(Waves, NoiseHasTheStatedLevelAndCorrelations) {
  const RealMatrix y = values_of(waves<double>(Comm(), {.rows = 4000,
                                                        .times = 200,
                                                        .modes = 0,
                                                        .noise = 3,
                                                        .time_correlation = 0.8,
                                                        .smoothing = 2}));
  const double variance = y.array().square().mean();
  EXPECT_NEAR(variance, 9, 0.3);
  EXPECT_NEAR(y.topRows(199).cwiseProduct(y.bottomRows(199)).mean() / variance, 0.8, 0.01);
  EXPECT_NEAR(y.leftCols(3998).cwiseProduct(y.rightCols(3998)).mean() / variance, std::exp(-0.25),
              0.01);
}

TEST(Waves, RefuseOptionsThatMakeNoSense) {
  const auto error = [](const WavesOptions& options) {
    return test::input_error_of([&] { waves<double>(Comm(), options); });
  };
  EXPECT_THAT(error({.rows = 0}), HasSubstr("one row"));
  EXPECT_THAT(error({.growth = {1, 2}}), HasSubstr("2 values of growth were given for 3 modes"));
  EXPECT_THAT(error({.growth = {100}}), HasSubstr("grows beyond"));
  EXPECT_THAT(error({.gaps = 1}), HasSubstr("gaps"));
  EXPECT_THAT(error({.times = 1'000'000, .smoothing = 1000}), HasSubstr("smoothing × times"));
}

TEST(Forced, RefusesAnInfiniteAmplitude) {
  const ForcedOptions options{.force = {.amplitude = infinity}};
  EXPECT_THAT(test::input_error_of([&] { simulate_forced(additive_system(), options); }),
              HasSubstr("amplitude"));
}

TEST(Equations, BreatherMatchesTheClosedForm) {
  const Solution<Complex> solution = schrodinger_breather();
  double worst = 0;
  for (Index t = 0; t < solution.values.rows(); ++t) {
    const double time = solution.timeline.times[t];
    for (Index i = 0; i < solution.x.size(); ++i) {
      const double x = solution.x[i];
      const Complex exact = std::polar(4.0, time / 2) *
                            (std::cosh(3 * x) + std::polar(3 * std::cosh(x), 4 * time)) /
                            (std::cosh(4 * x) + 4 * std::cosh(2 * x) + 3 * std::cos(4 * time));
      worst = std::max(worst, std::abs(solution.values(t, i) - exact));
    }
  }
  EXPECT_LT(worst, 0.02);  // What 256 points resolve of the narrowest peak.
}

TEST(Equations, BurgersPulseKeepsItsMassAndMovesRight) {
  const Solution<double> solution = burgers_pulse();
  EXPECT_NEAR(solution.values.row(30).sum() / solution.values.row(0).sum(), 1, 1e-10);
  Index peak = 0;
  solution.values.row(30).maxCoeff(&peak);
  EXPECT_GT(solution.x[peak], 3);
}

}  // namespace
}  // namespace bayesdyn
