#include "screening/row_sample.hpp"

#include <numbers>

namespace bayesdyn {
namespace {

// The rows of `range` that are in the sample, rising.
std::vector<Index> list_sampled_rows(RowRange range, Index max_count, Index run_count) {
  const Index run_length = std::max<Index>(max_count / run_count, 1);
  std::vector<Index> rows;
  for (Index run = 0; run < run_count; ++run) {
    const RowRange part = even_share(range.total, run, run_count);
    const Index length = range.total <= max_count ? part.count : std::min(run_length, part.count);
    // Equal offsets could all fall on one column of a grid.
    const double offset = std::fmod(static_cast<double>(run + 1) * std::numbers::phi, 1.0);
    const Index first =
        part.first + static_cast<Index>(offset * static_cast<double>(part.count - length + 1));
    for (Index row = std::max(first, range.first); row < std::min(first + length, range.end());
         ++row)
      rows.push_back(row);
  }
  return rows;
}

}  // namespace

template <class S>
RowSample<S> sample_local_rows(const RowSource<S>& source, RowRange range, Index max_count,
                               Index run_count) {
  const std::vector<Index> rows = list_sampled_rows(range, max_count, run_count);
  RowSample<S> sample{{}, Matrix<S>(source.times(), std::ssize(rows))};
  Matrix<S> buffer;
  for (auto next = rows.begin(); next != rows.end();) {
    const Index first = *next;
    // Runs that are closer than a block's length share a read.
    const auto end = std::lower_bound(
        next, rows.end(), first + std::min(source.block_rows(), std::max<Index>(max_count, 256)));
    const MatrixView<S> block =
        source.read(first - range.first, *std::prev(end) + 1 - first, buffer);
    for (; next != end; ++next) {
      if (block.col(*next - first).array().isNaN().all()) continue;
      sample.values.col(std::ssize(sample.rows)) = block.col(*next - first);
      sample.rows.push_back(*next);
    }
  }
  sample.values.conservativeResize(Eigen::NoChange, std::ssize(sample.rows));
  return sample;
}

template <class S>
RowSample<S> sample_rows(const Comm& comm, const RowSource<S>& source, RowRange range,
                         Index max_count, Index run_count) {
  const RowSample<S> local =
      all_or_throw(comm, [&] { return sample_local_rows(source, range, max_count, run_count); });
  const RealMatrix indices = comm.gather_columns<double>(
      Indices::Map(local.rows.data(), std::ssize(local.rows)).transpose().template cast<double>());
  return {{indices.data(), indices.data() + indices.size()}, comm.gather_columns(local.values)};
}

#define BAYESDYN_INSTANTIATE(S)                                                         \
  template RowSample<S> sample_local_rows(const RowSource<S>&, RowRange, Index, Index); \
  template RowSample<S> sample_rows(const Comm&, const RowSource<S>&, RowRange, Index, Index);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
