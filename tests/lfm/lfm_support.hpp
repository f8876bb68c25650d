#pragma once

#include "bayesdyn/lfm/fit.hpp"
#include "bayesdyn/simulate/forced.hpp"
#include "support/support.hpp"

namespace bayesdyn::test {

inline double rms_difference(const RealMatrix& a, const RealMatrix& b) {
  return (a - b).norm() / std::sqrt(double(a.size()));
}

inline double coverage(const lfm::Bands& bands, const RealMatrix& truth) {
  Index inside = 0;
  for (Index i = 0; i < truth.size(); ++i) {
    inside += bands.lower(i) <= truth(i) && truth(i) <= bands.upper(i) ? 1 : 0;
  }
  return double(inside) / double(truth.size());
}

inline double largest_difference(const lfm::Bands& a, const lfm::Bands& b) {
  double largest = 0;
  for (const auto part : {&lfm::Bands::mean, &lfm::Bands::lower, &lfm::Bands::upper}) {
    largest = std::max(largest, (a.*part - b.*part).cwiseAbs().maxCoeff<Eigen::PropagateNaN>());
    if (!(a.*part).allFinite()) return infinity;
  }
  return largest;
}

inline lfm::Fit fit_alone(const lfm::System& system, const lfm::Observations& data,
                          const lfm::Options& options = {}) {
  return lfm::fit(Comm(), system, data, options);
}

inline lfm::Options with_method(lfm::Method method) {
  lfm::Options options;
  options.method = method;
  return options;
}

/// A damped rotation that one force speeds up and another pushes.
inline lfm::System mixed_system() {
  lfm::System system = kubo_system();
  system.drift = -0.3 * RealMatrix::Identity(2, 2);
  system.additive = Eigen::Vector2d(1, 0);
  return system;
}

/// Averages over seeds.
struct Score {
  double worst_error = 0;
  double error = 0;
  double force_coverage = 0;
  double state_coverage = 0;
};

template <class Spoil = void (*)(lfm::Observations&)>
Score score(
    const lfm::System& system, ForcedOptions design, Index seeds, const lfm::Options& options = {},
    Spoil spoil = [](lfm::Observations& /*data*/) {}) {
  Score total;
  for (design.seed = 101; design.seed < std::uint64_t(101 + seeds); ++design.seed) {
    ForcedData truth = simulate_forced(system, design);
    spoil(truth.observations);
    const lfm::Fit fit = fit_alone(system, truth.observations, options);
    EXPECT_TRUE(fit.summary.converged) << "seed " << design.seed;
    const double error = rms_difference(fit.forces.mean, truth.forces);
    total.worst_error = std::max(total.worst_error, error);
    total.error += error / double(seeds);
    total.force_coverage += coverage(fit.forces, truth.forces) / double(seeds);
    total.state_coverage += coverage(fit.states, truth.states) / double(seeds);
  }
  return total;
}

inline auto calibrated() { return testing::AllOf(testing::Ge(0.90), testing::Le(0.985)); }

}  // namespace bayesdyn::test
