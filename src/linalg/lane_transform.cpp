#include "linalg/lane_transform.hpp"

#include <array>
#include <bit>
#include <numbers>

namespace bayesdyn {
namespace {

// Entry half + k is exp(−πi k / half), for each power of two below `size`.
const Complex* twiddles(Index size) {
  thread_local std::vector<Complex> table(1);
  for (Index half = std::ssize(table); half < size; half *= 2) {
    for (Index k = 0; k < half; ++k) table.push_back(std::polar(1.0, -std::numbers::pi * k / half));
  }
  return table.data();
}

// Decimation in frequency, two stages at a time and depth first so that it soon fits the cache. The
// results are left in bit-reversed order.
void transform_power_of_two(Lanes* values, Index size, const Complex* table) {
  if (size == 2) {
    const Lanes sum = values[0] + values[1];
    values[1] = values[0] - values[1];
    values[0] = sum;
    return;
  }
  const Index quarter = size / 4;
  for (Index k = 0; k < quarter; ++k) {
    Lanes* first = values + k;
    const Lanes even = first[0] + first[2 * quarter];
    const Lanes odd = first[quarter] + first[3 * quarter];
    const Lanes cosine = first[0] - first[2 * quarter];
    const Lanes rest = first[quarter] - first[3 * quarter];
    const Lanes sine{rest.imag, -rest.real};
    const Complex once = table[2 * quarter + k];
    const Complex twice = table[quarter + k];
    const Complex thrice = 2 * twice.real() * once - std::conj(once);
    first[0] = even + odd;
    first[quarter] = (even - odd) * twice;
    first[2 * quarter] = (cosine + sine) * once;
    first[3 * quarter] = (cosine - sine) * thrice;
  }
  for (Index part = 0; part < 4 && quarter > 1; ++part) {
    transform_power_of_two(values + part * quarter, quarter, table);
  }
}

// Direct transforms of entries that lie `length` apart.
template <Index parts>
void transform_across(Lanes* values, Index length) {
  std::array<Complex, parts> roots;
  for (Index k = 0; k < parts; ++k) roots[k] = std::polar(1.0, -2 * std::numbers::pi * k / parts);
  for (Index j = 0; j < length; ++j) {
    std::array<Lanes, parts> inputs;
    for (Index n = 0; n < parts; ++n) inputs[n] = values[n * length + j];
    for (Index k = 0; k < parts; ++k) {
      Lanes sum = inputs[0];
      for (Index n = 1; n < parts; ++n) sum = sum + inputs[n] * roots[n * k % parts];
      values[k * length + j] = sum;
    }
  }
}

}  // namespace

LaneTransform::LaneTransform(Index least_size)
    : length_(static_cast<Index>(std::bit_ceil(std::max<std::uint64_t>(least_size, 16)))) {
  if (length_ / 8 * 5 >= std::max<Index>(least_size, 16)) {
    parts_ = 5;
    length_ /= 8;
  } else if (length_ / 4 * 3 >= std::max<Index>(least_size, 16)) {
    parts_ = 3;
    length_ /= 4;
  }
  entries_.resize(size());
}

void LaneTransform::transform_parts() {
  for (Index part = 0; part < parts_; ++part) {
    transform_power_of_two(&entries_[part * length_], length_, twiddles(length_));
  }
  if (parts_ == 3) transform_across<3>(entries_.data(), length_);
  if (parts_ == 5) transform_across<5>(entries_.data(), length_);
}

RealVector LaneTransform::by_frequency(const RealVector& by_slot) const {
  RealVector values(size());
  for (Index k = 0, reversed = 0; k < length_; ++k) {
    for (Index part = 0; part < parts_; ++part) {
      const Index frequency = part * length_ + k * parts_;
      values[frequency < size() ? frequency : frequency - size()] =
          by_slot[part * length_ + reversed];
    }
    Index bit = length_ / 2;
    for (; (reversed & bit) != 0; bit /= 2) reversed ^= bit;
    reversed ^= bit;
  }
  return values;
}

}  // namespace bayesdyn
