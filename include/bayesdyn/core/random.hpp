#pragma once

#include <array>
#include <cstdint>

#include "bayesdyn/core/types.hpp"

namespace bayesdyn {

/// A counter-based random stream (Philox). Creating one is free, so each chain, rung or row takes
/// its own, and results do not depend on which rank does the work.
class Random {
 public:
  using result_type = std::uint64_t;

  explicit Random(std::uint64_t seed, std::uint64_t stream = 0, std::uint64_t substream = 0)
      : seed_(seed), stream_(stream), substream_(substream) {}

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return ~result_type{0}; }
  result_type operator()();

  /// Uniform on the open interval (0, 1).
  double uniform();
  double uniform(double lower, double upper) { return lower + (upper - lower) * uniform(); }
  double normal();
  /// Gamma distributed, with unit scale.
  double gamma(double shape);

  /// Independent entries of zero mean and E|x|² = 1.
  template <class S = double>
  Matrix<S> normal_matrix(Index rows, Index cols);

 private:
  std::uint64_t seed_;
  std::uint64_t stream_;
  std::uint64_t substream_;
  std::uint64_t drawn_ = 0;
  std::array<std::uint64_t, 4> block_{};
};

}  // namespace bayesdyn
