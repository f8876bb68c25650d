#include <numbers>

#include "bayesdyn/baselines/baseline.hpp"
#include "bayesdyn/linalg/dense.hpp"
#include "support/snapshots.hpp"

namespace bayesdyn::test {
namespace {

using testing::HasSubstr;

// The share of the hidden values' real parts within their bands.
template <class S>
double hidden_coverage(const Baseline<S>& result, const Matrix<S>& truth, const Matrix<S>& given) {
  const RealMatrix lower = world().gather_columns(result.lower).real();
  const RealMatrix upper = world().gather_columns(result.upper).real();
  double inside = 0;
  double hidden = 0;
  for (Index i = 0; i < truth.size(); ++i) {
    if (!is_gap(given(i)) || is_gap(lower(i))) continue;
    ++hidden;
    if (lower(i) <= std::real(truth(i)) && std::real(truth(i)) <= upper(i)) ++inside;
  }
  return inside / hidden;
}

// Trajectories of two snapshots are independent pairs, just as equations 3 and 4 say.
TEST(ConventionalMpi, IsCalibratedOnItsOwnModel) {
  constexpr Index pairs = 30;
  const ComplexVector rates{{Complex(-0.1, 0.8), Complex(-0.4, -1.7)}};
  Timeline timeline{Timeline::regular(2, 0.5).times.replicate(pairs, 1), {}};
  for (Index i = 0; i < pairs; ++i) timeline.starts.push_back(2 * i);
  constexpr int sets = 12;
  double squared_errors = 0;
  double covered = 0;
  for (int seed = 1; seed <= sets; ++seed) {
    Random random(seed, 11);
    ComplexMatrix states = random.normal_matrix<Complex>(2 * pairs, 2);
    for (Index i = 0; i < pairs; ++i) {
      for (Index k = 0; k < 2; ++k) states(2 * i + 1, k) = std::exp(rates[k]) * states(2 * i, k);
    }
    const ComplexMatrix signal = states * random.normal_matrix<Complex>(2, 12);
    const ComplexMatrix truth = signal + 0.3 * random.normal_matrix<Complex>(2 * pairs, 12);
    ComplexMatrix given = with_gaps(truth, 0.2, seed);
    given.col(4).setConstant(gap);
    const auto result = conventional_dmd(world(), shared_out(given, timeline), {}, {100, 300});
    EXPECT_EQ(result.summary.modes.size(), 2U);
    EXPECT_NEAR(result.summary.noise.mean, 0.3, 0.03);
    EXPECT_TRUE(is_gap(world().gather_columns(result.mean)(7, 4)));
    for (const BaselineMode& mode : result.summary.modes) {
      const Complex rate = rates[mode.frequency.mean > 0 ? 0 : 1] / 0.5;
      squared_errors +=
          std::pow((mode.frequency.mean - rate.imag() / (2 * std::numbers::pi)) / mode.frequency.sd,
                   2) +
          std::pow((mode.growth.mean - rate.real()) / mode.growth.sd, 2);
    }
    covered += hidden_coverage(result, truth, given) / sets;
  }
  EXPECT_NEAR(std::sqrt(squared_errors / (4 * sets)), 1, 0.3);
  EXPECT_NEAR(covered, 0.95, 0.02);
}

TEST(ConventionalMpi, FindsBothOfARealPairInAnyUnits) {
  RealMatrix values = 0.01 * Random(2).normal_matrix(40, 2);
  for (Index t = 0; t < 40; ++t) values.row(t) += Eigen::RowVector2d(std::cos(t), std::sin(t));
  for (const double unit : {1e-9, 1e9}) {
    const BaselineSummary summary =
        conventional_dmd(world(), shared_out<double>(unit * values), 2, {300, 300}).summary;
    EXPECT_LT(summary.rmse, 0.02 * unit);
    EXPECT_NEAR(std::abs(summary.modes[0].frequency.mean), 0.5 / std::numbers::pi, 0.002);
    EXPECT_NEAR(summary.modes[0].frequency.mean, -summary.modes[1].frequency.mean, 0.002);
  }
}

TEST(ConventionalMpi, CoversRealDataOnAnyMean) {
  Random random(5);
  RealMatrix waves(60, 2);
  for (Index t = 0; t < 60; ++t) waves.row(t) << std::cos(0.3 * t), std::sin(0.3 * t);
  // Enough rows for several blocks on each rank.
  const RealMatrix noisy =
      waves * random.normal_matrix(2, 250) + 0.2 * random.normal_matrix(60, 250);
  for (const double mean : {0.0, 1e5}) {
    const RealMatrix truth = noisy.array() + mean;
    const RealMatrix given = with_gaps(truth, 0.2);
    const auto result = conventional_dmd(world(), shared_out(given), {}, {100, 200});
    EXPECT_NEAR(result.summary.noise.mean, 0.2, 0.01);
    EXPECT_NEAR(hidden_coverage(result, truth, given), 0.95, 0.02);
  }
}

template <class S>
class VectorAutoregressionMpi : public testing::Test {};
TYPED_TEST_SUITE(VectorAutoregressionMpi, Scalars, );

// On a long record the parameters are all but known, so the gaps' posterior must be the Gaussian
// conditional under the true ones.
TYPED_TEST(VectorAutoregressionMpi, FillsGapsAsTheTrueModelWould) {
  using S = TypeParam;
  constexpr Index times = 1500;
  constexpr Index window = 14;
  Random random(3);
  const Matrix<S> first = 0.7 * thin_qr(random.normal_matrix<S>(3, 3)).q;
  const Matrix<S> second = 0.25 * thin_qr(random.normal_matrix<S>(3, 3)).q;
  const Matrix<S> colour = Matrix<S>::Identity(3, 3) + 0.4 * random.normal_matrix<S>(3, 3);
  Matrix<S> truth = colour * random.normal_matrix<S>(3, times);
  for (Index t = 2; t < times; ++t)
    truth.col(t) += first * truth.col(t - 1) + second * truth.col(t - 2);

  // The whitened innovations of the first snapshots, as a matrix on their values.
  const Matrix<S> whiten = least_squares<S>(colour, Matrix<S>::Identity(3, 3));
  Matrix<S> filter = Matrix<S>::Zero(3 * (window - 2), 3 * window);
  for (Index t = 2; t < window; ++t)
    filter.block(3 * (t - 2), 3 * (t - 2), 3, 9) << -whiten * second, -whiten * first, whiten;
  const std::vector<Index> hidden{9, 12, 13, 14, 15, 16, 17, 18, 22, 24, 25, 29};
  Matrix<S> known = truth.leftCols(window).reshaped();
  Matrix<S> given = truth;
  for (const Index i : hidden) {
    known(i) = 0;
    given(i) = gap;
  }
  const Matrix<S> columns = filter(Eigen::indexing::all, hidden);
  const Matrix<S> expected = -least_squares<S>(columns, filter * known);
  const Matrix<S> covariance = hermitian_power<S>(columns.adjoint() * columns, -1, 0);

  Matrix<S> shifted = 100 * given.transpose().array() + 7;
  shifted.bottomRows(300) = with_gaps<S>(shifted.bottomRows(300), 0.4);
  const Baseline<S> result = vector_autoregression(world(), shared_out(shifted), 2, {50, 600});
  const Matrix<S> mean = world().gather_columns(result.mean).transpose();
  const Matrix<S> upper = world().gather_columns(result.upper).transpose();
  for (Index j = 0; j < std::ssize(hidden); ++j) {
    const double sd = 100 * std::sqrt(std::real(covariance(j, j)) / (2 * gaussian_factor<S>));
    const Index i = hidden[j];
    EXPECT_LT(std::abs(mean(i) - (100.0 * expected(j) + 7.0)), 0.35 * sd) << i;
    EXPECT_NEAR(std::real(upper(i) - mean(i)) / normal_quantile_975, sd, 0.12 * sd) << i;
  }
  const double noise = 100 * colour.norm() / std::sqrt(3.0);
  EXPECT_NEAR(result.summary.noise.mean, noise, 4 * result.summary.noise.sd);
  EXPECT_NEAR(result.summary.rmse, noise, 0.1 * noise);
  EXPECT_TRUE(result.summary.converged());
  EXPECT_NEAR(hidden_coverage<S>(result, 100 * truth.transpose().array() + 7, shifted), 0.95,
              0.035);
}

TEST(BaselinesMpi, AutoregressionDoesNotExplainNoiseByItsManyCoefficients) {
  const RealMatrix truth = Random(4).normal_matrix(50, 30);
  const RealMatrix given = with_gaps(truth, 0.2);
  const auto result = vector_autoregression(world(), shared_out(given), 2, {200, 300});
  EXPECT_GT(result.summary.noise.mean, 0.85);
  EXPECT_GT(hidden_coverage(result, truth, given), 0.85);
}

TEST(BaselinesMpi, TakeCleanAndConstantRows) {
  RealMatrix values = RealMatrix::Constant(60, 4, 5);
  for (Index t = 0; t < 60; ++t)
    values.row(t).head(3) << std::cos(0.3 * t), std::sin(0.3 * t), std::cos(0.3 * t + 1);
  const auto data = shared_out(with_gaps(values, 0.1));
  for (const Baseline<double>& result : {vector_autoregression(world(), data, 2, {200, 100}),
                                         conventional_dmd(world(), data, 3, {200, 100})}) {
    const RealMatrix mean = world().gather_columns(result.mean);
    EXPECT_LT(relative_error(mean, values), 0.02);
  }
}

TEST(BaselinesMpi, RefuseWhatTheyCannotModel) {
  RealMatrix values = Random(1).normal_matrix(10, 4);
  const auto refusal = [&](Index order, const Timeline& timeline) {
    return input_error_of(
        [&] { vector_autoregression(world(), shared_out(values, timeline), order); });
  };
  Timeline timeline = Timeline::regular(10);
  EXPECT_THAT(refusal(0, timeline), HasSubstr("order must be"));
  EXPECT_THAT(refusal(10, timeline), HasSubstr("more than 10 snapshots"));
  EXPECT_THAT(refusal(300, timeline), HasSubstr("4 × 300"));
  values(3, 3) = infinity;
  EXPECT_THAT(refusal(1, timeline), HasSubstr("row 4"));
  values.setZero();
  EXPECT_THAT(refusal(1, timeline), HasSubstr("is zero"));
  values.setConstant(gap);
  EXPECT_THAT(refusal(1, timeline), HasSubstr("no observed values"));
  timeline.times[9] = 11;
  EXPECT_THAT(refusal(1, timeline), HasSubstr("snapshot 10"));
}

}  // namespace
}  // namespace bayesdyn::test
