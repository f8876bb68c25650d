#pragma once

#include "bayesdyn/core/types.hpp"

/// Many small Hermitian matrices, one per row of a real matrix. A row holds the lower triangle, row
/// by row: the real parts, and then the imaginary parts if complex. Sums of such matrices under a
/// mask are one matrix product, and factorisations run across rows in vector registers.
namespace bayesdyn {

constexpr Index packed_index(Index row, Index col) { return row * (row + 1) / 2 + col; }

template <class S>
constexpr Index packed_size(Index order) {
  return packed_index(order, 0) * (is_complex<S> ? 2 : 1);
}

/// One matrix, as one row.
template <class S>
RealMatrix pack(const Matrix<S>& matrix);

/// x xᴴ for each row xᵀ of `vectors`.
template <class S>
RealMatrix packed_outer(const Matrix<S>& vectors);

/// A x for each packed A and the matching row xᵀ of `vectors`.
template <class S>
Matrix<S> packed_apply(const RealMatrix& packed, const Matrix<S>& vectors);

/// M A Mᴴ for each packed A.
template <class S>
RealMatrix packed_congruence(const RealMatrix& packed, const Matrix<S>& m);

/// `packed` with its off-diagonal entries doubled, so that its dot product with a packed B is
/// tr(AB).
template <class S>
RealMatrix packed_dual(RealMatrix packed, Index order);

template <class S>
Matrix<S> unpack(const RealVector& packed, Index order);

/// Cholesky factors of P = I + A, for packed positive semi-definite A.
template <class S>
class PrecisionBatch {
 public:
  PrecisionBatch(RealMatrix packed, Index order);

  [[nodiscard]] RealVector log_determinants() const;
  /// P⁻¹ x for each row xᵀ.
  [[nodiscard]] Matrix<S> solve(Matrix<S> vectors) const;
  /// The sum of xᴴ P x over the rows xᵀ.
  [[nodiscard]] double quadratic_form(const Matrix<S>& vectors) const;
  /// P⁻¹, packed.
  [[nodiscard]] RealMatrix covariances() const;

 private:
  Index order_;
  Matrix<S> lower_;            // Column packed_index(i, j) holds L_ij for every matrix.
  RealMatrix inverse_pivots_;  // 1 / L_jj.
};

}  // namespace bayesdyn
