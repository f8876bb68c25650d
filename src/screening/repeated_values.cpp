#include "screening/repeated_values.hpp"

#include <optional>
#include <ranges>

#include "core/tuning.hpp"
#include "screening/quantile.hpp"

namespace bayesdyn {
namespace {

std::vector<double> list_absolute_changes(const std::vector<double>& values) {
  return values |
         std::views::pairwise_transform([](double a, double b) { return std::abs(b - a); }) |
         std::ranges::to<std::vector>();
}

bool is_marker(const std::vector<double>& values, double extreme, double log_odds) {
  const auto count = std::ranges::count(values, extreme);
  if (count < 2 || std::ssize(values) - count < tuning.snapshots_per_regressor) return false;
  std::vector<double> others = values;
  std::erase(others, extreme);
  const auto array = Eigen::ArrayXd::Map(others.data(), std::ssize(others));
  const double nearest = extreme < array[0] ? array.minCoeff() : array.maxCoeff();
  const double variance = (array - array.mean()).square().mean();
  if (std::pow(extreme - nearest, 2) <= 2 * log_odds * variance) return false;
  const bool is_initial_rest =
      std::ranges::count(values | std::views::take(count), extreme) == count &&
      extreme * nearest >= 0 && std::abs(extreme) < std::abs(nearest);
  // The plateaus of a simulation without noise repeat exactly too.
  std::vector<double> changes = list_absolute_changes(others);
  std::erase(changes, 0.0);
  const bool has_noise = compute_quantile(changes, 0.5) >
                         tuning.min_discrepancy_share * (array.maxCoeff() - array.minCoeff());
  return has_noise && !is_initial_rest;
}

// The least distance between two different values.
double find_resolution(std::vector<double> values) {
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
  return std::ranges::min(list_absolute_changes(values));
}

// The positions in `values` of the runs that are stuck, without their first entries.
std::vector<Index> find_stuck_runs(const std::vector<double>& values, double log_odds) {
  constexpr Index history = 4;
  const std::vector<double> changes = list_absolute_changes(values);
  std::optional<double> resolution;
  const auto [least, greatest] = std::ranges::minmax(values);
  std::vector<Index> positions;
  for (Index first = history; first < std::ssize(changes); ++first) {
    Index end = first;
    while (end < std::ssize(changes) && changes[end] == 0) ++end;
    if (end - first >= tuning.snapshots_per_regressor && values[first] > least &&
        values[first] < greatest) {
      if (!resolution) resolution = find_resolution(values);
      // Text often has six digits. A value that converges to a steady state arrives in steps of a
      // few times the resolution.
      const double log_probability =
          std::log(10 * std::max(*resolution, 1e-6 * std::abs(values[first])) /
                   std::ranges::min(std::span(changes).subspan(first - history, history)));
      if (static_cast<double>(end - first) * log_probability < -log_odds)
        positions.append_range(std::views::iota(first + 1, end + 1));
    }
    first = end;
  }
  return positions;
}

}  // namespace

template <class S>
std::vector<Index> find_invalid_repeats(std::span<const S> row, double log_odds) {
  std::vector<Index> valid;
  std::vector<double> values;
  for (Index t = 0; t < std::ssize(row); ++t) {
    if (is_gap(row[t])) continue;
    valid.push_back(t);
    values.push_back(std::real(row[t]));
  }
  std::vector<Index> invalid;
  while (!values.empty()) {
    const auto [least, greatest] = std::ranges::minmax(values);
    const bool is_least = is_marker(values, least, log_odds);
    if (!is_least && !is_marker(values, greatest, log_odds)) {
      for (const Index position : find_stuck_runs(values, log_odds))
        invalid.push_back(valid[position]);
      break;
    }
    const double marker = is_least ? least : greatest;
    const auto holds_marker = [&](Index t) { return std::real(row[t]) == marker; };
    invalid.append_range(valid | std::views::filter(holds_marker));
    std::erase_if(valid, holds_marker);
    std::erase(values, marker);
  }
  std::ranges::sort(invalid);
  return invalid;
}

#define BAYESDYN_INSTANTIATE(S) \
  template std::vector<Index> find_invalid_repeats(std::span<const S>, double);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
