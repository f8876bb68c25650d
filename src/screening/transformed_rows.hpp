#pragma once

#include "bayesdyn/data/snapshots.hpp"
#include "bayesdyn/dmd/model.hpp"

namespace bayesdyn {

/// The logarithm or the logit of real rows. A value on a bound is taken to lie within it by the
/// row's *censoring limit*: half the 5% point of the other values' distances from their nearer
/// bound. `read` throws InputError for a value outside the range.
class TransformedRows final : public RowSource<double> {
 public:
  TransformedRows(const Snapshots<double>& data, Transform transform)
      : source_(data.source),
        first_row_(data.range.first),
        transform_(transform),
        limits_(RealVector::Zero(data.range.count)) {}

  [[nodiscard]] Index rows() const override { return source_->rows(); }
  [[nodiscard]] Index times() const override { return source_->times(); }
  [[nodiscard]] Index block_rows() const override { return source_->block_rows(); }
  MatrixView<double> read(Index first, Index count, RealMatrix& buffer) const override;

  /// Of each row that has been read; 0 if it has no value on a bound.
  [[nodiscard]] const RealVector& get_censoring_limits() const { return limits_; }

 private:
  std::shared_ptr<const RowSource<double>> source_;
  Index first_row_;
  Transform transform_;
  mutable RealVector limits_;
};

/// A value in the data's units. One within twice the censoring limit of a bound is on that bound.
double invert_transform(Transform transform, double value, double censoring_limit);

}  // namespace bayesdyn
