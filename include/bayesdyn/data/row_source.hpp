#pragma once

#include <algorithm>

#include "bayesdyn/core/types.hpp"

namespace bayesdyn {

/// One rank's rows of the D × T data matrix, readable any number of times. A row is one channel or
/// grid point through time. In memory each row is a *column* of a T × n block, so that its values
/// are contiguous. Gaps are NaN.
template <class S>
class RowSource {
 public:
  virtual ~RowSource() = default;

  [[nodiscard]] virtual Index rows() const = 0;
  [[nodiscard]] virtual Index times() const = 0;

  /// Rows [first, first + count) as a T × count view, either of the source's own storage or of
  /// `buffer`, which it may resize. Does not communicate; may throw InputError.
  virtual MatrixView<S> read(Index first, Index count, Matrix<S>& buffer) const = 0;

  /// How many rows to read at once: by default, as many as stay in a core's cache.
  [[nodiscard]] virtual Index block_rows() const {
    constexpr Index cache_entries = 1 << 15;
    return std::max<Index>(cache_entries / std::max<Index>(times(), 1), 256);
  }

  /// The factors by which `read` has multiplied these rows, or nothing if all of its rows are in
  /// the data's units. Valid once every row has been read.
  [[nodiscard]] virtual RealVector get_scales(Index /*first*/, Index /*count*/) const { return {}; }
};

/// Calls `visit(first, block)` on consecutive blocks of all of the source's rows.
template <class S, class Visit>
void for_each_block(const RowSource<S>& source, Visit&& visit) {
  Matrix<S> buffer;
  const Index step = source.block_rows();
  for (Index first = 0; first < source.rows(); first += step) {
    visit(first, source.read(first, std::min(step, source.rows() - first), buffer));
  }
}

/// Rows in a T × n array, owned or borrowed.
template <class S>
class MemoryRows final : public RowSource<S> {
 public:
  explicit MemoryRows(Matrix<S> values)
      : owned_(std::move(values)), values_(owned_.data(), owned_.rows(), owned_.cols()) {}
  /// Borrows the caller's array, in which row d starts at `values + d * times`.
  MemoryRows(const S* values, Index rows, Index times) : values_(values, times, rows) {}
  MemoryRows(const MemoryRows&) = delete;
  MemoryRows& operator=(const MemoryRows&) = delete;

  [[nodiscard]] Index rows() const override { return values_.cols(); }
  [[nodiscard]] Index times() const override { return values_.rows(); }
  MatrixView<S> read(Index first, Index count, Matrix<S>& /*buffer*/) const override {
    return values_.middleCols(first, count);
  }

 private:
  Matrix<S> owned_;
  Eigen::Map<const Matrix<S>> values_;
};

}  // namespace bayesdyn
