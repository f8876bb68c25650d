#include "dmd/results/noise_cycle.hpp"

#include "bayesdyn/parallel/partition.hpp"
#include "core/tuning.hpp"
#include "linalg/products.hpp"

namespace bayesdyn {

NoiseCycle::NoiseCycle(double rate, const RealVector& times) {
  if (rate == 0) return;
  carriers_.resize(times.size(), 2 * harmonic_count);
  for (Index h = 0; h < harmonic_count; ++h) {
    const Eigen::ArrayXd phases = static_cast<double>(h + 1) * rate * times;
    carriers_.col(2 * h) = phases.cos();
    carriers_.col(2 * h + 1) = -phases.sin();
  }
}

ComplexMatrix NoiseCycle::estimate_harmonics(RealMatrix squares, const Mask& mask) const {
  constexpr Index block_count = tuning.block_count;
  const Index count = squares.cols();
  if (!is_present() || squares.rows() < 2 * block_count) return ComplexMatrix(0, count);
  const RealVector lengths = mask.lengths(squares.rows()).cwiseMax(1);
  const RealVector means = squares.colwise().sum().transpose().cwiseQuotient(lengths);
  const RealMatrix totals = multiply(RealMatrix(carriers_.transpose()), squares).transpose() -
                            means.asDiagonal() * mask.sum_over_times(carriers_);
  // The quantile of F with 2 and 2 (block_count − 1) degrees of freedom, over (block_count − 1).
  const double threshold = std::pow(tuning.false_alarm_level, -1.0 / (block_count - 1)) - 1;
  ComplexMatrix harmonics = ComplexMatrix::Zero(harmonic_count, count);
  for (Index d = 0; d < count; ++d) {
    // A harmonic well above this variance, which independent values give it, is tested by blocks.
    const double white_variance = squares.col(d).squaredNorm() - lengths[d] * means[d] * means[d];
    for (Index h = 0; h < harmonic_count; ++h) {
      const Complex total(totals(d, 2 * h), totals(d, 2 * h + 1));
      if (!(std::norm(total) > 3 * white_variance && white_variance > 0)) continue;
      double scatter = -std::norm(total);
      for (Index b = 0; b < block_count; ++b) {
        const RowRange block = even_share(squares.rows(), b, block_count);
        Complex sum = 0;
        for (Index t = block.first; t < block.end(); ++t)
          sum += (mask.at(t, d) ? squares(t, d) - means[d] : 0) *
                 Complex(carriers_(t, 2 * h), carriers_(t, 2 * h + 1));
        scatter += block_count * std::norm(sum);
      }
      if (std::norm(total) > threshold * scatter)
        harmonics(h, d) =
            total / (lengths[d] * means[d]) * (1 - scatter / (block_count - 1) / std::norm(total));
    }
  }
  return harmonics;
}

RealVector NoiseCycle::compute_variance_factors(const ComplexVector& harmonics) const {
  RealVector factors = RealVector::Ones(carriers_.rows());
  for (Index h = 0; h < harmonic_count; ++h)
    factors += 2 * (harmonics[h].real() * carriers_.col(2 * h) +
                    harmonics[h].imag() * carriers_.col(2 * h + 1));
  return factors.cwiseMax(0.25);
}

}  // namespace bayesdyn
