#include "bayesdyn/linalg/hermitian_batch.hpp"

#include <vector>

namespace bayesdyn {
namespace {

template <class S>
Matrix<S> to_scalars(RealMatrix packed) {
  if constexpr (is_complex<S>) {
    ComplexMatrix entries(packed.rows(), packed.cols() / 2);
    entries.real() = packed.leftCols(entries.cols());
    entries.imag() = packed.rightCols(entries.cols());
    return entries;
  } else {
    return packed;
  }
}

template <class S>
RealMatrix to_reals(Matrix<S> entries) {
  if constexpr (is_complex<S>) {
    RealMatrix packed(entries.rows(), 2 * entries.cols());
    packed.leftCols(entries.cols()) = entries.real();
    packed.rightCols(entries.cols()) = entries.imag();
    return packed;
  } else {
    return entries;
  }
}

// Entry (i, j) of every matrix in the batch.
template <class Batch>
auto entry(Batch& batch, Index i, Index j) {
  return batch.col(packed_index(i, j)).array();
}

// Calls `visit.operator()<height>(first)` on consecutive strips of rows. A strip's entries stay in
// the first cache, and a sum over them in registers.
template <class Visit>
void for_each_strip(Index row_count, const Visit& visit) {
  constexpr int height = 16;
  Index first = 0;
  for (; first + height <= row_count; first += height) visit.template operator()<height>(first);
  for (; first < row_count; ++first) visit.template operator()<1>(first);
}

// Rows [first, first + height) of a batch, copied so that they are contiguous.
template <class S, int height>
class MatrixStrip {
 public:
  using Entry = Eigen::Array<S, height, 1>;

  void load(const Matrix<S>& batch, Index first) {
    entries_.resize(batch.cols());
    for (Index j = 0; j < batch.cols(); ++j) entries_[j] = Entry::Map(&batch(first, j));
  }
  void store(Matrix<S>& batch, Index first) const {
    for (Index j = 0; j < batch.cols(); ++j) Entry::Map(&batch(first, j)) = entries_[j];
  }
  Entry& operator[](Index i, Index j) { return entries_[packed_index(i, j)]; }

