#include "bayesdyn/dmd/point_estimate.hpp"
#include "bayesdyn/io/read.hpp"
#include "bayesdyn/sampling/diagnostics.hpp"
#include "bayesdyn/simulate/equations.hpp"
#include "dmd/dense_model.hpp"
#include "dmd/modes/basis.hpp"
#include "dmd/signals.hpp"
#include "vmf/variational.hpp"

namespace bayesdyn::test {
namespace {

const std::vector<Tone> two_modes{{0.07, -0.01}, {0.23, -0.02, 0.6}};

template <class S>
class FitMpi : public testing::Test {};
TYPED_TEST_SUITE(FitMpi, Scalars, );

TYPED_TEST(FitMpi, GivesTheSerialAnswerAndRepeatsItself) {
  using S = TypeParam;
  for (const auto& [rows, gaps] : {std::pair(2, 0.0), std::pair(300, 0.0), std::pair(1500, 0.3)}) {
    const Matrix<S> values = with_gaps(with_noise(tones<S>(two_modes, steps(50), rows), 0.1), gaps);
    for (const Prior prior : {Prior::centred, Prior::vmf}) {
      const FitOptions options{.rank = is_complex<S> ? 2 : 4, .prior = prior};
      const Fit<S> shared = fit_shared(values, options);
      expect_modes(shared.summary, two_modes);
      const Fit<S> again = rows < 1000 && world().size() > 1 ? fit_shared(values, options) : shared;
      EXPECT_EQ(shared.draws.frequency, again.draws.frequency);
      if (world().size() == 1) continue;
      const FitSummary serial =
          fit(Comm(), snapshots_from(Comm(), values, Timeline::regular(50)), options).summary;
      for (std::size_t k = 0; k < std::min(serial.modes.size(), shared.summary.modes.size()); ++k) {
        const Interval& expected = serial.modes[k].frequency;
        EXPECT_NEAR(shared.summary.modes[k].frequency.mean, expected.mean, 0.2 * expected.sd);
        EXPECT_NEAR(shared.summary.modes[k].frequency.sd, expected.sd, 0.15 * expected.sd);
      }
    }
  }
}

TEST(Fit, BothPriorsAgreeOnManyStrongModes) {
  std::vector<Tone> many;
  many.reserve(7);
  for (int k = 0; k < 7; ++k) many.push_back({0.03 + 0.06 * k, -0.005, 1 - 0.1 * k});
  const RealMatrix values = with_noise(tones(many, steps(80), 200), 0.1);
  const FitSummary centred = fit_shared(values, {.rank = 14}).summary;
  const FitSummary paper = fit_shared(values, {.rank = 14, .prior = Prior::vmf}).summary;
  expect_modes(paper, many);
  EXPECT_NEAR(paper.rmse, centred.rmse, 0.002 * centred.rmse);
  for (std::size_t k = 0; k < std::min(paper.modes.size(), centred.modes.size()); ++k) {
    const Interval& expected = centred.modes[k].growth;
    EXPECT_NEAR(paper.modes[k].growth.mean, expected.mean, 0.3 * expected.sd);
    EXPECT_NEAR(paper.modes[k].growth.sd, expected.sd, 0.15 * expected.sd);
  }
}

// Conditions each draw's dense Gaussian on the observed values, and pools the draws. The row's own
// noise has `own_variance` times the pooled variance.
template <class S>
DenseGaussian<S> dense_prediction(const Fit<S>& result, const Vector<S>& values, Index times,
                                  double own_variance) {
  const SharedPosterior<S>& shared = result.shared;
  const TimeGrid grid(shared.elapsed);
  const std::vector<Index> seen = observed_in(values);
  Vector<S> mean = Vector<S>::Zero(times);
  Matrix<S> second = Matrix<S>::Zero(times, times);
  for (const EnsembleMember<S>& member : shared.ensemble) {
    const Matrix<S> basis = evaluate_basis_at<S>({shared.modes, member.rates * grid.span}, grid,
                                                 steps(times) / grid.span) *
                            member.loadings;
    const DenseGaussian<S> prior = dense_signal(values, basis, shared.prior);
    Matrix<S> observed = prior.covariance(seen, seen);
    observed.diagonal().array() += member.noise * member.noise;
    const Matrix<S> across = prior.covariance(seen, Eigen::indexing::all);
    const Matrix<S> gain = cholesky_solve(cholesky(observed).value(), across).adjoint();
    const Vector<S> centre = prior.mean + gain * Vector<S>(values(seen) - prior.mean(seen));
    mean += centre / shared.ensemble.size();
    second += (centre * centre.adjoint() + prior.covariance - gain * across +
               (own_variance - 1) * member.noise * member.noise * gain * gain.adjoint()) /
              shared.ensemble.size();
  }
  return {mean, second - mean * mean.adjoint()};
}

TYPED_TEST(FitMpi, PredictionEqualsTheDensePosteriorPredictive) {
  using S = TypeParam;
  Matrix<S> values = with_noise(tones<S>(two_modes, steps(30), 400), 0.3);
  values.leftCols(40) = with_gaps<S>(values.leftCols(40), 0.5);
  values.col(1).tail(28).setConstant(gap);
  values.col(399) = 8 * tones<S>(two_modes, steps(30), 1);
  values.col(399) = with_noise<S>(values.col(399), 0.6);
  for (const Prior prior : {Prior::centred, Prior::vmf}) {
    const Fit<S> result =
        fit_shared(values, {.rank = is_complex<S> ? 2 : 4, .prior = prior, .widen = false});
    const Band<S> band = predict_all(result, Timeline::regular(70));
    const RealMatrix noise = world().gather_columns<double>(result.rows.noise.transpose());
    for (const Index d : {0, 1, 200, 399}) {
      const auto dense = dense_prediction<S>(result, values.col(d), 70,
                                             std::pow(noise(d) / result.shared.noise(), 2));
      const RealVector sd = ((dense.covariance.diagonal().real().array() + noise(d) * noise(d)) /
                             (is_complex<S> ? 2 : 1))
                                .sqrt();
      EXPECT_LT((band.mean.col(d) - dense.mean).cwiseAbs().cwiseQuotient(sd).maxCoeff(), 0.02);
      EXPECT_LT(
          relative_error<double>((band.upper - band.mean).col(d).real(), normal_quantile_975 * sd),
          0.01);
    }
  }
}

TEST(Fit, TheEnsembleHasTheMomentsOfTheDraws) {
  const Fit<double> result = fit_shared(with_noise(tones(two_modes, steps(100), 300), 0.3));
  RealVector growth(result.shared.ensemble.size());
  for (Index s = 0; s < growth.size(); ++s) growth[s] = result.shared.ensemble[s].rates[1].real();
  const Interval& expected = result.summary.modes.at(1).growth;
  EXPECT_NEAR(growth.mean(), expected.mean, 0.01 * expected.sd);
  EXPECT_NEAR(summarise(growth).sd, expected.sd, 0.03 * expected.sd);
}

TEST(Fit, BandsFollowEachRowsNoiseAndModesHoldTheirTruth) {
  const RealVector levels = RealVector::LinSpaced(600, -4, 0).array().exp();
  const RealMatrix clean = tones({two_modes[0]}, steps(90), 600);
  const RealMatrix truth = clean + Random(4).normal_matrix(90, 600) * levels.asDiagonal();
  const Fit<double> result = fit_shared(with_gaps<double>(truth.topRows(70), 0.3));
  const Band<double> band = predict_all(result, Timeline::regular(90));
  for (const Index first : {0, 250, 500}) {
    Eigen::ArrayXX<bool> future = Eigen::ArrayXX<bool>::Constant(90, 600, false);
    future.block(70, first, 20, 100) = true;
    EXPECT_NEAR(coverage(band, truth, future), 0.95, 0.025);
  }
  const ComplexMatrix amplitudes = Random(1).normal_matrix<Complex>(1, 600);
  const RealMatrix errors =
      (result.spatial.mean.row(0) - amplitudes).cwiseAbs().cwiseQuotient(result.spatial.sd.row(0));
  EXPECT_NEAR(errors.squaredNorm() / 600, 1, 0.25);
  const Interval& amplitude = result.summary.modes.at(0).amplitude;
  EXPECT_NEAR(amplitude.mean, amplitudes.norm() / std::sqrt(2 * 600), 4 * amplitude.sd);
}

// The posterior mass near one tone, by quadrature of the rank-one likelihood over frequency and
// growth with the amplitude's variance and the noise at their optima.
double mass_near(const ComplexMatrix& values, double frequency, double log_scale) {
  const auto rows = static_cast<double>(values.cols());
  const auto times = static_cast<double>(values.rows());
  double mass = 0;
  for (int i = -40; i <= 40; ++i) {
    for (int j = -40; j <= 40; ++j) {
      const double growth = j * 1e-3;
      const ComplexMatrix wave =
          tones<Complex>({{frequency + i * 2e-4, growth}}, steps(values.rows()), 1).normalized();
      const double along = ComplexMatrix(wave.adjoint() * values).squaredNorm();
      mass += std::exp(
                  -rows * (std::log(along) + (times - 1) * std::log(values.squaredNorm() - along)) +
                  log_scale) /
              (4 + std::pow(growth * (times - 1), 2));
    }
  }
  return mass;
}

ComplexMatrix rival_tones() {
  const ComplexMatrix first = tones<Complex>({{0.125}}, steps(32), 4, 1);
  const ComplexMatrix second =
      tones<Complex>({{-0.25}}, steps(32), 4, 1) * RealVector{{1, 1, 1, -1}}.asDiagonal();
  return with_noise<Complex>(first + 0.996 * second, 0.01);
}

TEST(WholeFitMpi, BothOfTwoRivalTonesAreDrawnWithTheirWeights) {
  const ComplexMatrix values = rival_tones();
  const double log_scale = 4 * 32 * std::log(values.squaredNorm() / 2);
  const double first = mass_near(values, 0.125, log_scale);
  const double expected = first / (first + mass_near(values, -0.25, log_scale));
  EXPECT_NEAR(expected, 0.73, 0.1);
  for (const bool widen : {false, true}) {
    const Fit<Complex> result =
        fit_shared(values, {.rank = 1, .forcing = Forcing::none, .widen = widen, .draws = 2000});
    EXPECT_NEAR((result.draws.frequency.array() > 0).cast<double>().mean(), expected, 0.03);
    EXPECT_TRUE(result.summary.diagnostics.converged);
  }
}

// Under the paper's prior, the same by quadrature of the dense density over W as well.
TEST(Fit, RivalTonesUnderThePapersPrior) {
  const Index rows = 4;
  const ComplexMatrix values = rival_tones();
  const Fit<Complex> result =
      fit_shared(values, {.rank = 1, .prior = Prior::vmf, .widen = false, .draws = 2000});
  const FactorPrior<Complex>& prior = result.shared.prior;
  const double spread = 1 / (1 + prior.precision.col(0).sum());
  const ComplexMatrix means = spread * ComplexMatrix(prior.shift.adjoint() * values);
  const double variance = std::pow(result.summary.noise.mean, 2);
  const double scale = prior.shift.squaredNorm() / std::pow(spread * prior.shift.squaredNorm(), 2);
  RealVector masses = RealVector::Zero(2);
  for (Index tone = 0; tone < 2; ++tone) {
    for (int i = -12; i <= 12; ++i) {
      for (int j = -12; j <= 12; ++j) {
        const double growth = j * 4e-3;
        const ComplexMatrix wave =
            tones<Complex>({{(tone == 0 ? 0.125 : -0.25) + i * 7e-4, growth}}, steps(32), 1)
                .normalized();
        const ComplexMatrix along = wave.adjoint() * values;
        const double across = values.squaredNorm() - along.squaredNorm();
        const Complex best = along.row(0).dot(means.row(0)) / means.squaredNorm();
        for (int k = 0; k < 21 * 21; ++k) {
          const std::div_t cell = std::div(k, 21);
          const Complex w = std::conj(best) + 0.15 * Complex(cell.quot - 10, cell.rem - 10);
          const double total = variance + std::norm(w) * spread;
          masses[tone] += std::exp(-(along - w * means).squaredNorm() / total -
                                   rows * std::log(total) - std::norm(w) / scale -
                                   rows * 31 * std::log(2 * across / values.squaredNorm())) /
                          (4 + std::pow(growth * 31, 2));
        }
      }
    }
  }
  EXPECT_NEAR((result.draws.frequency.array() > 0).cast<double>().mean(), masses[0] / masses.sum(),
              0.04);
}

TEST(Fit, TheStabilityConstraintHoldsForNeutralAndGrowingModes) {
  for (const double growth : {0.0, 0.002}) {
    const RealMatrix values =
        with_noise(tones({{0.07, growth}, {0.23}, {0.36, -0.02}}, steps(100), 30), 0.2);
    const Fit<double> result = fit_shared(values, {.rank = 6, .stable = true});
    EXPECT_TRUE(result.summary.diagnostics.converged);
    EXPECT_LE(result.draws.growth.maxCoeff(), 0);
    EXPECT_GT(result.summary.modes.at(0).growth.lower, -1e-3);
    EXPECT_NEAR(result.summary.modes.at(2).growth.mean, -0.02, 0.002);
  }
}

TEST(WholeFitMpi, WeightsDecideWhichModeMatters) {
  RealMatrix values(60, 40);
  values << tones({{0.07}}, steps(60), 30), tones({{0.23}}, steps(60), 10);
  Snapshots<double> data = shared_out(with_noise(values, 0.05));
  EXPECT_NEAR(fit(world(), data, {.rank = 2}).summary.modes.at(0).frequency.mean, 0.07, 1e-3);
  data.weights.setOnes(data.range.count);
  for (Index d = std::max<Index>(data.range.first, 30); d < data.range.end(); ++d)
    data.weights[d - data.range.first] = 50;
  EXPECT_NEAR(fit(world(), data, {.rank = 2}).summary.modes.at(0).frequency.mean, 0.23, 1e-3);
  EXPECT_LT(relative_error(predict_all(fit(world(), data), data.timeline).mean, values), 0.03);
}

TYPED_TEST(FitMpi, PointEstimatesRecoverPlantedModes) {
  using S = TypeParam;
  const Matrix<S> values = tones<S>(two_modes, steps(40), 50);
  const ComplexMatrix amplitudes = Random(1).normal_matrix<Complex>(1, 50);
  for (const auto& [method, gaps] :
       {std::pair(DmdMethod::exact, 0.0), std::pair(DmdMethod::projected, 0.0),
        std::pair(DmdMethod::optimized, 0.0), std::pair(DmdMethod::optimized, 0.2)}) {
    const DmdEstimate estimate =
        point_estimate(world(), shared_out(with_gaps(values, gaps)), {.method = method});
    EXPECT_LT(relative_error<double>(estimate.frequency, RealVector{{0.07, 0.23}}), 1e-8);
    EXPECT_LT(relative_error<double>(estimate.growth, RealVector{{-0.01, -0.02}}), 1e-7);
    EXPECT_LT(estimate.rmse, 1e-8);
    EXPECT_LT(
        relative_error<Complex>(world().gather_columns(estimate.spatial).topRows(1), amplitudes),
        1e-7);
  }
  EXPECT_THAT(
      input_error_of([&] { point_estimate(world(), shared_out(with_gaps(values, 0.2)), {}); }),
      testing::HasSubstr("need data without gaps"));
}

template <class S>
void expect_papers_figures(const Snapshots<S>& data, Index rank, double projected, double best,
                           double goal) {
  EXPECT_NEAR(point_estimate(world(), data, {DmdMethod::projected, rank}).rmse, projected,
              0.002 * projected);
  EXPECT_LE(point_estimate(world(), data, {DmdMethod::optimized, rank}).rmse, 1.001 * best);
  for (const Prior prior : {Prior::centred, Prior::vmf}) {
    for (const std::uint64_t seed : {1, 2, 3}) {
      const FitSummary summary = fit(world(), data,
                                     {.rank = rank,
                                      .offset = Offset::off,
                                      .prior = prior,
                                      .forcing = Forcing::none,
                                      .seed = seed})
                                     .summary;
      EXPECT_LE(summary.rmse, goal);
      EXPECT_TRUE(summary.diagnostics.converged);
    }
  }
}

TEST(PapersCases, SchrodingerEquation) {
  expect_papers_figures(shared_out(schrodinger_breather().values), 4, 0.0827, 0.02495, 0.026);
}

TEST(PapersCases, BurgersEquation) {
  expect_papers_figures(shared_out(burgers_pulse().values), 7, 0.00857, 0.00845, 0.0087);
}

TEST(PapersCases, HiddenGyroscopeValues) {
  if (!reference_file("gyro.csv")) GTEST_SKIP() << "BAYESDYN_DATA is not set";
  const auto values_of = [](const char* name) -> RealMatrix {
    const auto data =
        std::get<Snapshots<double>>(read_dataset(Comm(), {*reference_file(name)}).snapshots);
    RealMatrix buffer;
    return data.source->read(0, data.range.count, buffer);
  };
  const RealMatrix values = values_of("gyro.csv");
  const RealMatrix truth = values_of("gyro_true.csv");
  const auto hidden = values.array().isNaN().eval();
  for (const auto& [options, goal] :
       {std::pair(FitOptions{.rank = 2, .forcing = Forcing::none, .noise = NoiseSharing::shared},
                  0.115),
        std::pair(FitOptions{.rank = 2}, 0.115), std::pair(FitOptions{}, 0.105)}) {
    const Band<double> band = predict_all(fit_shared(values, options), Timeline::regular(150));
    EXPECT_LE(hidden.select(band.mean - truth, 0).norm() / std::sqrt(hidden.count()), goal);
    EXPECT_NEAR(coverage(band, truth, hidden), 0.945, 0.045);
  }
}

}  // namespace
}  // namespace bayesdyn::test
