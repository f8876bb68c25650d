#pragma once

#include "bayesdyn/core/types.hpp"

/// One bit for each time: bit t % 8 of byte t / 8.
namespace bayesdyn {

/// Sets, in bytes that start as zero, the bits of the times t at which `is_observed(t)`.
template <class Byte, class Test>
void set_time_bits(Byte* bytes, Index times, const Test& is_observed) {
  for (Index t = 0; t < times; ++t) {
    bytes[t / 8] = static_cast<Byte>(bytes[t / 8] | static_cast<int>(is_observed(t)) << (t % 8));
  }
}

template <class Byte>
bool time_bit(const Byte* bytes, Index time) {
  return (bytes[time / 8] >> (time % 8) & 1) != 0;
}

}  // namespace bayesdyn
