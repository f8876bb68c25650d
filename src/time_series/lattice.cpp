#include "time_series/lattice.hpp"

#include <algorithm>

#include "core/tuning.hpp"

namespace bayesdyn {
namespace {

// Each time's number of steps from the first. Where the nominal step is slightly off, as with
// months or jittered times, the line through the rounded intervals gives a better one.
std::vector<Index> round_to_steps(const RealVector& times, double& step) {
  const Index count = times.size();
  RealVector rounded = RealVector::Zero(count);
  for (Index t = 1; t < count; ++t) {
    rounded[t] = rounded[t - 1] + std::max(std::round((times[t] - times[t - 1]) / step), 1.0);
  }
  for (const RealVector& positions : {rounded, RealVector::LinSpaced(count, 0, count - 1).eval()}) {
    const RealVector centred = positions.array() - positions.mean();
    const double slope = count > 1 ? centred.dot(times) / centred.squaredNorm() : step;
    const RealVector deviations = times - slope * positions;
    if (deviations.maxCoeff() - deviations.minCoeff() >= slope) continue;
    step = slope;
    return {positions.begin(), positions.end()};
  }
  rounded = ((times.array() - times[0]) / step).round();
  return {rounded.begin(), rounded.end()};
}

}  // namespace

Lattice::Lattice(const RealVector& snapshot_times, const std::vector<Index>& trajectory_starts,
                 double nominal_step) {
  const Index count = snapshot_times.size();
  // The steps from the previous snapshot; beyond any limit at the start of a trajectory.
  std::vector<Index> intervals(count, std::numeric_limits<Index>::max());
  for (std::size_t j = 0; j < trajectory_starts.size(); ++j) {
    const Index first = trajectory_starts[j];
    const Index length =
        (j + 1 < trajectory_starts.size() ? trajectory_starts[j + 1] : count) - first;
    double own_step = nominal_step;
    const std::vector<Index> positions =
        round_to_steps(snapshot_times.segment(first, length), own_step);
    step += own_step * static_cast<double>(length) / static_cast<double>(count);
    for (Index t = 1; t < length; ++t) intervals[first + t] = positions[t] - positions[t - 1];
  }

  // At most half of the nodes are empty.
  Index max_gap = tuning.max_imputed_gap;
  const auto count_empty_nodes = [&] {
    Index total = 0;
    for (const Index interval : intervals) total += interval - 1 <= max_gap ? interval - 1 : 0;
    return total;
  };
  while (count_empty_nodes() > count) max_gap /= 2;

  std::vector<double> node_times;
  for (Index t = 0; t < count; ++t) {
    if (intervals[t] - 1 > max_gap) {
      spans.push_back({std::ssize(node_times), 0});
    } else if (intervals[t] == 0) {
      node_times.pop_back();
    } else {
      const double interval = (snapshot_times[t] - snapshot_times[t - 1]) / intervals[t];
      for (Index i = 1; i < intervals[t]; ++i)
        node_times.push_back(snapshot_times[t - 1] + i * interval);
    }
    node_indices.push_back(std::ssize(node_times));
    node_times.push_back(snapshot_times[t]);
    spans.back().count = std::ssize(node_times) - spans.back().first;
  }
  times = RealVector::Map(node_times.data(), std::ssize(node_times));
}

const Comm& Lattice::get_workers(double flops) const {
  // About a millisecond's work, which is worth a reduction.
  constexpr double min_flops = 3e7;
  static const Comm serial;
  return ranks != nullptr && flops > min_flops ? *ranks : serial;
}

Span Lattice::get_longest_span() const { return std::ranges::max(spans, {}, &Span::count); }

std::vector<Span> Lattice::get_response_spans(Index order) const {
  std::vector<Span> responses;
  for (const Span& span : spans) {
    if (span.count > order) responses.push_back({span.first + order, span.count - order});
  }
  return responses;
}

Index Lattice::limit_order(Index limit) const {
  while (limit > 0 && 2 * count_indices(get_response_spans(limit)) < size()) --limit;
  return limit;
}

std::vector<Index> list_indices(const std::vector<Span>& spans) {
  std::vector<Index> indices;
  for (const Span& span : spans) {
    for (Index i = span.first; i < span.end(); ++i) indices.push_back(i);
  }
  return indices;
}

Index count_indices(const std::vector<Span>& spans) {
  Index total = 0;
  for (const Span& span : spans) total += span.count;
  return total;
}

std::vector<Span> slice_spans(const std::vector<Span>& spans, Span range) {
  std::vector<Span> parts;
  for (const Span& span : spans) {
    const Index first = std::max<Index>(range.first, 0);
    const Index end = std::min(range.end(), span.count);
    if (end > first) parts.push_back({span.first + first, end - first});
    range.first -= span.count;
  }
  return parts;
}

}  // namespace bayesdyn
