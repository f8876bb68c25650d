#include "bayesdyn/io/fingerprint.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "bayesdyn/core/archive.hpp"

namespace bayesdyn {
namespace {

// A sum of these over the rows does not depend on how the rows are split.
template <class T>
std::uint64_t hash_of_row(Index row, const T* values, Index count) {
  const std::uint64_t hash = XXH3_64bits(values, count * sizeof(T));
  return XXH3_64bits_withSeed(&hash, sizeof hash, row);
}

template <class S>
class HashedRows final : public RowSource<S> {
 public:
  explicit HashedRows(const Snapshots<S>& data) : source_(data.source), first_(data.range.first) {}

  [[nodiscard]] Index rows() const override { return source_->rows(); }
  [[nodiscard]] Index times() const override { return source_->times(); }
  [[nodiscard]] Index block_rows() const override { return source_->block_rows(); }

  MatrixView<S> read(Index first, Index count, Matrix<S>& buffer) const override {
    const MatrixView<S> block = source_->read(first, count, buffer);
    for (; next_ >= first && next_ < first + count; ++next_) {
      sum_ += hash_of_row(first_ + next_, block.col(next_ - first).data(), block.rows());
    }
    return block;
  }

  [[nodiscard]] std::uint64_t sum() const {
    Matrix<S> buffer;
    while (next_ < rows()) read(next_, std::min(block_rows(), rows() - next_), buffer);
    return sum_;
  }

 private:
  std::shared_ptr<const RowSource<S>> source_;
  Index first_;
  mutable Index next_ = 0;
  mutable std::uint64_t sum_ = 0;
};

// Modulo 2⁶⁴; the halves keep the signed sums from overflowing.
std::uint64_t wrapping_sum(const Comm& comm, std::uint64_t value) {
  const auto low = static_cast<std::uint64_t>(comm.sum(static_cast<Index>(value & 0xffffffffU)));
  const auto high = static_cast<std::uint64_t>(comm.sum(static_cast<Index>(value >> 32U)));
  return low + (high << 32U);
}

}  // namespace

std::uint64_t compute_hash(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

template <class S>
Fingerprint watch_rows(const Comm& comm, Snapshots<S>& data) {
  const auto rows = std::make_shared<const HashedRows<S>>(data);
  data.source = rows;
  std::uint64_t rest = 0;
  for (Index d = 0; d < data.weights.size(); ++d) {
    rest += hash_of_row(data.range.first + d, &data.weights[d], 1);
  }
  if (comm.is_root()) rest += compute_hash(archived(data.timeline.times, data.timeline.starts));
  return [&comm, rows, rest] {
    return wrapping_sum(comm, rest + all_or_throw(comm, [&] { return rows->sum(); }));
  };
}

template Fingerprint watch_rows(const Comm&, Snapshots<double>&);
template Fingerprint watch_rows(const Comm&, Snapshots<Complex>&);

}  // namespace bayesdyn
