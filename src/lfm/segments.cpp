#include "lfm/segments.hpp"

#include <algorithm>

#include "bayesdyn/parallel/partition.hpp"

namespace bayesdyn::lfm {

std::vector<Segment> segments_of(const Model& model, Index length, Index overlap,
                                 double longest_gap) {
  constexpr double longest_bridged_gap = 1000;  // In typical steps.
  const RealVector& times = model.scales().times;
  longest_gap = std::min(longest_gap, longest_bridged_gap * model.scales().step);
  // The end of a gap is told better by what follows it.
  const double lead = std::min(longest_gap / 3, 5 * model.scales().step);
  std::vector<Segment> segments;
  for (Index first = 0, end = 1; first < times.size(); first = end++) {
    while (end < times.size() && times[end] - times[end - 1] <= longest_gap) ++end;
    const double after = end < times.size() ? times[end] - lead : infinity;
    const Index pieces = (end - first + length - 1) / length;
    for (Index piece = 0; piece < pieces; ++piece) {
      const RowRange own = even_share(end - first, piece, pieces);
      const Index last = first + own.end() - 1 + overlap;
      segments.push_back(
          {own.first > overlap ? times[first + own.first - overlap] : times[first] - lead,
           times[first + own.first] - (piece == 0 ? lead : 0),
           piece + 1 < pieces ? times[first + own.end()] : after,
           last + 1 < end ? times[last] : std::nextafter(after, -infinity)});
    }
  }
  segments.front().from = segments.front().own_from = -infinity;
  return segments;
}

Index concurrent_trajectories(const Timeline& timeline) {
  std::vector<std::pair<double, int>> events;  // A start sorts before an end at the same time.
  for (Index j = 0; j < timeline.trajectories(); ++j) {
    events.emplace_back(timeline.times[timeline.starts[j]], -1);
    events.emplace_back(timeline.times[timeline.starts[j] + timeline.length(j) - 1], 1);
  }
  std::ranges::sort(events);
  Index running = 0;
  Index most = 0;
  for (const auto& event : events) most = std::max(most, running -= event.second);
  return most;
}

std::vector<Window> deal_windows(const Comm& comm, const Model& model, const Observations& data,
                                 const std::vector<Segment>& segments, Index batches) {
  const RowRange mine = even_share(comm, std::ssize(segments) * batches);
  return all_or_throw(comm, [&] {
    std::vector<Window> windows;
    for (Index i = mine.first; i < mine.end(); ++i) {
      std::vector<Index> batch;
      for (Index j = i % batches; j < data.timeline.trajectories(); j += batches)
        batch.push_back(j);
      Window window(model, data, segments[i / batches], batch);
      if (!window.tracks.empty()) windows.push_back(std::move(window));
    }
    return windows;
  });
}

RealVector ordered_sum(const Comm& comm, const RealMatrix& columns) {
  const RealMatrix all = comm.gather_columns(columns);
  RealVector sum = RealVector::Zero(all.rows());
  for (Index j = 0; j < all.cols(); ++j) sum += all.col(j);
  return sum;
}

}  // namespace bayesdyn::lfm
