#include "bayesdyn/data/footprint.hpp"

#include "data/pattern_sorter.hpp"

namespace bayesdyn {
namespace {

// The share of rows whose gaps no other row of a sample has.
template <class S>
double scattered_share(const RowSource<S>& source) {
  constexpr Index places = 8;
  std::unordered_map<Pattern, Index> counts;
  Index sampled = 0;
  Matrix<S> buffer;
  for (Index place = 0; place < places; ++place) {
    const RowRange part = even_share(source.rows(), place, places);
    const Index count = std::min<Index>(part.count, 128);
    if (count == 0) continue;
    const MatrixView<S> block = source.read(part.first + (part.count - count) / 2, count, buffer);
    for (Index d = 0; d < count; ++d) ++counts[pattern_of(block.col(d).data(), block.rows())];
    sampled += count;
  }
  const auto unique =
      std::ranges::count_if(counts, [](const auto& entry) { return entry.second == 1; });
  return static_cast<double>(unique) / static_cast<double>(std::max<Index>(sampled, 1));
}

}  // namespace

template <class S>
Footprint footprint_of(const Snapshots<S>& data, double room) {
  // A Gram matrix with its eigenvectors and their workspace; and a block with its residuals.
  constexpr double spectra = 5;
  constexpr double blocks = 5;
  constexpr double libraries = 12e6;  // Their code and buffers, as they come into use.

  const Timeline& timeline = data.timeline;
  Index longest = 0;
  for (Index j = 0; j < timeline.trajectories(); ++j)
    longest = std::max(longest, timeline.length(j));
  const double series = static_cast<double>(data.range.total) * timeline.trajectories();
  const double row = static_cast<double>(timeline.size()) * sizeof(S);
  const auto rows = static_cast<double>(data.range.count);
  const bool in_memory = dynamic_cast<const MemoryRows<S>*>(data.source.get()) != nullptr;

  Footprint need{libraries + spectra * longest * std::min<double>(series, longest) * sizeof(S) +
                     blocks * row * std::min(data.source->block_rows(), data.range.count),
                 rows * get_stored_series_bytes<S>(timeline.size()), in_memory ? rows * row : 0};
  if (2 * (need.fixed + need.rows) > room) need.rows *= scattered_share(*data.source);
  return need;
}

template Footprint footprint_of(const Snapshots<double>&, double);
template Footprint footprint_of(const Snapshots<Complex>&, double);

}  // namespace bayesdyn
