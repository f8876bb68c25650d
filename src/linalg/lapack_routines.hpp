#pragma once

#include <cstddef>

#include "bayesdyn/core/types.hpp"

/// LAPACK's Fortran interface, which every implementation exports; LAPACKE is optional. The last
/// arguments are the hidden lengths of the character arguments.
namespace bayesdyn::lapack {

using Int = const int*;
using Flag = const char*;

// NOLINTBEGIN(bugprone-macro-parentheses): S is a type.
#define BAYESDYN_DECLARE(S, prefix, form_q)                                                      \
  void prefix##geqrf_(Int m, Int n, S* a, Int lda, S* tau, S* work, Int lwork, int* info);       \
  void form_q(Int m, Int n, Int k, S* a, Int lda, const S* tau, S* work, Int lwork, int* info);  \
  void prefix##potrs_(Flag uplo, Int n, Int nrhs, const S* a, Int lda, S* b, Int ldb, int* info, \
                      std::size_t);                                                              \
  void prefix##gesv_(Int n, Int nrhs, S* a, Int lda, int* pivots, S* b, Int ldb, int* info);     \
  void prefix##pbtrf_(Flag uplo, Int n, Int kd, S* ab, Int ldab, int* info, std::size_t);        \
  void prefix##tbtrs_(Flag uplo, Flag trans, Flag diag, Int n, Int kd, Int nrhs, const S* ab,    \
                      Int ldab, S* b, Int ldb, int* info, std::size_t, std::size_t, std::size_t);
// NOLINTEND(bugprone-macro-parentheses)

extern "C" {
BAYESDYN_DECLARE(double, d, dorgqr_)
BAYESDYN_DECLARE(Complex, z, zungqr_)

void dsyevd_(Flag jobz, Flag uplo, Int n, double* a, Int lda, double* w, double* work, Int lwork,
             int* iwork, Int liwork, int* info, std::size_t, std::size_t);
void zheevd_(Flag jobz, Flag uplo, Int n, Complex* a, Int lda, double* w, Complex* work, Int lwork,
             double* rwork, Int lrwork, int* iwork, Int liwork, int* info, std::size_t,
             std::size_t);
void dsyevr_(Flag jobz, Flag range, Flag uplo, Int n, double* a, Int lda, const double* vl,
             const double* vu, Int il, Int iu, const double* abstol, int* m, double* w, double* z,
             Int ldz, int* isuppz, double* work, Int lwork, int* iwork, Int liwork, int* info,
             std::size_t, std::size_t, std::size_t);
void zheevr_(Flag jobz, Flag range, Flag uplo, Int n, Complex* a, Int lda, const double* vl,
             const double* vu, Int il, Int iu, const double* abstol, int* m, double* w, Complex* z,
             Int ldz, int* isuppz, Complex* work, Int lwork, double* rwork, Int lrwork, int* iwork,
             Int liwork, int* info, std::size_t, std::size_t, std::size_t);
void dgeev_(Flag jobvl, Flag jobvr, Int n, double* a, Int lda, double* wr, double* wi, double* vl,
            Int ldvl, double* vr, Int ldvr, double* work, Int lwork, int* info, std::size_t,
            std::size_t);
void zgeev_(Flag jobvl, Flag jobvr, Int n, Complex* a, Int lda, Complex* w, Complex* vl, Int ldvl,
            Complex* vr, Int ldvr, Complex* work, Int lwork, double* rwork, int* info, std::size_t,
            std::size_t);
void dgesdd_(Flag jobz, Int m, Int n, double* a, Int lda, double* s, double* u, Int ldu, double* vt,
             Int ldvt, double* work, Int lwork, int* iwork, int* info, std::size_t);
void zgesdd_(Flag jobz, Int m, Int n, Complex* a, Int lda, double* s, Complex* u, Int ldu,
             Complex* vt, Int ldvt, Complex* work, Int lwork, double* rwork, int* iwork, int* info,
             std::size_t);
}
#undef BAYESDYN_DECLARE

}  // namespace bayesdyn::lapack
