#include "bayesdyn/core/random.hpp"
#include "bayesdyn/linalg/dense.hpp"
#include "lfm/flow.hpp"
#include "lfm_support.hpp"

namespace bayesdyn::test {
namespace {

using lfm::Fit;
using testing::HasSubstr;

TEST(Flow, MatchesManySmallStepsAndFiniteDifferences) {
  Random random(1);
  for (const Index size : {3, 6}) {
    lfm::Generators generators;
    for (int r = 0; r < 3; ++r) generators.emplace_back(random.normal_matrix(size, size) / size);
    RealVector moments = random.normal_matrix(6, 1);
    const auto flow = lfm::Flow::of(generators, 3);
    const RealMatrix stack = flow->with_derivatives(0.4, moments.data());

    constexpr int steps = 4000;
    RealMatrix product = RealMatrix::Identity(size, size);
    for (int i = 0; i < steps; ++i) {
      const double s = (2 * i + 1.0) / steps - 1;
      const Eigen::Vector3d legendre(1, s, 1.5 * s * s - 0.5);
      const RealMatrix a = 0.4 / steps *
                           (generators[0] + moments.head(3).dot(legendre) * generators[1] +
                            moments.tail(3).dot(legendre) * generators[2]);
      const RealMatrix change = a * product;
      product += change + RealMatrix(a * change) / 2;
    }
    EXPECT_LT(relative_error<double>(stack.topRows(size), product), 1e-7);

    for (Index m = 0; m < 6; ++m) {
      const RealVector nudge = 1e-4 * RealVector::Unit(6, m);
      RealMatrix slope = flow->propagator(0.4, RealVector(moments + nudge).data());
      slope -= flow->propagator(0.4, RealVector(moments - nudge).data());
      EXPECT_LT((stack.middleRows((m + 1) * size, size) - slope / 2e-4).norm(), 1e-6);
    }
  }
}

// x_i(t) = e^(a_i t) x_i(0) + S_i ∫ e^(a_i (t − τ)) g(τ) dτ, by Simpson's rule on a fine grid.
TEST(Laplace, AdditiveModelIsGaussianProcessRegression) {
  constexpr Index times = 12;
  constexpr Index panels = 80;
  const lfm::System system = additive_system();
  const lfm::Observations data =
      simulate_forced(system, {.times = times, .dt = 0.4, .noise = 0.05, .jitter = 0.8})
          .observations;
  const RealVector& t = data.timeline.times;
  RealVector fine((times - 1) * panels + 1);
  RealMatrix response = RealMatrix::Zero(3 * times, fine.size());
  for (Index n = 0; n + 1 < times; ++n) {
    for (Index k = 0; k <= panels; ++k) {
      const double h = (t[n + 1] - t[n]) / panels;
      const double tau = fine[n * panels + k] = t[n] + double(k) * h;
      const double weight = h / 3 * (k % panels == 0 ? 1 : k % 2 == 1 ? 4 : 2);
      for (Index row = 3 * (n + 1); row < 3 * times; ++row) {
        response(row, n * panels + k) +=
            weight * system.additive(row % 3) *
            std::exp(system.drift(row % 3, row % 3) * (t[row / 3] - tau));
      }
    }
  }
  const RealVector centre = data.values.rowwise().mean();
  RealMatrix start = RealMatrix::Zero(3 * times, 3);
  RealVector residual = data.values.reshaped();
  for (Index row = 0; row < 3 * times; ++row) {
    const Index i = row % 3;
    const double decayed = std::exp(system.drift(i, i) * (t[row / 3] - t[0]));
    start(row, i) =
        decayed * 10 * (data.values.row(i).array() - centre[i]).matrix().norm() / std::sqrt(times);
    residual[row] -= decayed * centre[i];
  }
  for (const gp::Kernel kernel : {gp::Kernel::rbf, gp::Kernel::matern52, gp::Kernel::matern32}) {
    lfm::Options options;
    options.kernel = kernel;
    options.length_scale = {0.9};
    options.amplitude = {1.2};
    options.noise = {0.05};
    options.discrepancy = false;
    const Fit fit = fit_alone(system, data, options);
    const RealMatrix cross = response * gp::Process{kernel, 0.9, 1.2}.covariance(fine);
    RealMatrix covariance = cross * response.transpose();
    covariance += RealMatrix(start * start.transpose());
    covariance.diagonal().array() += 0.05 * 0.05;
    const RealMatrix weights = cholesky_solve(*cholesky(covariance), cross);
    for (Index n = 0; n < times; ++n) {
      const double mean = weights.col(n * panels).dot(residual);
      const double sd = std::sqrt(1.44 - weights.col(n * panels).dot(cross.col(n * panels)));
      EXPECT_NEAR(fit.forces.mean(n), mean, 1e-6);
      EXPECT_NEAR(fit.forces.upper(n), mean + normal_quantile_975 * sd, 1e-6);
    }
  }
}

TEST(Laplace, RecoversForcesWithCalibratedBands) {
  for (const auto& [system, trajectories] : {std::pair(sphere_system(), 3),
                                             {kubo_system(), 1},
                                             {additive_system(), 1},
                                             {mixed_system(), 2}}) {
    const Score smooth = score(system, {.trajectories = trajectories}, 30);
    EXPECT_LT(smooth.worst_error, 0.2);
    EXPECT_THAT(smooth.force_coverage, calibrated());
    EXPECT_THAT(smooth.state_coverage, calibrated());
    const Score rough =
        score(system, {.trajectories = trajectories, .force = {gp::Kernel::matern32}}, 30);
    EXPECT_THAT(rough.force_coverage, calibrated());
  }
}

TEST(Laplace, EvidenceFindsKernelAndHyperparameters) {
  for (const gp::Kernel kernel : {gp::Kernel::rbf, gp::Kernel::matern32}) {
    const ForcedData truth = simulate_forced(
        sphere_system(),
        {.times = 700, .trajectories = 2, .force = {kernel, 1.5, 0.7}, .noise = 0.01});
    const lfm::Summary summary = fit_alone(sphere_system(), truth.observations).summary;
    EXPECT_EQ(summary.kernels.front().kernel, kernel);
    EXPECT_NEAR(summary.length_scale[1].mean, 1.5, 3.5 * summary.length_scale[1].sd);
    EXPECT_NEAR(summary.amplitude[0].mean, 0.7, 3.5 * summary.amplitude[0].sd);
    EXPECT_NEAR(summary.noise[2].mean, 0.01, 0.0005);
    EXPECT_FALSE(summary.discrepancy);
  }
}

TEST(Laplace, TakesGapsUnevenTimesAndHiddenStates) {
  const Score gappy = score(sphere_system(), {.trajectories = 3, .gaps = 0.3, .jitter = 0.9}, 15);
  EXPECT_LT(gappy.error, 0.07);
  EXPECT_THAT(gappy.force_coverage, calibrated());

  lfm::System hidden = sphere_system();
  hidden.observed = {2, 0};
  const Score partial = score(hidden, {.trajectories = 3}, 15);
  EXPECT_LT(partial.error, 0.1);
  EXPECT_THAT(partial.state_coverage, calibrated());
}

TEST(Laplace, KeepsHoldOfALongRecordThatIsMostlyGaps) {
  const Score sparse = score(sphere_system(), {.times = 700, .trajectories = 3, .gaps = 0.6}, 2);
  EXPECT_LT(sparse.worst_error, 0.05);
  EXPECT_THAT(sparse.force_coverage, calibrated());
}

TEST(Laplace, WindsTheRightWayAcrossAHole) {
  const auto cut = [](lfm::Observations& data) { data.values.middleCols(20, 8).setConstant(gap); };
  EXPECT_LT(score(kubo_system(), {.times = 60}, 30, {}, cut).worst_error, 0.25);
}

TEST(Laplace, DoesNotPretendToBridgeALongHole) {
  const auto cut = [](lfm::Observations& data) {
    for (const Index start : data.timeline.starts)
      data.values.middleCols(start + 30, 40).setConstant(gap);
  };
  const Score sphere = score(sphere_system(), {.times = 100, .trajectories = 3}, 8, {}, cut);
  EXPECT_THAT(sphere.force_coverage, calibrated());
  EXPECT_THAT(sphere.state_coverage, calibrated());
}

TEST(Laplace, TakesTrajectoriesThatStartAndEndApart) {
  const ForcedData truth = simulate_forced(mixed_system(), {.times = 60, .trajectories = 3});
  std::vector<Index> kept;
  lfm::Observations data{{{}, {}}, {}};
  for (const auto& [first, end] : {std::pair(0, 25), {60 + 15, 60 + 45}, {120 + 35, 180}}) {
    data.timeline.starts.push_back(std::ssize(kept));
    for (Index t = first; t < end; ++t) kept.push_back(t);
  }
  data.timeline.times = truth.observations.timeline.times(kept);
  data.values = truth.observations.values(Eigen::indexing::all, kept);
  const Fit fit = fit_alone(mixed_system(), data);
  EXPECT_LT(rms_difference(fit.states.mean, truth.states(Eigen::indexing::all, kept)), 0.018);
  EXPECT_GT(coverage(fit.forces, truth.forces), 0.85);
}

TEST(Laplace, ManyTrajectoriesSharpenTheForces) {
  const Score many = score(sphere_system(), {.trajectories = 30}, 3);
  EXPECT_LT(many.error, 0.02);
  EXPECT_GT(many.force_coverage, 0.88);
}

TEST(Laplace, IgnoresUnitsAndTheOriginOfTime) {
  const lfm::System system = mixed_system();
  const lfm::Observations data = simulate_forced(system, {.trajectories = 2}).observations;
  const Fit plain = fit_alone(system, data);
  for (const double unit : {1e-12, 1e12}) {
    lfm::System scaled = system;
    scaled.drift /= 3600;
    scaled.multiplicative[0] /= 3600;
    scaled.additive *= unit / 3600;
    const RealVector seconds = 3600 * data.timeline.times.array() + 1.7e9;
    const Fit fit = fit_alone(scaled, {{seconds, data.timeline.starts}, unit * data.values});
    EXPECT_LT(largest_difference(fit.forces, plain.forces), 1e-6);
  }
}

TEST(Laplace, LearnsEachChannelsNoise) {
  ForcedData truth = simulate_forced(additive_system(), {.times = 150, .noise = 0.01});
  truth.observations.values.row(2) += 0.03 * Random(5).normal_matrix(1, 150);
  const lfm::Summary summary = fit_alone(additive_system(), truth.observations).summary;
  EXPECT_NEAR(summary.noise[0].mean, 0.01, 0.002);
  EXPECT_NEAR(summary.noise[2].mean, 0.032, 0.006);
}

TEST(Laplace, FitsDataWithoutNoise) {
  EXPECT_LT(score(sphere_system(), {.trajectories = 3, .noise = 0}, 3).worst_error, 2e-3);
}

TEST(Laplace, TakesAGivenNoiseThatRoundingCannotResolve) {
  lfm::Options options;
  options.noise = {1e-12};
  for (const lfm::System& system : {kubo_system(), additive_system()}) {
    const ForcedData truth = simulate_forced(system, {.noise = 0});
    const lfm::Fit fit = fit_alone(system, truth.observations, options);
    EXPECT_LT(rms_difference(fit.forces.mean, truth.forces), 0.01);
    EXPECT_GT(coverage(fit.forces, truth.forces), 0.9);
    EXPECT_THAT(fit.summary.notes, testing::Contains(testing::HasSubstr("noise was raised")));
  }
}

TEST(Laplace, LearnsDecayRatesAndSensitivities) {
  const lfm::System planted = additive_system();
  lfm::System system;
  system.drift = RealVector::Constant(3, lfm::unknown).asDiagonal();
  system.additive.setConstant(3, 1, lfm::unknown);
  const lfm::Summary summary =
      fit_alone(system, simulate_forced(planted, {.times = 120}).observations).summary;
  for (Index i = 0; i < 3; ++i) {
    const Interval& decay = summary.unknowns[i].value;
    EXPECT_NEAR(decay.mean, -planted.drift(i, i), 3.5 * decay.sd);
    EXPECT_LT(decay.sd, 0.1 * decay.mean);
    EXPECT_NEAR(summary.system.additive(i) / summary.system.additive(1), planted.additive(i), 0.15);
  }
}

TEST(Laplace, LearnsMatricesFromABasisAndStaysOnTheSphere) {
  const ForcedData truth = simulate_forced(sphere_system(), {.times = 40, .trajectories = 3});
  lfm::System system;
  system.basis = lfm::skew_basis(3);
  system.drift.setConstant(3, 3, lfm::unknown);
  system.multiplicative.assign(2, system.drift);
  const Fit fit = fit_alone(system, truth.observations);
  // The forces may mix and shift, but the rotation about x is the drift's alone.
  EXPECT_NEAR(fit.summary.system.drift(2, 1), 1, 0.05);
  for (const RealMatrix& matrix : fit.summary.system.multiplicative) {
    EXPECT_LT(std::abs(matrix(2, 1)), 0.05 * matrix.norm());
  }
  EXPECT_LT(rms_difference(fit.states.mean, truth.states), 0.01);
  const RealVector radius = fit.states.mean.leftCols(40).colwise().norm();
  EXPECT_LT(radius.maxCoeff() - radius.minCoeff(), 1e-6);
}

TEST(Laplace, AdmitsADiscrepancyWhenTrajectoriesHaveTheirOwnForces) {
  ForcedData truth = simulate_forced(kubo_system(), {.times = 60, .trajectories = 2});
  const ForcedData other = simulate_forced(kubo_system(), {.times = 60, .seed = 2});
  truth.observations.values.rightCols(60) = other.observations.values;
  truth.states.rightCols(60) = other.states;
  const Fit fit = fit_alone(kubo_system(), truth.observations);
  EXPECT_TRUE(fit.summary.discrepancy);
  EXPECT_LT(rms_difference(fit.states.mean, truth.states), 0.02);
}

// A random walk on the sphere is all discrepancy. Exact data on the sphere say nothing of where
// along it the state was in between, so the bands there must stay as wide as a Brownian bridge's.
TEST(Laplace, CoversAStrayingPathBetweenPreciseObservations) {
  constexpr Index times = 150;
  constexpr double stride = 0.1;
  lfm::Observations data =
      simulate_forced(sphere_system(), {.times = times, .trajectories = 2}).observations;
  Random random(1, 0, 0);
  RealVector state = RealVector::Unit(3, 0);
  std::vector<Index> held;
  for (Index t = 0; t < 2 * times; ++t) {
    for (double& entry : state) entry += stride * random.normal();
    state.normalize();
    data.values.col(t) = state;
    if (t % 3 == 1) held.push_back(t);
  }
  const RealMatrix truth = data.values(Eigen::indexing::all, held);
  for (const Index t : held) data.values.col(t).setConstant(gap);
  lfm::Options options;
  options.discrepancy = true;
  options.noise = {1e-3};
  // The walk has no drift, and strays about all three axes.
  lfm::System system = sphere_system();
  system.drift.setZero();
  system.multiplicative.assign(3, system.drift);
  for (Index i = 0; i < 3; ++i) {
    system.multiplicative[i](i, (i + 1) % 3) = 1;
    system.multiplicative[i]((i + 1) % 3, i) = -1;
  }
  const lfm::Bands bands = fit_alone(system, data, options).states.columns(held);
  EXPECT_NEAR(coverage(bands, truth), 0.95, 0.035);
  // The bridge has a variance of stride² / 2 in each of two directions.
  const RealMatrix sd = (bands.upper - bands.mean) / normal_quantile_975;
  EXPECT_NEAR(sd.squaredNorm() / double(held.size()), stride * stride, 0.2 * stride * stride);
}

TEST(Laplace, NamesWhatIsWrongWithItsInput) {
  const lfm::Observations data = simulate_forced(kubo_system()).observations;
  const auto error = [](const lfm::System& system, const lfm::Observations& observations) {
    return input_error_of([&] { fit_alone(system, observations); });
  };
  EXPECT_THAT(error(sphere_system(), data), HasSubstr("3 states, but the data have 2 channels"));
  lfm::System system = kubo_system();
  system.multiplicative[0] = RealMatrix::Ones(2, 3);
  EXPECT_THAT(error(system, data), HasSubstr("multiplicative matrix 1 is 2 x 3"));
  system = kubo_system();
  system.drift = 1e9 * system.multiplicative[0];
  EXPECT_THAT(error(system, data), HasSubstr("the drift is too fast"));
  lfm::Observations faulty = data;
  faulty.timeline.times[3] = faulty.timeline.times[2];
  EXPECT_THAT(error(kubo_system(), faulty), HasSubstr("repeated"));
  faulty = data;
  faulty.values.rightCols(23).setConstant(gap);
  EXPECT_THAT(error(kubo_system(), faulty), HasSubstr("three times"));
}

TEST(Predict, RepeatsTheFitAndIgnoresWhatElseIsAsked) {
  const lfm::Observations data = simulate_forced(sphere_system(), {.trajectories = 2}).observations;
  const Fit fit = fit_alone(sphere_system(), data);
  EXPECT_LT(largest_difference(predict(Comm(), fit.posterior, data.timeline).states, fit.states),
            1e-4);
  RealVector times(6);
  times << 7.5, 1.1, -0.4, 1.1, 1.1, 3;
  const lfm::Prediction all = predict(Comm(), fit.posterior, {times, {0, 4}});
  const lfm::Prediction few = predict(Comm(), fit.posterior, {times.segment(3, 2), {0, 1}});
  EXPECT_LT(largest_difference(all.channels.columns({1, 4}), few.channels), 1e-3);
  const RealVector radius = all.states.mean.leftCols(4).colwise().norm();
  EXPECT_LT(radius.maxCoeff() - radius.minCoeff(), 1e-6);
}

TEST(Predict, CoversHeldOutAndFutureObservations) {
  for (const lfm::System& system : {sphere_system(), additive_system()}) {
    double between = 0;
    double beyond = 0;
    constexpr int seeds = 30;
    for (std::uint64_t seed = 0; seed < seeds; ++seed) {
      const lfm::Observations all =
          simulate_forced(system, {.times = 72, .dt = 0.125, .seed = seed}).observations;
      std::array<std::vector<Index>, 3> parts;
      for (Index t = 0; t < 72; ++t) parts.at(t > 48 ? 2 : t % 2).push_back(t);
      const Fit fit = fit_alone(
          system, {{all.timeline.times(parts[0])}, all.values(Eigen::indexing::all, parts[0])});
      const lfm::Bands bands = predict(Comm(), fit.posterior, all.timeline).channels;
      between +=
          coverage(bands.columns(parts[1]), all.values(Eigen::indexing::all, parts[1])) / seeds;
      beyond +=
          coverage(bands.columns(parts[2]), all.values(Eigen::indexing::all, parts[2])) / seeds;
    }
    EXPECT_THAT(between, calibrated());
    EXPECT_GT(beyond, 0.87);
  }
}

TEST(LaplaceMpi, SegmentsGiveTheSerialAnswerWithoutSeams) {
  const ForcedData truth = simulate_forced(kubo_system(), {.times = 4500, .dt = 0.1});
  const Fit fit = lfm::fit(world(), kubo_system(), truth.observations);
  EXPECT_EQ(fit.posterior.segments.size(), 3);
  EXPECT_LT(largest_difference(fit.forces, fit_alone(kubo_system(), truth.observations).forces),
            1e-8);
  EXPECT_THAT(coverage(fit.forces, truth.forces), calibrated());
  lfm::Posterior whole = fit.posterior;
  whole.segments = {{}};
  EXPECT_LT(
      largest_difference(predict(world(), whole, truth.observations.timeline).forces, fit.forces),
      2e-3);
}

TEST(LaplaceMpi, RestartsGiveTheSerialAnswer) {
  const lfm::Observations data = simulate_forced(kubo_system()).observations;
  lfm::System system = kubo_system();
  system.basis = system.multiplicative;
  system.multiplicative[0].setConstant(lfm::unknown);
  EXPECT_LT(
      largest_difference(lfm::fit(world(), system, data).forces, fit_alone(system, data).forces),
      1e-8);
}

}  // namespace
}  // namespace bayesdyn::test
