#include "screening/transformed_rows.hpp"

#include "screening/quantile.hpp"

namespace bayesdyn {
namespace {

double compute_bound_distance(Transform transform, double value) {
  return transform == Transform::log ? value : std::min(value, 1 - value);
}

double compute_censoring_limit(Transform transform, const Eigen::Ref<const RealVector>& row) {
  // For a row that never leaves its bounds.
  constexpr double default_limit = 1e-3;
  std::vector<double> distances;
  for (const double value : row) distances.push_back(compute_bound_distance(transform, value));
  if (!std::ranges::contains(distances, 0.0)) return 0;
  std::erase_if(distances, [](double distance) { return !(distance > 0); });
  return distances.empty() ? default_limit : compute_quantile(distances, 0.05) / 2;
}

}  // namespace

MatrixView<double> TransformedRows::read(Index first, Index count, RealMatrix& buffer) const {
  buffer = source_->read(first, count, buffer).eval();
  const bool is_log = transform_ == Transform::log;
  for (Index d = 0; d < count; ++d) {
    const double limit = limits_[first + d] = compute_censoring_limit(transform_, buffer.col(d));
    for (Index t = 0; t < buffer.rows(); ++t) {
      double& value = buffer(t, d);
      const double distance = compute_bound_distance(transform_, value);
      if (distance < 0) {
        throw InputError(
            "the {} transform needs values {}, but row {}, snapshot {} is {:g}; if that marks a "
            "gap, declare it as missing",
            is_log ? "log" : "logit", is_log ? "of at least 0" : "from 0 to 1",
            first_row_ + first + d + 1, t + 1, value);
      }
      const double inner = distance == 0 ? limit : distance;
      value = is_log ? std::log(inner) : std::copysign(std::log(inner / (1 - inner)), value - 0.5);
    }
  }
  return buffer;
}

double invert_transform(Transform transform, double value, double censoring_limit) {
  if (transform == Transform::none) return value;
  const double restored =
      transform == Transform::log ? std::exp(value) : 1 / (1 + std::exp(-value));
  if (!(compute_bound_distance(transform, restored) < 2 * censoring_limit)) return restored;
  return transform == Transform::log ? 0 : std::round(restored);
}

}  // namespace bayesdyn
