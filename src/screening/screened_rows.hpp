#pragma once

#include "screening/row_screen.hpp"

namespace bayesdyn {

/// Rows with their outliers removed, each scaled to a common noise level. A row is screened when it
/// is first read. Only what changes it is kept: its outliers, and 4 bytes if any level differs.
template <class S>
class ScreenedRows final : public RowSource<S> {
 public:
  struct Entry {
    Index row = 0;  ///< Of this rank's.
    Outlier<S> outlier;
  };

  ScreenedRows(const Snapshots<S>& data, RowScreen<S> screen)
      : source_(data.source), first_row_(data.range.first), screen_(std::move(screen)) {}

  [[nodiscard]] Index rows() const override { return source_->rows(); }
  [[nodiscard]] Index times() const override { return source_->times(); }
  [[nodiscard]] Index block_rows() const override { return source_->block_rows(); }
  MatrixView<S> read(Index first, Index count, Matrix<S>& buffer) const override;
  [[nodiscard]] RealVector get_scales(Index first, Index count) const override;

  [[nodiscard]] const RowScreen<S>& get_screen() const { return screen_; }
  /// Of the rows that have been read, in their order.
  [[nodiscard]] const std::vector<Entry>& get_outliers() const { return outliers_; }

 private:
  void screen_next_rows(const MatrixView<S>& rows) const;

  std::shared_ptr<const RowSource<S>> source_;
  Index first_row_;
  RowScreen<S> screen_;
  mutable Index screened_count_ = 0;
  mutable std::vector<Entry> outliers_;
  mutable Eigen::VectorXf log_scales_;  // Empty while all are 0.
};

}  // namespace bayesdyn
