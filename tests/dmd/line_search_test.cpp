#include "bayesdyn/linalg/dense.hpp"
#include "dmd/modes/basis.hpp"
#include "dmd/selection/line_pruning.hpp"
#include "dmd/selection/line_selection.hpp"
#include "dmd/selection/spectral_peaks.hpp"
#include "dmd/signals.hpp"
#include "support/processes.hpp"
#include "time_series/significance.hpp"

namespace bayesdyn::test {
namespace {

using std::numbers::pi;

// Every column of `values` is a coupled factor.
SearchData<double> make_coupled_data(const RealMatrix& values) {
  const TimeGrid grid(steps(values.rows()));
  return {grid,
          Lattice(grid.times, {0}, grid.step),
          {values, values.cols(), true, static_cast<double>(values.cols())}};
}

// Undamped pairs and an offset. Frequencies are in cycles per step.
LineModel make_line_model(const std::vector<double>& frequencies, Index time_count) {
  LineModel model{{{{}, true}}};
  for (const double frequency : frequencies)
    model.dynamics = model.dynamics.with(
        ModeKind::pair, {0, 2 * pi * frequency * static_cast<double>(time_count - 1)});
  return model;
}

LineResiduals<double> compute_residuals(const SearchData<double>& data, const LineModel& model) {
  LineResiduals<double> residuals(data, model);
  residuals.impute(data);
  return residuals;
}

TEST(LineRegression, WithoutLagsIsWilksTest) {
  const RealMatrix values = with_noise(tones({{0.1}, {0.3, 0, 0.4}}, steps(200), 3), 1.0);
  const SearchData<double> data = make_coupled_data(values);
  const LineModel model = make_line_model({0.1, 0.3}, 200);
  const auto compute_log_determinant = [&](Index column_count) {
    const RealMatrix design = model.evaluate_design<double>(data.grid).leftCols(column_count);
    const RealMatrix residual = values - design * least_squares(design, values);
    return hermitian_eigen<double>(residual.transpose() * residual).values.array().log().sum();
  };
  // Bartlett's factor is the residual degrees of freedom less (channels − columns + 1) / 2.
  const double statistic = (195 - 1) * (compute_log_determinant(3) - compute_log_determinant(5));
  const LineRegression<double> regression(data, compute_residuals(data, model), 0);
  EXPECT_NEAR(regression.test_columns({3, 4}), compute_log_p_value(statistic, 6), 1e-6);
}

TEST(LineRegression, DroppingColumnsEqualsFittingWithoutThem) {
  const SearchData<double> data = make_coupled_data(
      tones({{0.3}}, steps(300), 2) + simulate_autoregression<double>({0.7}, 300, 2, 1));
  LineRegression<double> swept(data, compute_residuals(data, make_line_model({0.3, 0.12}, 300)), 3);
  swept.drop_columns({3, 4});
  const LineRegression<double> refitted(data, compute_residuals(data, make_line_model({0.3}, 300)),
                                        3);
  EXPECT_NEAR(swept.test_columns({1, 2}) / refitted.test_columns({1, 2}), 1, 0.02);
}

TEST(LineRegression, RejectsASlowLineInRandomWalks) {
  int false_alarm_count = 0;
  for (std::uint64_t seed = 1; seed <= 100; ++seed) {
    const SearchData<double> data =
        make_coupled_data(simulate_autoregression<double>({1}, 200, 12, seed));
    LineModel model = make_line_model({0.008}, 200);
    model.has_slope = true;
    false_alarm_count +=
        LineRegression<double>(data, compute_residuals(data, model), 3).test_columns({1, 2}) <
                compute_log_search_level<double>(data.grid, 0.01)
            ? 1
            : 0;
  }
  EXPECT_LE(false_alarm_count, 1);
}

TEST(LinePruning, DropsACombOnAResonanceAndKeepsALineBesideIt) {
  constexpr Index count = 500;
  const SearchData<double> data =
      make_coupled_data(with_noise<double>(simulate_resonance({-0.02, 2 * pi * 0.1}, count, 1, 2) +
                                               0.3 * tones({{0.3}}, steps(count), 1),
                                           0.1));
  std::vector<double> frequencies{0.3};
  for (int bin = -4; bin <= 4; ++bin) frequencies.push_back(0.1 + static_cast<double>(bin) / count);
  LineModel model = make_line_model(frequencies, count);
  // The strongest line is tested only in a pass that drops no other.
  for (int pass = 0; pass < 2; ++pass) {
    const LineResiduals<double> residuals = compute_residuals(data, model);
    model.dynamics = model.dynamics.selected(
        prune_lines<double>(data, residuals, {data, residuals, 12}).kept_lines);
  }
  EXPECT_EQ(model.dynamics.rates, make_line_model({0.3}, count).dynamics.rates);
}

TEST(LinePruning, LeavesToTheTrendOnlyTheLinesThatStandInForIt) {
  constexpr Index count = 400;
  const RealMatrix parabola = 20 * RealVector::LinSpaced(count, 0, 1).cwiseAbs2();
  const SearchData<double> data =
      make_coupled_data(with_noise<double>(parabola + 3 * tones({{0.03}}, steps(count), 1), 0.3));
  LineModel model = make_line_model({0.03, 0.002}, count);
  model.has_slope = true;
  EXPECT_THAT(prune_slow_lines(data, compute_residuals(data, model)), testing::ElementsAre(0));
}

TEST(LineSelection, WeakAndSlightlyDampedLinesInWhiteNoiseStayWhatTheyAre) {
  const auto count_right_fits = [](const std::vector<Tone>& planted, Index row_count,
                                   Index time_count) {
    Index count = 0;
    for (std::uint64_t seed = 1; seed <= 30; ++seed) {
      const RealMatrix values =
          with_noise(tones(planted, steps(time_count), row_count, seed), 0.5, seed);
      const FitSummary summary = fit_shared(values, {.draws = 4, .max_sweeps = 4}).summary;
      count += summary.forcing.chosen == Forcing::none && summary.rank == 2 * std::ssize(planted)
                   ? 1
                   : 0;
    }
    return count;
  };
  EXPECT_GE(count_right_fits({{0.23, -0.008}}, 8, 60), 29);
  EXPECT_GE(count_right_fits(
                {{0.05, -0.001}, {0.13, -0.002}, {0.21, -0.001}, {0.3, -0.002}, {0.38, -0.001}},
                200, 120),
            29);
}

TEST(SpectralPeaks, AreFoundAboveASlopingSpectrum) {
  constexpr Index count = 2000;
  const TimeGrid grid(steps(count));
  const RealMatrix values = simulate_autoregression<double>({0.95}, count, 1, 3) +
                            0.5 * (2 * pi * 0.31 * steps(count)).array().cos().matrix();
  const std::vector<Span> spans{{0, count}};
  const std::vector<SpectralPeak> peaks =
      find_peaks_in_smooth_noise<double>({values, grid, spans, Coupling::joint, 1}, 0.01);
  ASSERT_EQ(peaks.size(), 1);
  EXPECT_NEAR(peaks[0].angular_frequency / (2 * pi * grid.span), 0.31, 0.2 / count);
}

TEST(SpectralPeaks, RepeatAtOneCycleAcrossALongGap) {
  RealVector times(100);
  times << steps(50), steps(50).array() + 1000;
  const TimeGrid grid(times);
  EXPECT_NEAR(find_alias_offsets(grid).at(0) / (2 * pi * grid.span), 1e-3, 1e-5);
  EXPECT_TRUE(find_alias_offsets(TimeGrid(steps(100))).empty());
}

}  // namespace
}  // namespace bayesdyn::test
