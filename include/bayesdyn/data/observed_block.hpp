#pragma once

#include <vector>

#include "bayesdyn/core/types.hpp"

namespace bayesdyn {

/// Bit t % 8 of byte t / 8 in a column is set if that series was observed at time t.
using PackedMask = Eigen::Matrix<std::uint8_t, Eigen::Dynamic, Eigen::Dynamic>;

/// Which entries of a T × n block of series were observed.
class Mask {
 public:
  /// Every entry of so many series.
  explicit Mask(Index series) : series_(series) {}
  /// The entries that are 1 rather than 0.
  explicit Mask(RealMatrix ones) : series_(ones.cols()), ones_(std::move(ones)) {}

  /// Where `values` has no gap; the gaps themselves become zero.
  template <class S>
  static Mask take_from(Matrix<S>& values);

  static Mask unpack(const Eigen::Ref<const PackedMask>& bits, Index times);
  [[nodiscard]] PackedMask packed(Index times) const;
  [[nodiscard]] Mask selected(const std::vector<Index>& series) const;

  [[nodiscard]] bool is_complete() const { return ones_.size() == 0; }
  [[nodiscard]] bool at(Index time, Index series) const {
    return is_complete() || ones_(time, series) != 0;
  }

  /// How many of its `times` entries each series has.
  [[nodiscard]] RealVector lengths(Index times) const {
    return is_complete() ? RealVector::Constant(series_, times) : RealVector(ones_.colwise().sum());
  }
  /// For each series, the sum of the rows of `by_time` at its observed times.
  [[nodiscard]] RealMatrix sum_over_times(const RealMatrix& by_time) const;
  /// Adds to each row of `by_time` the rows of `by_series` of the series observed at that time.
  void add_over_series(const RealMatrix& by_series, RealMatrix& by_time) const;

  template <class S>
  void zero_gaps(Matrix<S>& values) const {
    if (!is_complete()) values.array() *= ones_.array();
  }

  /// Over the observed times of one series.
  template <class Column>
  [[nodiscard]] double squared_norm(Index series, const Column& values) const {
    return is_complete() ? values.squaredNorm() : values.cwiseAbs2().dot(ones_.col(series));
  }

 private:
  Index series_;
  RealMatrix ones_;
};

/// Series in columns, with zeros in their gaps. A column may be part of a factor that stands in for
/// many series with the same gaps; `counts` says for how many each one stands.
template <class S>
struct ObservedBlock {
  const Matrix<S>& values;
  const Mask& mask;
  const RealVector& counts;
};

}  // namespace bayesdyn
