#pragma once

#include <vector>

#include "bayesdyn/core/types.hpp"

namespace bayesdyn {

/// The summed power spectrum of a matrix's columns, whose rows lie at given places on an even grid.
template <class S>
class Periodogram {
 public:
  /// Both must outlive this. Positions do not fall.
  Periodogram(const Matrix<S>& columns, const std::vector<Index>& positions);

  /// Σ_columns |Σ_t taper_t x_t exp(−2πi k position_t / n)|² for k < n, over the leading rows
  /// for which there is a taper. n is even, and oversamples them as asked or a little more.
  [[nodiscard]] RealVector power(const RealVector& taper, double oversampling) const;

 private:
  const Matrix<S>& columns_;
  const std::vector<Index>& positions_;
  Matrix<S> gram_;  // With many short columns, one transform of summed lags serves for all.
};

}  // namespace bayesdyn
