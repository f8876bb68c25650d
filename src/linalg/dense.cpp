#include "bayesdyn/linalg/dense.hpp"

#include <dlfcn.h>

#include <Eigen/Cholesky>

#include "linalg/lapack.hpp"
#include "linalg/lapack_routines.hpp"

namespace bayesdyn {
namespace {

template <class Count>
void call_if_linked(const char* name, Count count) {
  if (void* function = dlsym(RTLD_DEFAULT, name))
    reinterpret_cast<void (*)(Count)>(function)(count);
}

// Householder QR in LAPACK's packed form; returns the reflectors' scales.
template <class S>
Vector<S> householder(Matrix<S>& a) {
  const int rows = as_int(a.rows());
  Vector<S> scales(std::min(a.rows(), a.cols()));
  if (scales.size() == 0) return scales;
  const int cols = as_int(a.cols());
  require_no_nan(a, "geqrf");
  call_with_workspace<S>("geqrf", [&](S* work, const int* size, int* info) {
    routine_for<S>(lapack::dgeqrf_, lapack::zgeqrf_)(&rows, &cols, a.data(), &rows, scales.data(),
                                                     work, size, info);
  });
  return scales;
}

// QR through the Gram matrix runs at the speed of matrix products. It loses orthogonality as the
// square of the condition number, which a second pass restores unless that number is large.
template <class S>
std::optional<Qr<S>> cholesky_qr(const Matrix<S>& a, bool may_repeat) {
  Matrix<S> gram = Matrix<S>::Zero(a.cols(), a.cols());
  gram.template selfadjointView<Eigen::Lower>().rankUpdate(a.adjoint());
  const auto lower = cholesky(gram);
  if (!lower) return {};
  const Matrix<S> r_inverse = upper_inverse<S>(lower->adjoint());
  const double condition = gram.diagonal().real().dot(r_inverse.rowwise().squaredNorm()) / a.cols();
  if (!(condition < (may_repeat ? 1e8 : 10))) return {};
  Qr<S> result{a * r_inverse, lower->adjoint()};
  if (condition < 10) return result;
  auto again = cholesky_qr(result.q, false);
  if (again) again->r *= result.r;
  return again;
}

}  // namespace

template <class S>
HermitianEigen<S> hermitian_eigen(const Matrix<S>& a) {
  const int n = as_int(a.rows());
  Matrix<S> vectors = a;
  RealVector values(n);
  if (n > 0) {
    vectors.template triangularView<Eigen::StrictlyUpper>().setZero();
    require_no_nan(vectors, "heevd");
    const int integer_size = 3 + 5 * n;
    const int real_size = is_complex<S> ? as_int(1 + n * (5 + 2 * Index{n})) : 0;
    Eigen::VectorXi integer_work(integer_size);
    RealVector real_work(real_size);
    call_with_workspace<S>("heevd", [&](S* work, const int* size, int* info) {
      if constexpr (is_complex<S>) {
        lapack::zheevd_("V", "L", &n, vectors.data(), &n, values.data(), work, size,
                        real_work.data(), &real_size, integer_work.data(), &integer_size, info, 1,
                        1);
      } else {
        lapack::dsyevd_("V", "L", &n, vectors.data(), &n, values.data(), work, size,
                        integer_work.data(), &integer_size, info, 1, 1);
      }
    });
  }
  vectors.rowwise().reverseInPlace();
  return {values.reverse(), std::move(vectors)};
}

template <class S>
GeneralEigen general_eigen(const Matrix<S>& a) {
  const int n = as_int(a.rows());
  GeneralEigen result{ComplexVector(n), ComplexMatrix(n, n)};
  if (n == 0) return result;
  require_no_nan(a, "geev");
  Matrix<S> copy = a;
  if constexpr (is_complex<S>) {
    RealVector real_work(2 * n);
    call_with_workspace<S>("geev", [&](S* work, const int* size, int* info) {
      lapack::zgeev_("N", "V", &n, copy.data(), &n, result.values.data(), nullptr, &n,
                     result.vectors.data(), &n, work, size, real_work.data(), info, 1, 1);
    });
  } else {
    RealVector real(n);
    RealVector imaginary(n);
    RealMatrix packed(n, n);
    call_with_workspace<S>("geev", [&](S* work, const int* size, int* info) {
      lapack::dgeev_("N", "V", &n, copy.data(), &n, real.data(), imaginary.data(), nullptr, &n,
                     packed.data(), &n, work, size, info, 1, 1);
    });
    result.values.real() = real;
    result.values.imag() = imaginary;
    result.vectors = packed.cast<Complex>();
    for (Index k = 0; k < n; ++k) {
      if (imaginary[k] > 0) result.vectors.col(k).imag() = packed.col(k + 1);
      if (imaginary[k] < 0) result.vectors.col(k) = result.vectors.col(k - 1).conjugate();
    }
  }
  return result;
}

template <class S>
Svd<S> thin_svd(Matrix<S> a) {
  const int rows = as_int(a.rows());
  const int cols = as_int(a.cols());
  const int size = std::min(rows, cols);
  Svd<S> result{Matrix<S>(rows, size), RealVector(size), Matrix<S>(size, cols)};
  if (size > 0) {
    require_no_nan(a, "gesdd");
    Eigen::VectorXi integer_work(8 * size);
    const Index real_size =
        size * std::max<Index>(5 * size + 7, 2 * (std::max<Index>(rows, cols) + size) + 1);
    RealVector real_work(is_complex<S> ? real_size : 0);
    call_with_workspace<S>("gesdd", [&](S* work, const int* work_size, int* info) {
      if constexpr (is_complex<S>) {
        lapack::zgesdd_("S", &rows, &cols, a.data(), &rows, result.values.data(), result.u.data(),
                        &rows, result.v.data(), &size, work, work_size, real_work.data(),
                        integer_work.data(), info, 1);
      } else {
        lapack::dgesdd_("S", &rows, &cols, a.data(), &rows, result.values.data(), result.u.data(),
                        &rows, result.v.data(), &size, work, work_size, integer_work.data(), info,
                        1);
      }
    });
  }
  result.v.adjointInPlace();
  return result;
}

template <class S>
Qr<S> thin_qr(Matrix<S> a) {
  if (a.rows() >= 400 && a.cols() > 0) {
    if (auto fast = cholesky_qr(a, true)) return std::move(*fast);
  }
  const int rows = as_int(a.rows());
  const int cols = as_int(a.cols());
  const Vector<S> scales = householder(a);
  Matrix<S> r = a.topRows(cols).template triangularView<Eigen::Upper>();
  if (cols > 0) {
    call_with_workspace<S>("ungqr", [&](S* work, const int* size, int* info) {
      routine_for<S>(lapack::dorgqr_, lapack::zungqr_)(&rows, &cols, &cols, a.data(), &rows,
                                                       scales.data(), work, size, info);
    });
  }
  for (Index k = 0; k < cols; ++k) {
    if (std::real(r(k, k)) >= 0) continue;
    r.row(k) *= -1.0;
    a.col(k) *= -1.0;
  }
  return {std::move(a), std::move(r)};
}

template <class S>
Matrix<S> compress_columns(const Matrix<S>& a) {
  if (a.cols() <= a.rows()) return a;
  Matrix<S> tall = a.adjoint();
  householder(tall);
  const Matrix<S> r = tall.topRows(a.rows()).template triangularView<Eigen::Upper>();
  return r.adjoint();
}

template <class S>
std::optional<Matrix<S>> cholesky(const Matrix<S>& a) {
  const Eigen::LLT<Matrix<S>> factor(a);
  if (factor.info() != Eigen::Success || !factor.matrixLLT().diagonal().allFinite()) return {};
  return Matrix<S>(factor.matrixL());
}

template <class S>
Matrix<S> cholesky_solve(const Matrix<S>& lower, const Matrix<S>& b) {
  Matrix<S> x = b;
  if (x.size() == 0) return x;
  const int n = as_int(lower.rows());
  const int cols = as_int(x.cols());
  int info = 0;
  routine_for<S>(lapack::dpotrs_, lapack::zpotrs_)("L", &n, &cols, lower.data(), &n, x.data(), &n,
                                                   &info, 1);
  check_lapack(info, "potrs");
  return x;
}

template <class S>
Matrix<S> upper_inverse(const Matrix<S>& upper) {
  Matrix<S> inverse = Matrix<S>::Identity(upper.rows(), upper.cols());
  if (inverse.size() > 0) upper.template triangularView<Eigen::Upper>().solveInPlace(inverse);
  return inverse;
}

template <class S>
Matrix<S> solve_linear_system(Matrix<S> a, Matrix<S> b) {
  const int n = as_int(a.rows());
  if (n == 0) return b;
  const int cols = as_int(b.cols());
  std::vector<int> pivots(n);
  int info = 0;
  routine_for<S>(lapack::dgesv_, lapack::zgesv_)(&n, &cols, a.data(), &n, pivots.data(), b.data(),
                                                 &n, &info);
  if (info != 0) b.setZero();
  return b;
}

template <class S>
Matrix<S> least_squares(const Matrix<S>& a, const Matrix<S>& b) {
  if (a.size() == 0) return Matrix<S>::Zero(a.cols(), b.cols());
  const Svd<S> svd = thin_svd<S>(a);
  const double cutoff = svd.values[0] * std::numeric_limits<double>::epsilon() *
                        static_cast<double>(std::max(a.rows(), a.cols()));
  const RealVector inverse = (svd.values.array() > cutoff).select(svd.values.cwiseInverse(), 0.0);
  const Matrix<S> rotated = inverse.asDiagonal() * (svd.u.adjoint() * b);
  return svd.v * rotated;
}

template <class S>
Matrix<S> hermitian_power(const Matrix<S>& a, double power, double floor) {
  const auto [values, vectors] = hermitian_eigen(a);
  const Matrix<S> scaled = vectors * values.array().max(floor).pow(power).matrix().asDiagonal();
  return scaled * vectors.adjoint();
}

template <class S>
void add_gram(const MatrixView<S>& a, Matrix<S>& gram) {
  if (a.size() == 0) return;
  if constexpr (is_complex<S>) {
    // Eigen would use its own kernel, at half the speed.
    const int n = as_int(a.rows());
    const int count = as_int(a.cols());
    const int stride = as_int(std::max(a.outerStride(), a.rows()));
    const double one = 1;
    zherk_("L", "N", &n, &count, &one, reinterpret_cast<const double*>(a.data()), &stride, &one,
           reinterpret_cast<double*>(gram.data()), &n);
  } else {
    gram.template selfadjointView<Eigen::Lower>().rankUpdate(a);
  }
}

void set_blas_threads(int threads) {
  for (const char* name :
       {"openblas_set_num_threads", "flexiblas_set_num_threads", "MKL_Set_Num_Threads"}) {
    call_if_linked(name, threads);
  }
  call_if_linked("bli_thread_set_num_threads", std::int64_t{threads});
}

#define BAYESDYN_INSTANTIATE(S)                                          \
  template HermitianEigen<S> hermitian_eigen(const Matrix<S>&);          \
  template GeneralEigen general_eigen(const Matrix<S>&);                 \
  template Svd<S> thin_svd(Matrix<S>);                                   \
  template Qr<S> thin_qr(Matrix<S>);                                     \
  template Matrix<S> compress_columns(const Matrix<S>&);                 \
  template std::optional<Matrix<S>> cholesky(const Matrix<S>&);          \
  template Matrix<S> cholesky_solve(const Matrix<S>&, const Matrix<S>&); \
  template Matrix<S> solve_linear_system(Matrix<S>, Matrix<S>);          \
  template Matrix<S> upper_inverse(const Matrix<S>&);                    \
  template Matrix<S> least_squares(const Matrix<S>&, const Matrix<S>&);  \
  template Matrix<S> hermitian_power(const Matrix<S>&, double, double);  \
  template void add_gram(const MatrixView<S>&, Matrix<S>&);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
