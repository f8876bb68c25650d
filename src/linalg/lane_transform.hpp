#pragma once

#include <utility>
#include <vector>

#include "bayesdyn/core/types.hpp"

namespace bayesdyn {

/// One entry of each of several complex series.
struct Lanes {
  static constexpr Index count = 4;
  using Part = Eigen::Array<double, count, 1>;

  Lanes operator+(const Lanes& other) const { return {real + other.real, imag + other.imag}; }
  Lanes operator-(const Lanes& other) const { return {real - other.real, imag - other.imag}; }
  Lanes operator*(Complex z) const {
    return {z.real() * real - z.imag() * imag, z.imag() * real + z.real() * imag};
  }

  Part real = Part::Zero();
  Part imag = Part::Zero();
};

/// Fourier transforms that run side by side in vector registers, many times faster than Eigen's FFT
/// on each. The size is a power of two, or 3 or 5 times one. Those factors are coprime, so the
/// transform is a two-dimensional one without twiddles between its axes (Good and Thomas).
class LaneTransform {
 public:
  /// The entries start at zero.
  explicit LaneTransform(Index least_size);

  [[nodiscard]] Index size() const { return parts_ * length_; }
  Lanes& at(Index position) {
    const Index part = parts_ == 5 ? position % 5 : parts_ == 3 ? position % 3 : 0;
    return entries_[part * length_ + (position & (length_ - 1))];
  }

  /// Calls `visit(slot, value)` for each frequency, and leaves the entries at zero.
  template <class Visit>
  void run(Visit visit) {
    transform_parts();
    for (Index slot = 0; slot < size(); ++slot) visit(slot, std::exchange(entries_[slot], {}));
  }
  [[nodiscard]] RealVector by_frequency(const RealVector& by_slot) const;

 private:
  void transform_parts();

  Index parts_ = 1;
  Index length_;
  std::vector<Lanes> entries_;
};

}  // namespace bayesdyn
