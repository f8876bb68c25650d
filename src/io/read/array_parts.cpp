#include "io/read/array_parts.hpp"

#include <ranges>

#include "io/read/formats.hpp"

namespace bayesdyn::reading {
namespace {

// Whole chunks that one rank decodes: some rows of one quantity, at some snapshots of one file.
struct DecodeTask {
  Index quantity = 0;
  ArrayPart part;  // With the moves of those snapshots only.
  Index first_row = 0;
  Index row_count = 0;

  [[nodiscard]] Index get_time_count() const { return std::ssize(part.moves); }
  [[nodiscard]] RowRange intersect_rows(RowRange range) const {
    const Index first = std::max(first_row, range.first);
    return {first, std::max<Index>(std::min(first_row + row_count, range.end()) - first, 0)};
  }
};

// Empty unless every quantity has chunks that several ranks would otherwise decode.
std::vector<DecodeTask> plan_decoding(const ArrayParts& parts, Index rank_count, bool complex) {
  const Index share = (parts.row_starts.back() + rank_count - 1) / rank_count;
  const auto round_up = [](Index value, Index unit) { return (value + unit - 1) / unit * unit; };
  std::vector<DecodeTask> tasks;
  for (const auto& [quantity, files] : std::views::enumerate(parts.by_quantity)) {
    const ChunkExtent chunk = files.front().open(complex, parts.options).get_chunk_extent();
    // A rank decodes in vain at most two layers of chunks, at the ends of its rows.
    if (16 * chunk.row_count <= share) return {};
    const Index row_step = round_up(share, chunk.row_count);
    const Index end_row = parts.row_starts[quantity + 1];
    const Index slab_count = round_up(end_row - parts.row_starts[quantity], row_step) / row_step;
    // Each rank gets about eight tasks, which bounds the buffers by a fraction of its rows.
    const Index time_step =
        round_up(std::clamp<Index>(parts.time_count * slab_count / (8 * rank_count), 1, 16),
                 chunk.snapshot_count);
    const auto is_same_task = [&](Move a, Move b) {
      return a.from / time_step == b.from / time_step;
    };
    for (const ArrayPart& file : files) {
      for (const auto moves : file.moves | std::views::chunk_by(is_same_task)) {
        const ArrayPart part{file.path, file.variable, file.shape, file.time_axis,
                             std::ranges::to<std::vector>(moves)};
        for (Index row = parts.row_starts[quantity]; row < end_row; row += row_step)
          tasks.push_back({quantity, part, row, std::min(row_step, end_row - row)});
      }
    }
  }
  return tasks;
}

// The task's values as one matrix row, with time varying fastest.
template <class S>
Matrix<S> decode_chunks(const DecodeTask& task, const ArrayParts& parts) {
  ArrayPart part = task.part;
  for (const auto& [index, move] : std::views::enumerate(part.moves)) move.to = index;
  Matrix<S> values(1, task.row_count * task.get_time_count());
  part.open(is_complex<S>, parts.options)
      .gather(task.first_row - parts.row_starts[task.quantity], task.row_count,
              task.get_time_count(), values.data());
  return values;
}

// In each round, every rank decodes one task and sends the rows to their owners.
template <class S>
void decode_and_exchange(const Comm& comm, const ArrayParts& parts,
                         const std::vector<DecodeTask>& tasks, S* values) {
  const RowRange range = even_share(comm, parts.row_starts.back());
  for (const auto round : tasks | std::views::chunk(comm.size())) {
    std::vector<Index> counts(comm.size(), 0);
    const Matrix<S> decoded = all_or_throw(comm, [&] {
      if (comm.rank() >= std::ssize(round)) return Matrix<S>(1, 0);
      const DecodeTask& task = round[comm.rank()];
      for (int rank = 0; rank < comm.size(); ++rank) {
        counts[rank] = task.get_time_count() *
                       task.intersect_rows(even_share(range.total, rank, comm.size())).count;
      }
      return decode_chunks<S>(task, parts);
    });
    const Matrix<S> received = comm.exchange_columns(decoded, counts);
    const S* source = received.data();
    for (const DecodeTask& task : round) {
      const RowRange rows = task.intersect_rows(range);
      for (Index row = rows.first; row < rows.end(); ++row) {
        S* const target = values + (row - range.first) * parts.time_count;
        for (const Move move : task.part.moves) target[move.to] = *source++;
      }
    }
  }
}

}  // namespace

RowGatherer ArrayPart::open(bool complex, const ReadOptions& options) const {
  const Catalog file = read_catalog(path, options);
  const Variable* found = file.find(variable);
  if (found == nullptr || found->shape() != shape || found->element.complex != complex) {
    throw InputError("{} changed while it was being read", path);
  }
  return {*found, time_axis, moves};
}

template <class S>
RowReader<S> make_row_reader(const Comm& comm, const ArrayParts& parts) {
  // A few files stay open, and are streamed if they all can be.
  constexpr std::size_t max_open_files = 64;
  const std::vector<std::vector<ArrayPart>>& files = parts.by_quantity;
  RowReader<S> reader;
  const Format format = detect_format(LocalFile(files.front().front().path));
  reader.is_text = format == Format::text;
  reader.repeatable = files.size() * files.front().size() <= max_open_files && !reader.is_text;
  std::vector<std::vector<RowGatherer>> open(files.size());
  for (std::size_t q = 0; q < files.size(); ++q) {
    for (const ArrayPart& part : files[q]) {
      if (!reader.repeatable) break;
      const RowGatherer& gatherer = open[q].emplace_back(part.open(is_complex<S>, parts.options));
      reader.repeatable = gatherer.can_stream();
      reader.time_major = reader.time_major || gatherer.is_time_major() || files[q].size() > 1;
    }
  }
  reader.divisible = true;
  // A stream that is being decompressed cannot go back, so such files are opened for each call.
  if (!reader.repeatable) open.assign(files.size(), {});
  reader.fill = [parts, open = std::move(open), range = even_share(comm, parts.row_starts.back())](
                    Index first, Index count, S* values) {
    for (Index row = range.first + first; count > 0;) {
      const Index quantity = find_segment_index(parts.row_starts, row);
      const Index cell = row - parts.row_starts[quantity];
      const Index rows = std::min(count, parts.row_starts[quantity + 1] - row);
      for (const auto& [i, part] : std::views::enumerate(parts.by_quantity[quantity])) {
        if (open[quantity].empty()) {
          part.open(is_complex<S>, parts.options).gather(cell, rows, parts.time_count, values);
        } else {
          open[quantity][i].gather(cell, rows, parts.time_count, values);
        }
      }
      row += rows;
      count -= rows;
      values += rows * parts.time_count;
    }
  };
  // The VTK reader decodes only the pieces and blocks of a snapshot that hold the rows.
  if (reader.repeatable || reader.is_text || format == Format::vtk || comm.size() == 1)
    return reader;
  std::vector<DecodeTask> tasks = plan_decoding(parts, comm.size(), is_complex<S>);
  if (tasks.empty()) return reader;
  for (const DecodeTask& task : tasks) {
    reader.exchange_size = std::max(reader.exchange_size, task.row_count * task.get_time_count());
  }
  reader.fill_collectively = [parts, tasks = std::move(tasks)](const Comm& ranks, S* values) {
    decode_and_exchange(ranks, parts, tasks, values);
  };
  return reader;
}

template RowReader<double> make_row_reader(const Comm&, const ArrayParts&);
template RowReader<Complex> make_row_reader(const Comm&, const ArrayParts&);

}  // namespace bayesdyn::reading
