#include "screening/screened_rows.hpp"

namespace bayesdyn {

template <class S>
void ScreenedRows<S>::screen_next_rows(const MatrixView<S>& rows) const {
  for (const RowTreatment<S>& treatment : screen_.screen_rows(first_row_ + screened_count_, rows)) {
    if (treatment.scale != 1) {
      if (log_scales_.size() == 0) log_scales_.setZero(source_->rows());
      log_scales_[screened_count_] = static_cast<float>(std::log(treatment.scale));
    }
    for (const Outlier<S>& outlier : treatment.outliers)
      outliers_.push_back({screened_count_, outlier});
    ++screened_count_;
  }
}

template <class S>
MatrixView<S> ScreenedRows<S>::read(Index first, Index count, Matrix<S>& buffer) const {
  while (screened_count_ < first)
    screen_next_rows(
        source_->read(screened_count_, std::min(block_rows(), first - screened_count_), buffer));
  const MatrixView<S> block = source_->read(first, count, buffer);
  if (screened_count_ < first + count)
    screen_next_rows(block.rightCols(first + count - screened_count_));

  auto entry = std::ranges::lower_bound(outliers_, first, {}, &Entry::row);
  const auto end = std::ranges::lower_bound(outliers_, first + count, {}, &Entry::row);
  const bool is_scaled = log_scales_.size() > 0 && !log_scales_.segment(first, count).isZero(0);
  if (entry == end && !is_scaled) return block;
  if (block.data() != buffer.data()) buffer = block.eval();
  for (; entry != end; ++entry)
    buffer(entry->outlier.snapshot, entry->row - first) = entry->outlier.prediction;
  if (is_scaled) buffer.leftCols(count) *= get_scales(first, count).asDiagonal();
  return buffer.leftCols(count);
}

template <class S>
RealVector ScreenedRows<S>::get_scales(Index first, Index count) const {
  if (log_scales_.size() == 0) return {};
  return log_scales_.segment(first, count).unaryExpr([](float value) {
    return std::exp(double{value});
  });
}

template class ScreenedRows<double>;
template class ScreenedRows<Complex>;

}  // namespace bayesdyn
