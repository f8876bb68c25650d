#include "linalg/partial_eigen.hpp"

#include "linalg/lapack.hpp"
#include "linalg/lapack_routines.hpp"

namespace bayesdyn {
namespace {

template <class S>
HermitianEigen<S> call_heevr(Matrix<S> a, Index count, bool has_vectors) {
  const int n = as_int(a.rows());
  RealVector values(n);
  Matrix<S> vectors(n, has_vectors ? count : 0);
  if (count == 0) return {{}, std::move(vectors)};
  a.template triangularView<Eigen::StrictlyUpper>().setZero();
  require_no_nan(a, "heevr");
  const char* job = has_vectors ? "V" : "N";
  const int first = n - as_int(count) + 1;
  const double zero = 0;
  int found_count = 0;
  const int integer_size = 10 * n;
  const int real_size = is_complex<S> ? 24 * n : 0;
  Eigen::VectorXi supports(2 * n);
  Eigen::VectorXi integer_work(integer_size);
  RealVector real_work(real_size);
  call_with_workspace<S>("heevr", [&](S* work, const int* size, int* info) {
    if constexpr (is_complex<S>) {
      lapack::zheevr_(job, "I", "L", &n, a.data(), &n, &zero, &zero, &first, &n, &zero,
                      &found_count, values.data(), vectors.data(), &n, supports.data(), work, size,
                      real_work.data(), &real_size, integer_work.data(), &integer_size, info, 1, 1,
                      1);
    } else {
      lapack::dsyevr_(job, "I", "L", &n, a.data(), &n, &zero, &zero, &first, &n, &zero,
                      &found_count, values.data(), vectors.data(), &n, supports.data(), work, size,
                      integer_work.data(), &integer_size, info, 1, 1, 1);
    }
  });
  vectors.rowwise().reverseInPlace();
  return {values.head(count).reverse(), std::move(vectors)};
}

}  // namespace

template <class S>
RealVector compute_eigenvalues(Matrix<S> a) {
  const Index count = a.rows();
  return call_heevr(std::move(a), count, false).values;
}

template <class S>
HermitianEigen<S> compute_leading_eigenpairs(Matrix<S> a, Index count) {
  // Bisection and inverse iteration pay for up to about this share of the eigenvalues.
  if (6 * count <= a.rows()) return call_heevr(std::move(a), count, true);
  const HermitianEigen<S> all = hermitian_eigen(a);
  return {all.values.head(count), all.vectors.leftCols(count)};
}

#define BAYESDYN_INSTANTIATE(S)                       \
  template RealVector compute_eigenvalues(Matrix<S>); \
  template HermitianEigen<S> compute_leading_eigenpairs(Matrix<S>, Index);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
