#pragma once

#include <algorithm>
#include <ctime>
#include <filesystem>

#include "bayesdyn/lfm/fit.hpp"

/// The measurements of docs/latent-forces.md. Each study prints a Markdown table.
namespace bayesdyn::study {

void seeds();
void order();
void gibbs();
/// The one study that uses every rank.
void length(const Comm& comm, Index times);
void reference(const std::filesystem::path& folder);
void held_out(const std::filesystem::path& folder);

inline double rms(const RealMatrix& errors) {
  return errors.norm() / std::sqrt(double(errors.size()));
}

inline double coverage(const lfm::Bands& bands, const RealMatrix& truth) {
  const auto inside = bands.lower.array() <= truth.array() && truth.array() <= bands.upper.array();
  return double(inside.count()) / double(truth.size());
}

inline double cpu_seconds() { return double(std::clock()) / CLOCKS_PER_SEC; }

inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

}  // namespace bayesdyn::study
