#include "io/read/rows.hpp"

#include <fmt/format.h>

#include <array>
#include <span>

#include "bayesdyn/io/memory.hpp"
#include "core/huge_pages.hpp"
#include "io/read/memory.hpp"

namespace bayesdyn::reading {
namespace {

bool equals_as_stored(double value, double mark) {
  return value == mark || value == static_cast<double>(static_cast<float>(mark));
}

bool is_customary_marker(double value) {
  constexpr std::array markers{-999.0,   -999.9,    -999.99, -9999.0, -9999.9,
                               -99999.0, -999999.0, 1e20,    -1e20,   1e30,
                               -1e30,    1e35,      1e36,    -1e34,   9.969209968386869e36};
  return std::ranges::any_of(markers, [&](double mark) { return equals_as_stored(value, mark); });
}

// A quick test that nearly all data fail.
bool may_hold_marker(std::span<const double> values) {
  Index suspects = 0;
  for (const double value : values) suspects += Index{value <= -999} | Index{value >= 9e19};
  return suspects > 0;
}

// A customary marker that the file does not declare, if it lies so far from the rest of the row
// that it cannot be a measurement: by more than three times their spread, and half its own size.
std::optional<double> find_undeclared_marker(std::span<const double> row) {
  const Eigen::Map<const RealVector> values(row.data(), std::ssize(row));
  for (const double extreme :
       {values.minCoeff<Eigen::PropagateNumbers>(), values.maxCoeff<Eigen::PropagateNumbers>()}) {
    if (!is_customary_marker(extreme)) continue;
    double low = infinity;
    double high = -infinity;
    for (const double value : row) {
      if (is_gap(value) || is_customary_marker(value)) continue;
      low = std::min(low, value);
      high = std::max(high, value);
    }
    const double distance = std::max(low - extreme, extreme - high);
    if (low > high || distance > std::max(3 * (high - low), std::abs(extreme) / 2)) return extreme;
  }
  return {};
}

// Fixed-width tables fill a field with nines. These could be measurements more easily, so the
// marker must recur, and be further from the other values than their range; those must vary or be
// absent.
std::optional<double> find_nines_marker(std::span<const double> row) {
  const Eigen::Map<const RealVector> values(row.data(), std::ssize(row));
  for (const double extreme :
       {values.minCoeff<Eigen::PropagateNumbers>(), values.maxCoeff<Eigen::PropagateNumbers>()}) {
    if (!(extreme >= 99 || extreme <= -9) ||
        fmt::to_string(extreme).find_first_not_of("-9.") != std::string::npos)
      continue;
    if (std::ranges::count(row, extreme) < 2) continue;
    const auto is_other = values.array() != extreme && !values.array().isNaN();
    const double low = is_other.select(values, infinity).minCoeff();
    const double high = is_other.select(values, -infinity).maxCoeff();
    const double distance = std::max(low - extreme, extreme - high);
    if (low > high || (low < high && distance > std::max(high - low, std::abs(extreme) / 2)))
      return extreme;
  }
  return {};
}

template <class S>
class FileRows final : public RowSource<S> {
 public:
  FileRows(RowReader<S> reader, Index rows, Index times, std::vector<bool> hidden,
           const ReadOptions& options)
      : reader_(std::move(reader)),
        rows_(rows),
        times_(times),
        hidden_(std::move(hidden)),
        missing_(options.missing),
        guess_missing_(options.guess_missing) {}

  [[nodiscard]] Index rows() const override { return rows_; }
  [[nodiscard]] Index times() const override { return times_; }
  [[nodiscard]] Index block_rows() const override {
    // Enough that each read from a snapshot takes several pages.
    const Index wide = std::min<Index>(2000, (Index{1} << 21) / times_);
    return std::max(RowSource<S>::block_rows(), reader_.time_major ? wide : 0);
  }

  MatrixView<S> read(Index first, Index count, Matrix<S>& buffer) const override {
    return read_with([&](S* values) { reader_.fill(first, count, values); }, first, count, buffer);
  }

  /// Reads all rows, if the reader has `fill_collectively`.
  void read_collectively(const Comm& comm, Matrix<S>& buffer) const {
    read_with([&](S* values) { reader_.fill_collectively(comm, values); }, 0, rows_, buffer);
  }

  /// A marker that was recognised in the rows read so far, or −∞.
  [[nodiscard]] double guessed() const { return guessed_; }

