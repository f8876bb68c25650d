#pragma once

#include <algorithm>
#include <vector>

namespace bayesdyn {

/// The order statistic at this probability, which is below 1; 0 if there are no values.
inline double compute_quantile(std::vector<double> values, double probability) {
  if (values.empty()) return 0;
  const auto position = values.begin() + static_cast<std::ptrdiff_t>(
                                             probability * static_cast<double>(values.size()));
  std::ranges::nth_element(values, position);
  return *position;
}

}  // namespace bayesdyn
