#pragma once

#include "bayesdyn/linalg/dense.hpp"
#include "bayesdyn/parallel/comm.hpp"

namespace bayesdyn {

/// The order from which sharing an eigenproblem between ranks is faster than repeating it on each.
inline constexpr Index scalapack_order = 1000;

/// The eigenvalues and vectors of a Hermitian matrix whose lower triangle every rank holds, by
/// ScaLAPACK, or on one rank by LAPACK. The result is on every rank. Collective: O(n³ / ranks)
/// flops.
template <class S>
HermitianEigen<S> scalapack_eigen(const Comm& comm, const Matrix<S>& a);

/// The same, by whichever of ScaLAPACK and LAPACK is faster at this size. Collective.
template <class S>
HermitianEigen<S> hermitian_eigen(const Comm& comm, const Matrix<S>& a) {
  return a.rows() >= scalapack_order ? scalapack_eigen(comm, a) : hermitian_eigen(a);
}

}  // namespace bayesdyn
