#include "io/read/gather.hpp"

#include "io/read/memory.hpp"
#include "io/read/unpack.hpp"

namespace bayesdyn::reading {
namespace {

// Reading this many snapshots together lets a transposition write whole cache lines.
constexpr Index snapshots_together = 16;

// Steps a tile through a region in C order. False once it has been everywhere.
bool advance(Hyperslab& tile, const std::vector<Index>& origin, const Hyperslab& region) {
  for (Index axis = std::ssize(origin) - 1; axis >= 0; --axis) {
    tile.start[axis] += tile.count[axis];
    if (tile.start[axis] < region.start[axis] + region.count[axis]) return true;
    tile.start[axis] = origin[axis];
  }
  return false;
}

struct Loop {
  Index count;
  Index source_stride;
  Index target_stride;
};

// The usual case, neighbouring cells at consecutive times, in 4 × 4 pieces that are turned in
// registers. Returns how many cells it copied.
Index transpose_fours(Loop loop, std::span<const Move> moves, const double* source,
                      double* target) {
  const auto is_jump = [](Move a, Move b) { return b.to != a.to + 1; };
  if (moves.size() % 4 != 0 || std::ranges::adjacent_find(moves, is_jump) != moves.end()) return 0;
  constexpr Index ahead = 16;
  Index i = 0;
  for (; i + 4 <= loop.count; i += 4) {
    for (std::size_t t = 0; t < moves.size(); t += 4) {
      Eigen::Matrix4d piece;
      for (Index k = 0; k < 4; ++k)
        piece.col(k) = Eigen::Vector4d::Map(source + moves[t + k].from + i);
      piece.transposeInPlace();
      for (Index k = 0; k < 4; ++k) {
        double* const to = target + (i + k) * loop.target_stride + moves[t].to;
        if (i + k + ahead < loop.count) __builtin_prefetch(to + ahead * loop.target_stride, 1);
        Eigen::Vector4d::Map(to) = piece.col(k);
      }
    }
  }
  return i;
}

template <class S>
void copy_cells(std::span<const Loop> loops, std::span<const Move> moves, const S* source,
                S* target) {
  const Loop loop = loops.front();
  Index i = 0;
  if constexpr (!is_complex<S>) {
    if (loops.size() == 1 && loop.source_stride == 1)
      i = transpose_fours(loop, moves, source, target);
  }
  for (; i < loop.count; ++i) {
    const S* from = source + i * loop.source_stride;
    S* to = target + i * loop.target_stride;
    if (loops.size() > 1) {
      copy_cells(loops.subspan(1), moves, from, to);
    } else {
      for (const Move& move : moves) to[move.to] = from[move.from];
    }
  }
}

}  // namespace

RowGatherer::RowGatherer(const Variable& variable, std::optional<Index> time_axis,
                         std::vector<Move> moves)
    : array_(open_unpacked(variable)),
      access_(array_->access()),
      reversed_(variable.reversed),
      has_time_(time_axis.has_value()),
      moves_(std::move(moves)),
      cell_shape_(variable.shape()),
      stored_shape_(variable.stored_shape()),
      time_(variable.axes()) {
  if (has_time_) {
    cell_shape_.erase(cell_shape_.begin() + *time_axis);
    time_ = reversed_ ? variable.axes() - 1 - *time_axis : *time_axis;
  } else {
    stored_shape_.push_back(1);
  }
  row_strides_ = compute_strides(cell_shape_);
  if (reversed_) std::ranges::reverse(row_strides_);
  row_strides_.insert(row_strides_.begin() + time_, 0);
  if (!access_.chunks.empty()) access_.chunks.resize(stored_shape_.size(), 1);
}

bool RowGatherer::can_stream() const {
  // Consecutive cells of a column-major grid lie far apart.
  const auto long_axes = std::ranges::count_if(cell_shape_, [](Index size) { return size > 1; });
  return access_.cheap && (!reversed_ || long_axes <= 1);
}

ChunkExtent RowGatherer::get_chunk_extent() const {
  if (access_.chunks.empty()) return {};
  ChunkExtent extent{1, access_.chunks[time_]};
  for (Index axis = 0; axis < std::ssize(stored_shape_); ++axis) {
    const Index length = std::min(access_.chunks[axis], stored_shape_[axis]);
    if (length > 1) extent.row_count = std::max(extent.row_count, length * row_strides_[axis]);
  }
  return extent;
}

Hyperslab RowGatherer::stored_box(const Hyperslab& cells) const {
  Hyperslab box = cells;
  if (reversed_) {
    std::ranges::reverse(box.start);
    std::ranges::reverse(box.count);
  }
  return box.with_axis(time_, moves_.front().from, moves_.back().from - moves_.front().from + 1);
}

// The shape of the pieces in which a region is read: whole chunks, so that none is decoded twice,
// grown along the fastest axes until they fill a cache or make a library call worth its cost.
std::vector<Index> RowGatherer::choose_tile_shape(const Hyperslab& region) const {
  const Index budget = access_.cheap ? 1 << 15 : 1 << 18;
  const Index axes = std::ssize(stored_shape_);
  const std::vector<Index> unit =
      access_.chunks.empty() ? std::vector<Index>(axes, 1) : access_.chunks;
  std::vector<Index> extent = region.count;
  Hyperslab tile = region;
  for (Index axis = 0; axis < axes; ++axis) {
    extent[axis] += region.start[axis] % unit[axis];
    tile.count[axis] = std::min(unit[axis], extent[axis]);
  }
  const auto grow = [&](Index axis, Index length) {
    const Index whole = length >= extent[axis] ? extent[axis] : length / unit[axis] * unit[axis];
    tile.count[axis] = std::max(tile.count[axis], whole);
    return tile.count[axis] == extent[axis];
  };
  const auto length_within = [&](Index axis, Index entries) {
    return entries / (tile.size() / tile.count[axis]);
  };
  if (!access_.sequential) {
    grow(time_, std::min(snapshots_together, length_within(time_, Index{1} << 22)));
  }
  for (Index axis = axes - 1; axis >= 0 && grow(axis, length_within(axis, budget));) --axis;
  return tile.count;
}

template <class S>
void RowGatherer::scatter(const Hyperslab& tile, const S* source, const Hyperslab& box, Index first,
                          Index times, S* values) const {
  const Hyperslab part = intersect(tile, box);
  if (part.size() == 0) return;
  const std::vector<Index> strides = compute_strides(tile.count);
  std::vector<Loop> loops{{1, 0, 0}};
  Index row = -first;
  for (Index axis = 0; axis < std::ssize(strides); ++axis) {
    if (axis == time_) continue;
    source += (part.start[axis] - tile.start[axis]) * strides[axis];
    row += part.start[axis] * row_strides_[axis];
    if (part.count[axis] > 1) {
      loops.push_back({part.count[axis], strides[axis], row_strides_[axis] * times});
    }
  }
  const Index start = tile.start[time_];
  std::vector<Move> moves(
      std::ranges::lower_bound(moves_, start, {}, &Move::from),
      std::ranges::lower_bound(moves_, start + tile.count[time_], {}, &Move::from));
  for (Move& move : moves) move.from = (move.from - start) * strides[time_];
  const std::size_t group = is_time_major() ? snapshots_together : moves.size();
  for (std::size_t i = 0; i < moves.size(); i += group) {
    copy_cells<S>(loops, std::span(moves).subspan(i, std::min(group, moves.size() - i)), source,
                  values + row * times);
  }
}

template <class S>
void RowGatherer::gather(Index first, Index count, Index times, S* values) const {
  if (count == 0 || moves_.empty()) return;
  const auto read = [&](Hyperslab box, void* target) {
    box.start.resize(box.start.size() - (has_time_ ? 0 : 1));
    box.count.resize(box.start.size());
    array_->read(box, static_cast<double*>(target));
  };
  std::vector<Hyperslab> boxes = split_into_hyperslabs(cell_shape_, first, count);
  for (Hyperslab& box : boxes) box = stored_box(box);

  const bool in_order = std::ssize(moves_) == times && boxes.front().count[time_] == times &&
                        std::ranges::is_sorted(moves_, {}, &Move::to);
  if (in_order && can_stream() && !is_time_major()) {
    for (const Hyperslab& box : boxes) {
      read(box, values);
      values += box.size();
    }
    return;
  }

  const bool decoded = access_.sequential || !access_.chunks.empty();
  for (const Hyperslab& region : decoded ? std::vector{compute_bounds(boxes)} : boxes) {
    std::vector<Index> origin = region.start;
    for (std::size_t axis = 0; axis < access_.chunks.size(); ++axis) {
      origin[axis] -= origin[axis] % access_.chunks[axis];
    }
    Hyperslab step{origin, choose_tile_shape(region)};
    do {
      const Hyperslab tile = intersect(step, region);
      const Index requested =
          std::ranges::lower_bound(moves_, tile.start[time_], {}, &Move::from)->from;
      if (requested >= tile.start[time_] + tile.count[time_]) continue;
      scratch_.resize(
          std::max<std::size_t>(scratch_.size(), tile.size() * (is_complex<S> ? 2 : 1)));
      read(tile, scratch_.data());
      for (const Hyperslab& box : boxes) {
        scatter(tile, reinterpret_cast<const S*>(scratch_.data()), box, first, times, values);
      }
    } while (advance(step, origin, region));
  }
}

template void RowGatherer::gather(Index, Index, Index, double*) const;
template void RowGatherer::gather(Index, Index, Index, Complex*) const;

std::vector<double> read_values(const Variable& variable, Index first, Index count) {
  if (variable.element.complex) throw InputError("{} must be real, but is complex", variable.name);
  if (variable.size() > 0x1p60) require_memory(8 * variable.size(), variable.name);
  const RowGatherer gatherer(variable, {}, {Move{}});
  require_memory(8 * static_cast<double>(count), variable.name);
  std::vector<double> values(count);
  gatherer.gather(first, count, 1, values.data());
  return values;
}

}  // namespace bayesdyn::reading