 private:
  MatrixView<S> read_with(const auto& fill, Index first, Index count, Matrix<S>& buffer) const {
    if (buffer.rows() != times_ || buffer.cols() < count) {
      buffer.resize(times_, count);
      prefer_huge_pages_for(buffer);
    }
    const auto require_unchanged = [&] {
      std::ranges::for_each(reader_.versions, &FileVersion::require_unchanged);
    };
    try {
      fill(buffer.data());
    } catch (const InputError&) {
      require_unchanged();
      throw;
    }
    require_unchanged();
    for (Index i = 0; i < count; ++i) {
      const std::span<S> row(buffer.col(i).data(), times_);
      if (!hidden_.empty() && hidden_[first + i]) std::ranges::fill(row, S(gap));
      for (const double mark : missing_) remove(mark, row);
      if constexpr (!is_complex<S>) {
        while (const std::optional<double> marker = find_marker(row)) {
          remove(*marker, row);
          guessed_ = *marker;
        }
      }
    }
    return buffer.leftCols(count);
  }

  [[nodiscard]] std::optional<double> find_marker(std::span<const double> row) const {
    if (!guess_missing_) return {};
    const auto marker = may_hold_marker(row) ? find_undeclared_marker(row) : std::nullopt;
    return marker || !reader_.is_text ? marker : find_nines_marker(row);
  }

  static void remove(double mark, std::span<S> row) {
    for (S& value : row) value = equals_as_stored(std::real(value), mark) ? S(gap) : value;
  }

  RowReader<S> reader_;
  Index rows_;
  Index times_;
  std::vector<bool> hidden_;
  std::vector<double> missing_;
  bool guess_missing_;
  mutable double guessed_ = -infinity;
};

// Keeps one slab of rows that are dear to decode, and serves blocks from it.
template <class S>
class SlabRows final : public RowSource<S> {
 public:
  SlabRows(std::shared_ptr<const RowSource<S>> source, Matrix<S> first_slab)
      : source_(std::move(source)), slab_(std::move(first_slab)), count_(slab_.cols()) {}

  [[nodiscard]] Index rows() const override { return source_->rows(); }
  [[nodiscard]] Index times() const override { return source_->times(); }

  MatrixView<S> read(Index first, Index count, Matrix<S>& buffer) const override {
    if (first < first_ || first + count > first_ + count_) {
      // A stray row or two are not worth a slab.
      const bool next = first == 0 || (first >= first_ && first <= first_ + count_);
      if (!next || count > slab_.cols()) return source_->read(first, count, buffer);
      first_ = first;
      count_ = 0;
      count_ = source_->read(first, std::min(slab_.cols(), rows() - first), slab_).cols();
    }
    buffer = slab_.middleCols(first - first_, count);
    return buffer;
  }

 private:
  std::shared_ptr<const RowSource<S>> source_;
  mutable Matrix<S> slab_;
  mutable Index first_ = 0;
  mutable Index count_;
};

}  // namespace

template <class S>
Snapshots<S> make_snapshots(const Comm& comm, RowReader<S> reader, RowRange range,
                            Timeline timeline, RowWeightsAndMask marks, const ReadOptions& options,
                            Notes& notes) {
  const bool repeatable = reader.repeatable;
  const bool divisible = reader.divisible;
  const double exchange_bytes = static_cast<double>(reader.exchange_size) * sizeof(S);
  const auto file = std::make_shared<const FileRows<S>>(
      std::move(reader), range.count, timeline.size(), std::move(marks.hidden), options);
  const MemoryRoom room = memory_room(comm);
  const double row_bytes = static_cast<double>(timeline.size()) * sizeof(S);
  Index ahead = repeatable ? std::min(range.count, file->block_rows()) : range.count;
  if (!repeatable && divisible && ahead * row_bytes > room.left / 2) {
    ahead = std::min(ahead, std::max<Index>(static_cast<Index>(room.left / 3 / row_bytes), 256));
  }
  const double bytes = ahead * row_bytes;
  require_room(comm, room, ahead == range.count ? Footprint{.rows = bytes} : Footprint{bytes});
  Matrix<S> values;
  // The decoder's scratch, and the values that are sent and received.
  const bool can_exchange =
      exchange_bytes > 0 && ahead == range.count && bytes + 3 * exchange_bytes < room.left;
  const bool is_collective = !comm.any(!can_exchange);
  all_or_throw(comm, [&] {
    if (is_collective) {
      file->read_collectively(comm, values);
    } else {
      (void)file->read(0, ahead, values);
    }
  });
  if (const double marker = comm.max(file->guessed()); marker > -infinity) {
    notes.push_back(fmt::format(
        "{:g} is taken to mark missing values; give --missing none if it is a measurement",
        marker));
  }
  std::shared_ptr<const RowSource<S>> source = file;
  if (ahead == range.count) {
    source = std::make_shared<MemoryRows<S>>(std::move(values));
  } else if (!repeatable) {
    source = std::make_shared<SlabRows<S>>(file, std::move(values));
  }
  return {std::move(source), range, std::move(timeline), std::move(marks.weights)};
}

#define BAYESDYN_INSTANTIATE(S)                                                       \
  template Snapshots<S> make_snapshots(const Comm&, RowReader<S>, RowRange, Timeline, \
                                       RowWeightsAndMask, const ReadOptions&, Notes&);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn::reading
