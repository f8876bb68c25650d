#include "bayesdyn/data/observed_block.hpp"

#include <bit>

#include "bayesdyn/linalg/masked_product.hpp"
#include "data/time_bits.hpp"

namespace bayesdyn {

template <class S>
Mask Mask::take_from(Matrix<S>& values) {
  RealMatrix ones(values.rows(), values.cols());
  S* value = values.data();
  double* one = ones.data();
  for (Index i = 0, size = values.size(); i < size; ++i) {
    // A bit mask, since GCC turns a choice of values into branches, which gaps make unpredictable.
    const std::uint64_t kept = -static_cast<std::uint64_t>(!is_gap(value[i]));
    const auto masked = [kept](double x) {
      return std::bit_cast<double>(std::bit_cast<std::uint64_t>(x) & kept);
    };
    one[i] = masked(1);
    if constexpr (is_complex<S>) {
      value[i] = {masked(value[i].real()), masked(value[i].imag())};
    } else {
      value[i] = masked(value[i]);
    }
  }
  return Mask(std::move(ones));
}

template Mask Mask::take_from(RealMatrix&);
template Mask Mask::take_from(ComplexMatrix&);

Mask Mask::unpack(const Eigen::Ref<const PackedMask>& bits, Index times) {
  RealMatrix ones(times, bits.cols());
  for (Index s = 0; s < bits.cols(); ++s) {
    for (Index t = 0; t < times; ++t) ones(t, s) = time_bit(bits.col(s).data(), t);
  }
  return Mask(std::move(ones));
}

PackedMask Mask::packed(Index times) const {
  PackedMask bits = PackedMask::Zero((times + 7) / 8, series_);
  for (Index s = 0; s < series_; ++s) {
    set_time_bits(bits.col(s).data(), times, [&](Index t) { return at(t, s); });
  }
  return bits;
}

Mask Mask::selected(const std::vector<Index>& series) const {
  return is_complete() ? Mask(std::ssize(series)) : Mask(ones_(Eigen::indexing::all, series));
}

RealMatrix Mask::sum_over_times(const RealMatrix& by_time) const {
  if (!is_complete()) {
    RealMatrix sums = RealMatrix::Zero(series_, by_time.cols());
    add_masked_product(ones_, true, by_time, sums);
    return sums;
  }
  RealMatrix sums(series_, by_time.cols());
  for (Index j = 0; j < sums.cols(); ++j) sums.col(j).setConstant(by_time.col(j).sum());
  return sums;
}

void Mask::add_over_series(const RealMatrix& by_series, RealMatrix& by_time) const {
  if (is_complete()) {
    const Eigen::RowVectorXd total = by_series.colwise().sum();
    by_time.rowwise() += total;
  } else {
    add_masked_product(ones_, false, by_series, by_time);
  }
}

}  // namespace bayesdyn
