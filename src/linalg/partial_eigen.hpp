#pragma once

#include "bayesdyn/linalg/dense.hpp"

/// Parts of `hermitian_eigen`, at a fraction of its cost. Eigenvalues fall, and only the lower
/// triangle is read.
namespace bayesdyn {

template <class S>
RealVector compute_eigenvalues(Matrix<S> a);

/// The `count` largest eigenvalues, and their eigenvectors.
template <class S>
HermitianEigen<S> compute_leading_eigenpairs(Matrix<S> a, Index count);

}  // namespace bayesdyn
