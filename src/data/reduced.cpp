#include "bayesdyn/data/reduced.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "bayesdyn/linalg/leading.hpp"
#include "data/pattern_sorter.hpp"
#include "data/subsample.hpp"

namespace bayesdyn {
namespace {

// Up to this many gappy entries, a likelihood is cheaper than the message that would sum it.
constexpr Index replicated_entries = 1 << 16;

template <class S>
Index column_count(const std::vector<GappyBatch<S>>& batches) {
  Index count = 0;
  for (const GappyBatch<S>& batch : batches) count += batch.values.cols();
  return count;
}

// Removes the last columns for sending; their counts travel as an extra row.
template <class S>
Matrix<S> take_last(std::vector<GappyBatch<S>>& batches, Index times, Index count) {
  Matrix<S> taken(times + 1, count);
  while (count > 0) {
    GappyBatch<S>& last = batches.back();
    const Index moved = std::min(count, last.values.cols());
    count -= moved;
    taken.block(0, count, times, moved) = last.values.rightCols(moved);
    taken.row(times).segment(count, moved) = last.counts.tail(moved).transpose().template cast<S>();
    last.values.conservativeResize(Eigen::NoChange, last.values.cols() - moved);
    last.counts.conservativeResize(last.values.cols());
    if (last.values.cols() == 0) batches.pop_back();
  }
  return taken;
}

template <class S>
void append(std::vector<GappyBatch<S>>& batches, const Matrix<S>& received) {
  const Index times = received.rows() - 1;
  BatchList<S> list(times);
  for (Index j = 0; j < received.cols(); ++j) {
    list.add(received.col(j).head(times), std::real(received(times, j)));
  }
  for (GappyBatch<S>& batch : std::move(list).finish()) batches.push_back(std::move(batch));
}

// Land and uneven gaps leave some ranks with more columns; their surplus fills the others'
// deficits.
template <class S>
void even_out(const Comm& comm, std::vector<GappyBatch<S>>& batches, Index times) {
  std::vector<Index> surplus = comm.gather(column_count(batches));
  const Index total = std::accumulate(surplus.begin(), surplus.end(), Index{0});
  for (int p = 0; p < comm.size(); ++p) surplus[p] -= even_share(total, p, comm.size()).count;
  // An exchange among all ranks costs more than a slight imbalance.
  if (100 * std::ranges::max(surplus) * comm.size() <= total) return;
  const Index mine = std::max<Index>(surplus[comm.rank()], 0);
  std::vector<Index> sent(comm.size(), 0);
  for (int from = 0, to = 0; from <= comm.rank(); ++from) {
    while (surplus[from] > 0) {
      while (surplus[to] >= 0) ++to;
      const Index moved = std::min(surplus[from], -surplus[to]);
      surplus[from] -= moved;
      surplus[to] += moved;
      if (from == comm.rank()) sent[to] = moved;
    }
  }
  append(batches, comm.exchange_columns(take_last(batches, times, mine), sent));
}

std::vector<Index> observed_times(const RealVector& observed) {
  std::vector<Index> kept;
  for (Index t = 0; t < observed.size(); ++t) {
    if (observed[t] > 0) kept.push_back(t);
  }
  if (kept.empty()) throw InputError("the data have no observed values");
  if (kept.size() < 3) {
    throw InputError("at least 3 snapshots with observed values are needed, but there are {}",
                     kept.size());
  }
  return kept;
}

template <class S>
void measure_energy(Reduced<S>& data) {
  RealVector sums = RealVector::Zero(2);
  data.for_each_block([&](const ObservedBlock<S>& block) {
    const RealVector lengths = block.mask.lengths(data.times());
    for (Index j = 0; j < lengths.size(); ++j) {
      const auto values = block.values.col(j);
      sums[0] += values.squaredNorm();
      sums[1] += block.mask.squared_norm(j, (values.array() - values.sum() / lengths[j]).matrix());
    }
  });
  data.holders.sum_in_place(sums);
  data.energy = sums[0];
  data.centred_energy = sums[1];
  if (data.energy < 1e-200 * data.entries()) {
    throw InputError(
        "every observed value is zero or below the limit of 1e-100, after any scaling");
  }
}

template <class S>
std::optional<Reduced<S>> reduce_by(Route route, const Comm& comm, Series<S>& series, Index rank,
                                    const Progress& progress, bool rebalance) {
  PatternSorter<S> sorter(series, route);
  all_or_throw(comm, [&] {
    for_each_block(series, [&](Index first, const MatrixView<S>& block) {
      sorter.add(first, block);
      progress("reading", static_cast<double>(first + block.cols()) / series.rows());
    });
  });
  RealVector observed = sorter.observed();
  comm.sum_in_place(observed);
  const Index count = comm.sum(sorter.series());
  const std::vector<Index> kept = observed_times(observed);
  const Index times = std::ssize(kept);

  auto [sum, gappy, is_streamed, needs_qr] = std::move(sorter).finish(kept, rank);
  Spectrum<S> complete = std::move(sum).spectrum(comm);
  if (times < series.times()) {
    if (complete.energies.size() <= most_ordered_columns)
      complete.energies.conservativeResize(std::min(times, complete.energies.size()));
    complete.factor = complete.factor(kept, Eigen::seqN(0, complete.energies.size())).eval();
    series.keep_times(kept);
  }
  if (route == Route::gram && comm.any(needs_qr || complete.needs_qr(rank))) return {};

  const Index streamed_count = comm.sum(Index{std::ranges::count(is_streamed, true)});
  const Index columns = comm.sum(column_count(gappy)) + streamed_count;
  const bool replicated = streamed_count == 0 && columns * times <= replicated_entries;
  if (replicated) {
    append(gappy, comm.gather_columns(take_last(gappy, times, column_count(gappy))));
  } else if (rebalance && streamed_count == 0) {
    even_out(comm, gappy, times);
  }
  Reduced<S> data{std::move(complete),
                  std::move(gappy),
                  {streamed_count > 0 ? &series : nullptr, std::move(is_streamed)},
                  replicated ? Comm() : comm.split(0),
                  count,
                  observed(kept),
                  columns};
  measure_energy(data);
  return data;
}

template <class S>
void read_batches(const StreamedSeries<S>& streamed,
                  const std::function<void(GappyBatch<S>&)>& visit) {
  const Index series_count = std::ssize(streamed.is_streamed);
  Matrix<S> buffer;
  GappyBatch<S> batch;
  for (Index first = 0; first < series_count; first += streamed.source->block_rows()) {
    const Index count = std::min(streamed.source->block_rows(), series_count - first);
    std::vector<Index> columns;
    for (Index d = 0; d < count; ++d) {
      if (streamed.is_streamed[first + d]) columns.push_back(d);
    }
    if (columns.empty()) continue;
    const MatrixView<S> block = streamed.source->read(first, count, buffer);
    for (const auto part :
         columns | std::views::chunk(get_batch_capacity(streamed.source->times()))) {
      batch.values = block(Eigen::indexing::all, std::ranges::to<std::vector>(part));
      batch.counts.setOnes(batch.values.cols());
      visit(batch);
    }
  }
}

}  // namespace

template <class S>
void Reduced<S>::for_each_block(const std::function<void(const ObservedBlock<S>&)>& visit) const {
  const Index columns = complete.factor.cols();
  if (columns > 0 && holders.is_root()) {
    visit({complete.factor, Mask(columns),
           RealVector::Constant(columns, static_cast<double>(complete.count) / columns)});
  }
  for_each_gappy_batch([&](GappyBatch<S>& batch) {
    visit({batch.values, Mask::take_from(batch.values), batch.counts});
  });
}

template <class S>
void Reduced<S>::for_each_gappy_batch(const std::function<void(GappyBatch<S>&)>& visit) const {
  GappyBatch<S> batch;
  for (const GappyBatch<S>& held : gappy) visit(batch = held);
  if (streamed.source != nullptr) all_or_throw(holders, [&] { read_batches(streamed, visit); });
}

template <class S>
Reduced<S> reduce(const Comm& comm, Series<S>& series, Index rank, const Progress& progress,
                  bool rebalance) {
  if (auto data = reduce_by(Route::gram, comm, series, rank, progress, rebalance))
    return std::move(*data);
  return *reduce_by(Route::qr, comm, series, rank, progress, rebalance);
}

template <class S>
std::optional<Reduced<S>> subsample_series(const Reduced<S>& data, Index stride) {
  Spectrum<S> complete = data.complete;
  complete.count = (complete.count + stride - 1) / stride;
  const double share =
      static_cast<double>(complete.count) / std::max(static_cast<double>(data.complete.count), 1.0);
  complete.factor *= std::sqrt(share);
  complete.energies *= share;
  BatchList<S> gappy(data.times());
  RealVector observed = RealVector::Zero(data.times());
  double series_count = 0;
  Index column_index = 0;
  data.for_each_gappy_batch([&](const GappyBatch<S>& batch) {
    for (Index j = 0; j < batch.values.cols(); ++j) {
      if (column_index++ % stride != 0) continue;
      gappy.add(batch.values.col(j), batch.counts[j]);
      observed.array() +=
          batch.counts[j] * (!batch.values.col(j).array().isNaN()).template cast<double>();
      series_count += batch.counts[j];
    }
  });
  data.holders.sum_in_place(observed);
  observed.array() += static_cast<double>(complete.count);
  if (observed.minCoeff() == 0) return {};
  const Index count = complete.count + std::lround(data.holders.sum(series_count));
  Reduced<S> sample{std::move(complete),
                    std::move(gappy).finish(),
                    {},
                    data.holders.split(0),
                    count,
                    std::move(observed),
                    data.holders.sum((column_index + stride - 1) / stride)};
  measure_energy(sample);
  return sample;
}

#define BAYESDYN_INSTANTIATE(S)                                                  \
  template std::optional<Reduced<S>> subsample_series(const Reduced<S>&, Index); \
  template struct Reduced<S>;                                                    \
  template Reduced<S> reduce(const Comm&, Series<S>&, Index, const Progress&, bool);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
