#include "dmd/exponential/unresolved_pairs.hpp"

#include <numbers>

namespace bayesdyn {

double UnresolvedPair::transform_to_rates(RealVector& point) const {
  const Complex first(point[first_parameter], point[first_parameter + 1]);
  const Complex second(point[second_parameter], point[second_parameter + 1]);
  const Complex mean = (first + second) / 2.0;
  const Complex shift = (mean - midpoint) / half_difference;
  const Complex ratio = std::sqrt((first - second) / half_difference - 1.0 + shift * shift);
  const Complex half = ratio * half_difference;
  point.segment<2>(first_parameter) << (mean + half).real(), (mean + half).imag();
  point.segment<2>(second_parameter) << (mean - half).real(), (mean - half).imag();
  return -std::log(std::norm(ratio));
}

std::vector<UnresolvedPair> find_unresolved_pairs(const Dynamics& dynamics) {
  const std::vector<ModeOffsets> offsets = compute_mode_offsets(dynamics.modes);
  std::vector<UnresolvedPair> candidates;
  for (Index i = 0; i < dynamics.modes.modes(); ++i) {
    for (Index j = 0; j < i; ++j) {
      const Complex half = (dynamics.rates[i] - dynamics.rates[j]) / 2.0;
      if (has_free_frequency(offsets[i].kind) && offsets[i].kind == offsets[j].kind &&
          std::abs(half) > 0 && std::abs(half) < std::numbers::pi)
        candidates.push_back(
            {offsets[i].parameter, offsets[j].parameter, half, dynamics.rates[j] + half});
    }
  }
  std::ranges::sort(candidates, {},
                    [](const UnresolvedPair& pair) { return std::abs(pair.half_difference); });
  std::vector<UnresolvedPair> pairs;
  std::vector<bool> is_paired(get_parameter_count(dynamics.modes));
  for (const UnresolvedPair& pair : candidates) {
    if (is_paired[pair.first_parameter] || is_paired[pair.second_parameter]) continue;
    is_paired[pair.first_parameter] = is_paired[pair.second_parameter] = true;
    pairs.push_back(pair);
  }
  return pairs;
}

}  // namespace bayesdyn
