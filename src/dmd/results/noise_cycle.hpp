#pragma once

#include "bayesdyn/data/observed_block.hpp"

namespace bayesdyn {

/// The dependence of each series' variance on the phase φ of a steady cycle, as the first two terms
/// of its Fourier series: 1 + 2 Re Σ_h c_h exp(i h φ).
class NoiseCycle {
 public:
  static constexpr Index harmonic_count = 2;

  /// `rate` is the cycle's angular frequency in the unit of `times`; 0 if there is no cycle.
  NoiseCycle(double rate, const RealVector& times);

  /// The c_h of each column of squared residuals, which are 0 in the gaps. Each is shrunk to 0
  /// unless it is significant against its scatter between blocks of time. Has no rows without a
  /// cycle.
  [[nodiscard]] ComplexMatrix estimate_harmonics(RealMatrix squares, const Mask& mask) const;

  /// The factor at each time. It is at least 1/4, since two terms can undershoot.
  [[nodiscard]] RealVector compute_variance_factors(const ComplexVector& harmonics) const;

  [[nodiscard]] bool is_present() const { return carriers_.size() > 0; }

 private:
  RealMatrix carriers_;  // Times × the cosine and the negative sine of each harmonic.
};

}  // namespace bayesdyn
