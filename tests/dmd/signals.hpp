#pragma once

#include <numbers>

#include "bayesdyn/dmd/fit.hpp"
#include "bayesdyn/dmd/predict.hpp"
#include "support/snapshots.hpp"

namespace bayesdyn::test {

struct Tone {
  double frequency;
  double growth = 0;
  double size = 1;
};

/// Tones with random complex amplitudes in each row; real data take the real part. T × D.
template <class S = double>
Matrix<S> tones(const std::vector<Tone>& modes, const RealVector& times, Index rows,
                std::uint64_t seed = 1) {
  Random random(seed);
  ComplexMatrix values = ComplexMatrix::Zero(times.size(), rows);
  for (const Tone& tone : modes) {
    const ComplexMatrix wave =
        tone.size *
        (Complex(tone.growth, 2 * std::numbers::pi * tone.frequency) * times).array().exp();
    values += wave * random.normal_matrix<Complex>(1, rows);
  }
  if constexpr (is_complex<S>) {
    return values;
  } else {
    return values.real();
  }
}

inline RealVector steps(Index count, double step = 1) {
  return Timeline::regular(count, step).times;
}

template <class S>
Matrix<S> with_noise(const Matrix<S>& values, double sd, std::uint64_t seed = 1) {
  return values + sd * Random(seed, 5).normal_matrix<S>(values.rows(), values.cols());
}

template <class S>
Fit<S> fit_shared(const Matrix<S>& values, const FitOptions& options = {},
                  const std::optional<Timeline>& timeline = {}) {
  return fit(world(), shared_out(values, timeline), options);
}

/// The prediction for all rows, on every rank.
template <class S>
Band<S> predict_all(const Fit<S>& result, const Timeline& at) {
  const Band<S> mine =
      Predictor<S>(result.shared, at)(result.rows, 0, result.rows.noise.size() / at.trajectories());
  return {world().gather_columns(mine.mean), world().gather_columns(mine.lower),
          world().gather_columns(mine.upper)};
}

/// Expects exactly these modes, in any order, each within four standard deviations.
inline void expect_modes(const FitSummary& summary, const std::vector<Tone>& expected) {
  EXPECT_TRUE(summary.diagnostics.converged);
  EXPECT_EQ(summary.modes.size(), expected.size());
  for (const Tone& tone : expected) {
    const auto near = [](const Interval& found, double value) {
      return std::abs(found.mean - value) <= 4 * found.sd + 1e-12;
    };
    EXPECT_TRUE(std::any_of(summary.modes.begin(), summary.modes.end(),
                            [&](const ModeSummary& mode) {
                              return near(mode.frequency, tone.frequency) &&
                                     near(mode.growth, tone.growth);
                            }))
        << "no mode at frequency " << tone.frequency << " and growth " << tone.growth;
  }
}

/// The share of `truth` within the band, where `counted` holds.
template <class Counted>
double coverage(const Band<double>& band, const RealMatrix& truth, const Counted& counted) {
  const auto inside = band.lower.array() <= truth.array() && truth.array() <= band.upper.array();
  return static_cast<double>((inside && counted).count()) / static_cast<double>(counted.count());
}

}  // namespace bayesdyn::test
