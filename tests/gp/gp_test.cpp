#include "bayesdyn/core/random.hpp"
#include "bayesdyn/gp/smoother.hpp"
#include "bayesdyn/linalg/dense.hpp"
#include "support/support.hpp"

namespace bayesdyn::test {
namespace {

using gp::Accuracy;
using gp::Kernel;
using gp::StateSpace;

TEST(Kernel, NamesRoundTrip) {
  for (const Kernel kernel : gp::all_kernels) EXPECT_EQ(gp::kernel_named(name_of(kernel)), kernel);
  EXPECT_THAT(input_error_of([] { gp::kernel_named("cosine"); }), testing::HasSubstr("cosine"));
}

TEST(StateSpace, ReproducesEveryKernelAndStaysStationary) {
  for (const Kernel kernel : gp::all_kernels) {
    for (const Accuracy accuracy : {Accuracy::standard, Accuracy::high}) {
      const StateSpace& form = StateSpace::of(kernel, accuracy);
      const Index p = form.order();
      const double rbf_error = accuracy == Accuracy::high ? 1e-9 : 3e-5;
      for (const double lag : {1e-9, 0.01, 0.3, 1.0, 1.7, 2.5, 4.0, 7.0, 300.0}) {
        const gp::Step step = form.step({kernel, 2, 3}, 2 * lag);
        const RealMatrix flow = step.transition.topRows(p);
        EXPECT_NEAR(form.output().dot(flow * form.output()), correlation(kernel, lag),
                    kernel == Kernel::rbf ? rbf_error : 1e-13);
        const RealMatrix after = flow * flow.transpose() + step.noise.topLeftCorner(p, p);
        EXPECT_LT(relative_error<double>(after, RealMatrix::Identity(p, p)), 1e-12);
      }
    }
  }
}

TEST(StateSpace, MomentsHaveTheCovarianceThatQuadratureGives) {
  constexpr Index points = 600;
  const double length = 1.3;
  const RealVector s = RealVector::LinSpaced(points, 1.0 / points - 1, 1 - 1.0 / points);
  RealMatrix project(5, points);
  for (unsigned k = 0; k < 5; ++k) {
    for (Index i = 0; i < points; ++i)
      project(k, i) = (2 * k + 1) * std::legendre(k, s[i]) / points;
  }
  for (const Kernel kernel : gp::all_kernels) {
    const gp::Process process{kernel, 0.7, 2};
    const RealMatrix expected = project * process.covariance(s * length / 2) * project.transpose();
    const gp::Step step = StateSpace::of(kernel, Accuracy::high).step(process, length);
    const RealMatrix joint = step.transition * step.transition.transpose() + step.noise;
    EXPECT_LT(relative_error<double>(joint.bottomRightCorner(5, 5), expected), 1e-4);
  }
}

// Two blocks of two states under two forces, with gaps, a late start and every kind of noise.
gp::DrivenSystem random_system(Random& random) {
  constexpr Index steps = 7;
  RealVector times = RealVector::Zero(steps + 1);
  for (Index n = 0; n < steps; ++n) times[n + 1] = times[n] + random.uniform(0.1, 0.9);
  gp::DrivenSystem system;
  system.grid = gp::Grid(times);
  system.block_size = 2;
  system.observations = random.normal_matrix(4, steps + 1);
  system.observations.bottomLeftCorner(2, 2).setConstant(gap);
  system.observations.col(4).setConstant(gap);
  system.observations(1, 6) = gap;
  system.restarts = {{0, 0, RealVector::Ones(2), RealVector::Constant(2, 3)},
                     {2, 1, RealVector::Zero(2), RealVector::Constant(2, 2)}};
  system.transitions = 0.7 * random.normal_matrix(4, steps);
  system.inputs = random.normal_matrix(4 * 6, steps);
  system.shifts = random.normal_matrix(4, steps);
  system.disturbances = random.normal_matrix(4 * 2, steps);
  system.slack = RealMatrix::Constant(4, steps, 0.01);
  return system;
}

// Writes every state, force and moment as a combination of independent standard normals (the
// columns after the first, which holds the mean), and conditions on all observations at once.
TEST(Smoother, AgreesWithDenseConditioning) {
  Random random(3);
  const gp::DrivenSystem system = random_system(random);
  const gp::Hyperparameters prior{
      {{Kernel::rbf, 0.8, 1.5}, {Kernel::matern32, 1.2, 0.6}}, Eigen::Vector2d(0.3, 0.1), 0.2, 0.3};
  constexpr Index sources = 300;
  Index used = 1;
  const auto fresh = [&](const RealMatrix& covariance) {
    RealMatrix rows = RealMatrix::Zero(covariance.rows(), sources);
    rows.middleCols(used, covariance.rows()) = hermitian_power<double>(covariance, 0.5, 0);
    used += covariance.rows();
    return rows;
  };
  std::vector<RealMatrix> hidden{fresh(RealMatrix::Identity(8, 8)),
                                 fresh(RealMatrix::Identity(2, 2))};
  RealMatrix states = RealMatrix::Zero(4, sources);
  std::vector<RealMatrix> unknowns;  // Per node: four states, two forces, six moments.
  RealMatrix seen(0, sources);
  for (Index n = 0; n < system.grid.nodes(); ++n) {
    for (const gp::Restart& start : system.restarts) {
      if (start.node != n) continue;
      states.middleRows(2 * start.block, 2) = fresh(start.sd.cwiseAbs2().asDiagonal());
      states.col(0).segment(2 * start.block, 2) = start.mean;
    }
    RealMatrix& rows = unknowns.emplace_back(RealMatrix::Zero(12, sources));
    rows.topRows(4) = states;
    for (Index i = 0; i < 4; ++i) {
      if (is_gap(system.observations(i, n))) continue;
      seen.conservativeResize(seen.rows() + 1, sources);
      seen.bottomRows(1) =
          states.row(i) + fresh(RealMatrix::Constant(1, 1, std::pow(prior.noise[i % 2], 2)));
      seen(seen.rows() - 1, 0) -= system.observations(i, n);
    }
    for (Index r = 0; r < 2; ++r) {
      const StateSpace& form = StateSpace::of(prior.forces[r].kernel, system.accuracy);
      rows.row(4 + r) = prior.forces[r].amplitude * form.output().transpose() * hidden[r];
      if (n == system.grid.steps()) continue;
      const gp::Step step =
          form.step(prior.forces[r], system.grid.times[n + 1] - system.grid.times[n]);
      const RealMatrix moved = step.transition * hidden[r] + fresh(step.noise);
      hidden[r] = moved.topRows(form.order());
      rows.middleRows(6 + 3 * r, 3) = moved.bottomRows(3);
    }
    if (n == system.grid.steps()) break;
    const RealMatrix flow = system.transitions.col(n).reshaped(2, 2);
    const RealMatrix input = system.inputs.col(n).reshaped(4, 6);
    const RealMatrix directions = system.disturbances.col(n).reshaped(4, 2);
    const RealMatrix unit = RealMatrix::Identity(2, 2);
    const RealMatrix shared = fresh(0.09 * unit);
    for (const Index first : {0, 2}) {
      const RealMatrix block = states.middleRows(first, 2);
      states.middleRows(first, 2) = flow * block + fresh(0.01 * unit);
      states.middleRows(first, 2) +=
          directions.middleRows(first, 2) * (shared + fresh(0.04 * unit));
    }
    states += input * rows.bottomRows(6);
    states.col(0) += system.shifts.col(n);
  }
  ASSERT_LE(used, sources);

  const RealMatrix design = seen.rightCols(sources - 1);
  const RealMatrix lower = *cholesky<double>(design * design.transpose());
  const RealMatrix whitened = lower_inverse(lower) * seen;
  const RealMatrix basis = whitened.rightCols(sources - 1);
  const gp::Smoothed smoothed = smooth(system, prior, gp::Variances::compute);
  EXPECT_NEAR(filter(system, prior).log_likelihood(0, seen.rows()),
              -whitened.col(0).squaredNorm() / 2 - lower.diagonal().array().log().sum() -
                  double(seen.rows()) * std::log(2 * M_PI) / 2,
              1e-8);
  for (Index n = 2; n < system.grid.steps(); ++n) {
    const RealMatrix spread = unknowns[n].rightCols(sources - 1);
    const RealMatrix shared = spread * basis.transpose();
    const RealVector mean = unknowns[n].col(0) - shared * whitened.col(0);
    const RealVector variance = spread.rowwise().squaredNorm() - shared.rowwise().squaredNorm();
    EXPECT_LT(relative_error<double>(smoothed.states.col(n), mean.head(4)), 1e-8);
    EXPECT_LT(relative_error<double>(smoothed.forces.col(n), mean.segment(4, 2)), 1e-8);
    EXPECT_LT(relative_error<double>(smoothed.moments.col(n), mean.tail(6)), 1e-8);
    EXPECT_LT(relative_error<double>(smoothed.state_variance.col(n), variance.head(4)), 1e-8);
    EXPECT_LT(relative_error<double>(smoothed.force_variance.col(n), variance.segment(4, 2)), 1e-8);
  }
}

}  // namespace
}  // namespace bayesdyn::test
