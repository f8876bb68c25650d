#include "io/write/row_arrays.hpp"

namespace bayesdyn {
namespace {

constexpr std::string_view phase = "writing";

// Rows are computed in blocks that stay in cache, and gathered into stages that give long runs.
Index stage_rows(Index depth) { return std::clamp<Index>((1 << 22) / depth, 1, 1 << 14); }
Index block_rows(Index depth) {
  return std::min(std::max<Index>((1 << 16) / depth, 128), stage_rows(depth));
}

// Copies a block, which starts at row `first` of a stage, into its slabs of depth × width.
template <class S>
void scatter(const Matrix<S>& block, Index first, Index width, S* stage) {
  using Piece = Eigen::Map<Matrix<S>, Eigen::Unaligned, Eigen::OuterStride<>>;
  for (Index done = 0; done < block.cols();) {
    const Index slab = (first + done) / width;
    const Index within = (first + done) % width;
    const Index count = std::min(width - within, block.cols() - done);
    Piece(stage + slab * block.rows() * width + within, count, block.rows(),
          Eigen::OuterStride<>(width)) = block.middleCols(done, count).transpose();
    done += count;
  }
}

template <class S>
void write_own_rows(const std::vector<ArrayLocation>& arrays, RowOrder order, RowRange range,
                    const RowBlocks<S>& blocks, const Progress& progress) {
  const auto [depth, inner] = order;
  const Index step = block_rows(depth);
  std::vector<std::vector<S>> stages(arrays.size());
  for (Index done = 0; done < range.count;) {
    // A stage is either whole slabs, which are contiguous, or `depth` runs within one slab.
    const Index row = range.first + done;
    const Index max_count = std::min(range.count - done, stage_rows(depth));
    const bool whole = row % inner == 0 && inner <= max_count;
    const Index count = whole ? std::min(max_count, std::max(inner, step)) / inner * inner
                              : std::min(max_count, inner - row % inner);
    const Index start = row / inner * depth * inner + row % inner;
    const auto write = [&](std::size_t field, const S* values) {
      const Index run = whole ? count * depth : count;
      for (Index k = 0; k < (whole ? 1 : depth); ++k) {
        arrays[field].file->write(arrays[field].offset + (start + k * inner) * sizeof(S),
                                  values + k * run, run);
      }
    };

    if (inner == 1) {
      const std::vector<Matrix<S>> fields = blocks(done, count);
      for (std::size_t f = 0; f < arrays.size(); ++f) write(f, fields[f].data());
    } else {
      for (std::vector<S>& stage : stages) stage.resize(count * depth);
      for (Index first = 0; first < count; first += step) {
        const std::vector<Matrix<S>> fields = blocks(done + first, std::min(step, count - first));
        for (std::size_t f = 0; f < arrays.size(); ++f) {
          scatter(fields[f], first, whole ? inner : count, stages[f].data());
        }
      }
      for (std::size_t f = 0; f < arrays.size(); ++f) write(f, stages[f].data());
    }
    done += count;
    progress(phase, static_cast<double>(done) / range.count);
  }
}

// From this rank's rows × `span` times, to all rows × this rank's share of those times.
template <class S>
Matrix<S> redistribute_times(const Comm& comm, const S* local,
                             const std::vector<Index>& rows_of_rank, Index total, Index span) {
  const Index rows = rows_of_rank[comm.rank()];
  std::vector<Index> counts(comm.size());
  for (int p = 0; p < comm.size(); ++p) counts[p] = rows * even_share(span, p, comm.size()).count;
  const Matrix<S> received =
      comm.exchange_columns<S>(Eigen::Map<const Matrix<S>>(local, 1, rows * span), counts);

  Matrix<S> window(total, even_share(comm, span).count);
  Index first = 0;
  for (const Index count : rows_of_rank) {
    window.middleRows(first, count) =
        Eigen::Map<const Matrix<S>>(received.data() + first * window.cols(), count, window.cols());
    first += count;
  }
  return window;
}

}  // namespace

RowOrder make_row_order(const Grid& grid, Index depth) {
  return {
      depth,
      Grid{{grid.dimensions.begin() + grid.time_position, grid.dimensions.end()}}.get_cell_count()};
}

template <class S>
void for_each_time_window(const Comm& comm, Index fields, Index times, RowRange range,
                          const RowBlocks<S>& blocks, const TimeWindows<S>& visit,
                          const Progress& progress) {
  std::vector<Matrix<S>> local(fields);
  all_or_throw(comm, [&] {
    for (Matrix<S>& field : local) field.resize(range.count, times);
    const Index step = block_rows(times);
    for (Index first = 0; first < range.count; first += step) {
      const std::vector<Matrix<S>> block = blocks(first, std::min(step, range.count - first));
      for (Index f = 0; f < fields; ++f) scatter(block[f], first, range.count, local[f].data());
    }
  });

  const std::vector<Index> rows_of_rank = comm.gather(range.count);
  const Index round = block_rows(range.total) * comm.size();
  for (Index first = 0; first < times; first += round) {
    const Index span = std::min(round, times - first);
    std::vector<Matrix<S>> window(fields);
    for (Index f = 0; f < fields; ++f) {
      window[f] = redistribute_times(comm, local[f].data() + first * range.count, rows_of_rank,
                                     range.total, span);
    }
    visit(first + even_share(comm, span).first, window);
    progress(phase, static_cast<double>(first + span) / times);
  }
}

template <class S>
void write_rows(const Comm& comm, const std::vector<ArrayLocation>& arrays, RowOrder order,
                RowRange range, const RowBlocks<S>& blocks, const Progress& progress) {
  if (order.depth == 0) return;
  // A long record of few channels, time first, would need one small write per time and rank.
  const Index share = comm.max(range.count);
  const bool narrow = order.inner == range.total && order.inner > 1 && share < 512 &&
                      order.depth > 512 && share * order.depth <= 1 << 25 &&
                      comm.sum(range.count) == range.total;
  if (!narrow) {
    all_or_throw(comm, [&] { write_own_rows(arrays, order, range, blocks, progress); });
    return;
  }
  const TimeWindows<S> write = [&](Index first, const std::vector<Matrix<S>>& fields) {
    all_or_throw(comm, [&] {
      for (std::size_t f = 0; f < arrays.size(); ++f) {
        arrays[f].file->write(arrays[f].offset + first * range.total * sizeof(S), fields[f].data(),
                              fields[f].size());
      }
    });
  };
  for_each_time_window(comm, std::ssize(arrays), order.depth, range, blocks, write, progress);
}

#define BAYESDYN_INSTANTIATE(S)                                                                   \
  template void write_rows<S>(const Comm&, const std::vector<ArrayLocation>&, RowOrder, RowRange, \
                              const RowBlocks<S>&, const Progress&);                              \
  template void for_each_time_window<S>(const Comm&, Index, Index, RowRange, const RowBlocks<S>&, \
                                        const TimeWindows<S>&, const Progress&);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
