#pragma once

#include <array>

#include "bayesdyn/core/types.hpp"

/// A Kalman step is a dozen products of matrices with a few columns. At that size BLAS spends most
/// of its time packing them, so they are multiplied in registers instead.
namespace bayesdyn::gp {

/// Rows are padded to a multiple of this.
inline constexpr Index lanes = 4;

/// A column-major matrix that someone else owns.
template <class T>
struct Columns {
  T* data;
  Index stride;

  [[nodiscard]] Columns from(Index row, Index col) const {
    return {data + row + col * stride, stride};
  }
};

enum class Into { set, add, subtract };

template <Into into, int Rows, int Cols>
[[gnu::always_inline]] inline void multiply_tile(Columns<double> out, Columns<const double> a,
                                                 Columns<const double> b, Index depth) {
  using Pack = Eigen::Array<double, Rows, 1>;
  std::array<Pack, Cols> sums;
  for (int c = 0; c < Cols; ++c) sums[c].setZero();
  for (Index k = 0; k < depth; ++k) {
    const Pack column = Eigen::Map<const Pack>(a.data + k * a.stride);
    for (int c = 0; c < Cols; ++c) sums[c] += column * b.data[c + k * b.stride];
  }
  for (int c = 0; c < Cols; ++c) {
    Eigen::Map<Pack> target(out.data + c * out.stride);
    if constexpr (into == Into::set) target = sums[c];
    if constexpr (into == Into::add) target += sums[c];
    if constexpr (into == Into::subtract) target -= sums[c];
  }
}

template <Into into, int Cols>
void multiply_strip(Columns<double> out, Columns<const double> a, Columns<const double> b,
                    Index rows, Index depth) {
  Index i = 0;
  for (; i + 2 * lanes <= rows; i += 2 * lanes) {
    multiply_tile<into, 2 * lanes, Cols>(out.from(i, 0), a.from(i, 0), b, depth);
  }
  if (i < rows) multiply_tile<into, lanes, Cols>(out.from(i, 0), a.from(i, 0), b, depth);
}

/// Puts A Bᵀ into `out`, for A of rows × depth and B of cols × depth; `rows` is a padded count.
template <Into into>
void multiply(Columns<double> out, Columns<const double> a, Columns<const double> b, Index rows,
              Index cols, Index depth) {
  Index j = 0;
  for (; j + 4 <= cols; j += 4) {
    multiply_strip<into, 4>(out.from(0, j), a, b.from(j, 0), rows, depth);
  }
  if (cols - j == 3) multiply_strip<into, 3>(out.from(0, j), a, b.from(j, 0), rows, depth);
  if (cols - j == 2) multiply_strip<into, 2>(out.from(0, j), a, b.from(j, 0), rows, depth);
  if (cols - j == 1) multiply_strip<into, 1>(out.from(0, j), a, b.from(j, 0), rows, depth);
}

}  // namespace bayesdyn::gp
