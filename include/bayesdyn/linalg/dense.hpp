#pragma once

#include <optional>

#include "bayesdyn/core/types.hpp"

/// Factorisations of matrices that one rank holds. They are compiled once, here, to keep Eigen's
/// decompositions out of every other file.
namespace bayesdyn {

template <class S>
struct HermitianEigen {
  RealVector values;  ///< Largest first.
  Matrix<S> vectors;
};

/// Reads the lower triangle.
template <class S>
HermitianEigen<S> hermitian_eigen(const Matrix<S>& a);

struct GeneralEigen {
  ComplexVector values;  ///< Those of a real matrix are real or exact conjugate pairs.
  ComplexMatrix vectors;
};

template <class S>
GeneralEigen general_eigen(const Matrix<S>& a);

/// A = U diag(values) Vᴴ, with min(rows, cols) values, largest first.
template <class S>
struct Svd {
  Matrix<S> u;
  RealVector values;
  Matrix<S> v;
};

template <class S>
Svd<S> thin_svd(Matrix<S> a);

/// A = Q R for rows ≥ cols, with a real diagonal of R that is not negative.
template <class S>
struct Qr {
  Matrix<S> q;
  Matrix<S> r;
};

template <class S>
Qr<S> thin_qr(Matrix<S> a);

/// F with F Fᴴ = A Aᴴ and at most A.rows() columns, found without forming the product.
template <class S>
Matrix<S> compress_columns(const Matrix<S>& a);

/// The lower factor L of A = L Lᴴ, or nothing if A is not positive definite.
template <class S>
std::optional<Matrix<S>> cholesky(const Matrix<S>& a);

/// X with L Lᴴ X = B.
template <class S>
Matrix<S> cholesky_solve(const Matrix<S>& lower, const Matrix<S>& b);

/// X with A X = B, by LU factorisation. It is 0 if A is singular.
template <class S>
Matrix<S> solve_linear_system(Matrix<S> a, Matrix<S> b);

template <class S>
Matrix<S> upper_inverse(const Matrix<S>& upper);
template <class S>
Matrix<S> lower_inverse(const Matrix<S>& lower) {
  return upper_inverse<S>(lower.adjoint()).adjoint();
}

/// The X of least norm that minimises ‖A X − B‖.
template <class S>
Matrix<S> least_squares(const Matrix<S>& a, const Matrix<S>& b);

/// A to a power, for Hermitian A whose eigenvalues are first raised to `floor` or more.
template <class S>
Matrix<S> hermitian_power(const Matrix<S>& a, double power, double floor);

/// Adds A Aᴴ to the lower triangle of `gram`.
template <class S>
void add_gram(const MatrixView<S>& a, Matrix<S>& gram);

/// Sets how many threads BLAS and LAPACK use in this process.
void set_blas_threads(int threads);

}  // namespace bayesdyn
