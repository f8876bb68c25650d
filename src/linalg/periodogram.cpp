#include "bayesdyn/linalg/periodogram.hpp"

#include "bayesdyn/linalg/dense.hpp"
#include "linalg/lane_transform.hpp"

namespace bayesdyn {

template <class S>
Periodogram<S>::Periodogram(const Matrix<S>& columns, const std::vector<Index>& positions)
    : columns_(columns), positions_(positions) {
  if (columns.rows() > std::min<Index>(30 * columns.cols(), 1500)) return;
  gram_.setZero(columns.rows(), columns.rows());
  add_gram<S>(columns, gram_);
}

template <class S>
RealVector Periodogram<S>::power(const RealVector& taper, double oversampling) const {
  const Index count = taper.size();
  const auto place = [&](Index i) { return positions_[i] - positions_[0]; };
  LaneTransform transform(static_cast<Index>(oversampling * (place(count - 1) + 1)));
  const Index size = transform.size();
  RealVector total = RealVector::Zero(size);
  if (gram_.size() > 0) {
    Vector<S> lags = Vector<S>::Zero(size);
    for (Index j = 0; j < count; ++j) {
      lags[0] -= taper[j] * taper[j] * gram_(j, j) / 2.0;
      for (Index i = j; i < count; ++i) {
        lags[place(i) - place(j)] += taper[i] * taper[j] * gram_(i, j);
      }
    }
    for (Index k = 0; k < size; ++k) {
      transform.at(k) = {Lanes::Part::Constant(std::real(lags[k])),
                         Lanes::Part::Constant(std::imag(lags[k]))};
    }
    transform.run([&](Index slot, const Lanes& sum) { total[slot] = 2 * sum.real[0]; });
    return transform.by_frequency(total);
  }

  // Two real columns share one complex transform, and the power at ±k is then averaged.
  constexpr Index together = is_complex<S> ? Lanes::count : 2 * Lanes::count;
  for (Index first = 0; first < columns_.cols(); first += together) {
    Eigen::Array<S, together, 1> weights;
    std::array<const S*, together> sources{};
    for (Index j = 0; j < together; ++j) {
      weights[j] = first + j < columns_.cols() ? 1 : 0;
      sources[j] = columns_.col(std::min(first + j, columns_.cols() - 1)).data();
    }
    for (Index i = 0; i < count; ++i) {
      Eigen::Array<S, together, 1> values;
      for (Index j = 0; j < together; ++j) values[j] = sources[j][i];
      values *= taper[i] * weights;
      Lanes& entry = transform.at(place(i));
      if constexpr (is_complex<S>) {
        entry = entry + Lanes{values.real(), values.imag()};
      } else {
        entry = entry +
                Lanes{values.template head<Lanes::count>(), values.template tail<Lanes::count>()};
      }
    }
    transform.run([&](Index slot, const Lanes& sum) {
      total[slot] += (sum.real.square() + sum.imag.square()).sum();
    });
  }
  total = transform.by_frequency(total);
  if constexpr (!is_complex<S>) {
    total.tail(size - 1) = (total.tail(size - 1) + total.tail(size - 1).reverse()).eval() / 2;
  }
  return total;
}

template class Periodogram<double>;
template class Periodogram<Complex>;

}  // namespace bayesdyn
