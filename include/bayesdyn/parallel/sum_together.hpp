#pragma once

#include "bayesdyn/parallel/comm.hpp"

namespace bayesdyn {

/// Sums several doubles, vectors and matrices over the ranks in one reduction. Collective.
template <class... Values>
void sum_together(const Comm& comm, Values&... values) {
  if (comm.size() == 1) return;
  const auto doubles_of = []<class Value>(Value& value) -> std::span<double> {
    if constexpr (std::is_same_v<Value, double>) {
      return {&value, 1};
    } else {
      return {reinterpret_cast<double*>(value.data()),
              value.size() * sizeof(*value.data()) / sizeof(double)};
    }
  };
  const std::array parts{doubles_of(values)...};
  std::vector<double> message;
  for (const std::span<double> part : parts)
    message.insert(message.end(), part.begin(), part.end());
  comm.sum_in_place(std::span(message));
  const double* next = message.data();
  for (const std::span<double> part : parts) {
    std::copy_n(next, part.size(), part.begin());
    next += part.size();
  }
}

}  // namespace bayesdyn