 private:
  std::vector<Entry> entries_;
};

}  // namespace

template <class S>
RealMatrix pack(const Matrix<S>& matrix) {
  Matrix<S> entries(1, packed_index(matrix.rows(), 0));
  for (Index i = 0; i < matrix.rows(); ++i) {
    for (Index j = 0; j <= i; ++j) entries(0, packed_index(i, j)) = matrix(i, j);
  }
  return to_reals(std::move(entries));
}

template <class S>
RealMatrix packed_outer(const Matrix<S>& vectors) {
  Matrix<S> outer(vectors.rows(), packed_index(vectors.cols(), 0));
  for (Index i = 0; i < vectors.cols(); ++i) {
    for (Index j = 0; j <= i; ++j) {
      entry(outer, i, j) = vectors.col(i).array() * vectors.col(j).array().conjugate();
    }
  }
  return to_reals(std::move(outer));
}

template <class S>
Matrix<S> packed_apply(const RealMatrix& packed, const Matrix<S>& vectors) {
  const Matrix<S> entries = to_scalars<S>(packed);
  Matrix<S> result = Matrix<S>::Zero(vectors.rows(), vectors.cols());
  for (Index i = 0; i < vectors.cols(); ++i) {
    for (Index j = 0; j <= i; ++j) {
      result.col(i).array() += entry(entries, i, j) * vectors.col(j).array();
      if (j < i) result.col(j).array() += entry(entries, i, j).conjugate() * vectors.col(i).array();
    }
  }
  return result;
}

template <class S>
Matrix<S> unpack(const RealVector& packed, Index order) {
  const Matrix<S> entries = to_scalars<S>(packed.transpose());
  Matrix<S> matrix(order, order);
  for (Index i = 0; i < order; ++i) {
    for (Index j = 0; j <= i; ++j) {
      matrix(i, j) = entries(0, packed_index(i, j));
      matrix(j, i) = Eigen::numext::conj(matrix(i, j));
    }
    matrix(i, i) = std::real(matrix(i, i));
  }
  return matrix;
}

template <class S>
RealMatrix packed_congruence(const RealMatrix& packed, const Matrix<S>& m) {
  if (m.rows() == m.cols() && m.isDiagonal(0) && m.imag().isZero(0)) {
    const RealMatrix products = packed_outer<double>(m.diagonal().real().transpose());
    return packed * products.row(0).replicate(1, is_complex<S> ? 2 : 1).eval().asDiagonal();
  }
  // The map is linear, so a long batch is cheaper through its matrix.
  if (packed.rows() > packed.cols()) {
    return packed * packed_congruence(RealMatrix::Identity(packed.cols(), packed.cols()), m);
  }
  RealMatrix result(packed.rows(), packed_size<S>(m.rows()));
  for (Index row = 0; row < packed.rows(); ++row) {
    const Matrix<S> half = m * unpack<S>(packed.row(row).transpose(), m.cols());
    result.row(row) = pack<S>(half * m.adjoint());
  }
  return result;
}

template <class S>
RealMatrix packed_dual(RealMatrix packed, Index order) {
  packed *= 2;
  for (Index i = 0; i < order; ++i) entry(packed, i, i) /= 2;
  return packed;
}

template <class S>
PrecisionBatch<S>::PrecisionBatch(RealMatrix packed, Index order)
    : order_(order),
      lower_(to_scalars<S>(std::move(packed))),
      inverse_pivots_(lower_.rows(), order) {
  for_each_strip(lower_.rows(), [&]<int height>(Index first) {
    using Reals = Eigen::Array<double, height, 1>;
    MatrixStrip<S, height> lower;
    lower.load(lower_, first);
    for (Index j = 0; j < order; ++j) {
      Reals pivot = lower[j, j].real();
      for (Index k = 0; k < j; ++k) pivot -= lower[j, k].abs2();
      // In exact arithmetic A's part of the pivot is not negative; rounding must not make it so.
      pivot = (1 + pivot.max(1e-14 * lower[j, j].real())).sqrt();
      lower[j, j] = pivot.template cast<S>();
      const Reals inverse_pivot = pivot.inverse();
      Reals::Map(&inverse_pivots_(first, j)) = inverse_pivot;
      for (Index i = j + 1; i < order; ++i) {
        auto sum = lower[i, j];
        for (Index k = 0; k < j; ++k) sum -= lower[i, k] * lower[j, k].conjugate();
        lower[i, j] = sum * inverse_pivot;
      }
    }
    lower.store(lower_, first);
  });
}

template <class S>
RealVector PrecisionBatch<S>::log_determinants() const {
  RealVector total = RealVector::Zero(lower_.rows());
  for (Index j = 0; j < order_; ++j) total.array() -= 2 * inverse_pivots_.col(j).array().log();
  return total;
}

template <class S>
Matrix<S> PrecisionBatch<S>::solve(Matrix<S> vectors) const {
  const auto x = [&](Index i) { return vectors.col(i).array(); };
  for (Index i = 0; i < order_; ++i) {
    for (Index k = 0; k < i; ++k) x(i) -= entry(lower_, i, k) * x(k);
    x(i) *= inverse_pivots_.col(i).array();
  }
  for (Index i = order_ - 1; i >= 0; --i) {
    for (Index k = i + 1; k < order_; ++k) x(i) -= entry(lower_, k, i).conjugate() * x(k);
    x(i) *= inverse_pivots_.col(i).array();
  }
  return vectors;
}

template <class S>
double PrecisionBatch<S>::quadratic_form(const Matrix<S>& vectors) const {
  double total = 0;
  Vector<S> component(vectors.rows());
  for (Index j = 0; j < order_; ++j) {
    component.setZero();
    for (Index i = j; i < order_; ++i) {
      component.array() += entry(lower_, i, j).conjugate() * vectors.col(i).array();
    }
    total += component.squaredNorm();
  }
  return total;
}

template <class S>
RealMatrix PrecisionBatch<S>::covariances() const {
  // Takahashi's recursion, from the last row up: Σ_ij = (δ_ij / L_jj − Σ_k Σ_ik L_kj) / L_jj.
  Matrix<S> covariances(lower_.rows(), lower_.cols());
  for_each_strip(lower_.rows(), [&]<int height>(Index first) {
    using Entry = MatrixStrip<S, height>::Entry;
    // Column j of Σ replaces that of L.
    MatrixStrip<S, height> sigma;
    sigma.load(lower_, first);
    std::vector<Entry> column(order_);
    for (Index j = order_ - 1; j >= 0; --j) {
      const auto inverse_pivot = Eigen::Array<double, height, 1>::Map(&inverse_pivots_(first, j));
      for (Index k = j + 1; k < order_; ++k) column[k] = sigma[k, j];
      for (Index i = order_ - 1; i >= j; --i) {
        Entry sum = Entry::Zero();
        if (i == j) sum = inverse_pivot.template cast<S>();
        for (Index k = j + 1; k <= i; ++k) sum -= sigma[i, k] * column[k];
        for (Index k = i + 1; k < order_; ++k) sum -= sigma[k, i].conjugate() * column[k];
        sigma[i, j] = sum * inverse_pivot;
      }
    }
    sigma.store(covariances, first);
  });
  return to_reals(std::move(covariances));
}

#define BAYESDYN_INSTANTIATE(S)                                               \
  template RealMatrix pack(const Matrix<S>&);                                 \
  template RealMatrix packed_outer(const Matrix<S>&);                         \
  template Matrix<S> packed_apply(const RealMatrix&, const Matrix<S>&);       \
  template RealMatrix packed_congruence(const RealMatrix&, const Matrix<S>&); \
  template RealMatrix packed_dual<S>(RealMatrix, Index);                      \
  template Matrix<S> unpack<S>(const RealVector&, Index);                     \
  template class PrecisionBatch<S>;
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
