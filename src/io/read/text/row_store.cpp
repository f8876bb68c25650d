#include "io/read/text/row_store.hpp"

#include <numeric>

namespace bayesdyn::reading {

void redistribute(const Comm& comm, std::vector<RealMatrix> blocks, Index channels, Index parts,
                  RowStore& store) {
  const Index height = even_share(comm, channels).count * parts;
  Index local = 0;
  for (const RealMatrix& block : blocks) local += block.cols();
  std::vector<Index> next_row = comm.gather(local);
  std::vector<const double*>& all = store.rows.emplace_back(comm.sum(local));
  std::exclusive_scan(next_row.begin(), next_row.end(), next_row.begin(), Index{0});
  const Index rounds = comm.max(Index{std::ssize(blocks)});
  blocks.resize(rounds);
  for (RealMatrix& block : blocks) {
    const std::vector<Index> rows = comm.gather(block.cols());
    if (comm.size() > 1) {
      RealMatrix packed(1, block.size());
      std::vector<Index> counts;
      double* next = packed.data();
      for (int rank = 0; rank < comm.size(); ++rank) {
        const RowRange share = even_share(channels, rank, comm.size());
        for (Index t = 0; t < block.cols(); ++t) {
          next = std::copy_n(block.col(t).data() + share.first * parts, share.count * parts, next);
        }
        counts.push_back(share.count * parts * block.cols());
      }
      block = comm.exchange_columns(packed, counts);
    }
    const double* next = store.blocks.emplace_back(std::move(block)).data();
    for (int rank = 0; rank < comm.size(); ++rank) {
      for (Index t = 0; t < rows[rank]; ++t, next += height) all[next_row[rank]++] = next;
    }
  }
}

template <class S>
RowReader<S> make_row_reader(RowStore store, const SnapshotIndex& schedule) {
  std::vector<const S*> snapshots;
  snapshots.reserve(schedule.origins.size());
  for (const Origin& origin : schedule.origins) {
    snapshots.push_back(reinterpret_cast<const S*>(store.rows[origin.record][origin.snapshot]));
  }
  RowReader<S> reader;
  reader.time_major = true;
  reader.is_text = true;
  reader.fill = [blocks = std::make_shared<std::vector<RealMatrix>>(std::move(store.blocks)),
                 snapshots = std::move(snapshots)](Index first, Index count, S* values) {
    constexpr Index together = 16;
    const Index times = std::ssize(snapshots);
    for (Index begin = 0; begin < times; begin += together) {
      const Index end = std::min(begin + together, times);
      for (Index i = 0; i < count; ++i) {
        for (Index t = begin; t < end; ++t) values[i * times + t] = snapshots[t][first + i];
      }
    }
  };
  return reader;
}

template RowReader<double> make_row_reader(RowStore, const SnapshotIndex&);
template RowReader<Complex> make_row_reader(RowStore, const SnapshotIndex&);

}  // namespace bayesdyn::reading
