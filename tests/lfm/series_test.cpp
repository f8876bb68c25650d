#include <algorithm>

#include "lfm/series/completed.hpp"
#include "lfm_support.hpp"

namespace bayesdyn::test {
namespace {

using lfm::Method;

TEST(Series, GradientsMatchFiniteDifferences) {
  const lfm::System system = mixed_system();
  const lfm::Observations data =
      simulate_forced(system, {.times = 10, .trajectories = 3, .noise = 0.1, .gaps = 0.1})
          .observations;
  const lfm::Model model(system, data, 1);
  const lfm::Window window(model, data, {}, {0, 1, 2});
  const lfm::Parameters parameters{{{{}, {}}, RealVector::Constant(2, 0.1)}, {}};
  const lfm::series::Completed completed(model, parameters, {}, window);
  const Index size = completed.size();
  const RealVector u = Random(2).normal_matrix(size, 1);
  for (const RealMatrix& covariance :
       {RealMatrix(), RealMatrix(0.01 * RealMatrix::Identity(size, size))}) {
    const RealVector gradient = completed.expect(Comm(), u, covariance).gradient;
    RealVector differences(size);
    for (Index k = 0; k < size; ++k) {
      const RealVector nudge = 1e-4 * RealVector::Unit(size, k);
      differences[k] = (completed.expect(Comm(), u + nudge, covariance).value -
                        completed.expect(Comm(), u - nudge, covariance).value) /
                       2e-4;
    }
    EXPECT_LT(relative_error<double>(gradient, differences), 1e-6);
  }
}

TEST(Series, EmAndVariationalClimbToCalibratedBands) {
  for (const Method method : {Method::neumann_em, Method::variational}) {
    const Score sphere = score(sphere_system(), {.trajectories = 3}, 6, with_method(method));
    EXPECT_LT(sphere.error, 0.06);
    EXPECT_GT(sphere.force_coverage, 0.9);
    EXPECT_GT(sphere.state_coverage, 0.9);

    const ForcedData truth = simulate_forced(mixed_system(), {.trajectories = 2, .gaps = 0.1});
    const lfm::Fit fit = fit_alone(mixed_system(), truth.observations, with_method(method));
    EXPECT_LT(rms_difference(fit.forces.mean, truth.forces), 0.12);
    EXPECT_LE(fit.summary.steps, 100);
    EXPECT_TRUE(std::ranges::is_sorted(fit.summary.objective));
  }
}

TEST(Series, AccelerationShortensEm) {
  const lfm::Observations data = simulate_forced(kubo_system()).observations;
  lfm::Options options = with_method(Method::neumann_em);
  const lfm::Summary fast = fit_alone(kubo_system(), data, options).summary;
  options.series.accelerate = false;
  const lfm::Summary plain = fit_alone(kubo_system(), data, options).summary;
  EXPECT_LT(3 * fast.steps, plain.steps);
  EXPECT_TRUE(std::ranges::is_sorted(plain.objective));
  options.series.max_steps = 3;
  EXPECT_FALSE(fit_alone(kubo_system(), data, options).summary.converged);
}

TEST(Series, ErrorFallsWithTheOrder) {
  lfm::Options options = with_method(Method::neumann_em);
  options.series.order = 1;
  const double first = score(sphere_system(), {.trajectories = 3}, 3, options).error;
  options.series.order = 5;
  EXPECT_LT(score(sphere_system(), {.trajectories = 3}, 3, options).error, 0.75 * first);
}

TEST(Series, GibbsAgreesWithLaplace) {
  const lfm::Observations data = simulate_forced(kubo_system(), {.times = 13}).observations;
  const lfm::Bands laplace = fit_alone(kubo_system(), data, with_method(Method::neumann_em)).forces;
  const lfm::Fit gibbs = fit_alone(kubo_system(), data, with_method(Method::gibbs));
  EXPECT_TRUE(gibbs.summary.converged);
  for (Index n = 0; n < 13; ++n) {
    const double width = laplace.upper(n) - laplace.lower(n);
    const double error = width / (2 * normal_quantile_975) / std::sqrt(*gibbs.summary.min_ess);
    EXPECT_NEAR(gibbs.forces.mean(n), laplace.mean(n), 4 * error);
    EXPECT_NEAR(gibbs.forces.upper(n) - gibbs.forces.lower(n), width, 0.15 * width);
  }
}

TEST(SeriesMpi, EveryMethodGivesTheSerialAnswer) {
  for (const auto& [method, times] : {std::pair(Method::neumann_em, 25),
                                      {Method::neumann_em, 140},
                                      {Method::variational, 9},
                                      {Method::gibbs, 9}}) {
    const ForcedData truth = simulate_forced(kubo_system(), {.times = times});
    lfm::Options options = with_method(method);
    options.series.chains = 2;
    options.series.draws = 200;
    const lfm::Fit fit = lfm::fit(world(), kubo_system(), truth.observations, options);
    const lfm::Fit alone = fit_alone(kubo_system(), truth.observations, options);
    EXPECT_LT(largest_difference(fit.forces, alone.forces), 1e-8);
    EXPECT_LT(largest_difference(fit.states, alone.states), 1e-8);
    EXPECT_LT(rms_difference(fit.forces.mean, truth.forces), 0.15);
  }
}

}  // namespace
}  // namespace bayesdyn::test
