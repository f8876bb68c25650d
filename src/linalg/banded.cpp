#include "bayesdyn/linalg/banded.hpp"

#include "linalg/lapack.hpp"
#include "linalg/lapack_routines.hpp"

namespace bayesdyn {

template <class S>
Vector<S> banded_gaussian(Matrix<S> band, Vector<S> b, const Vector<S>& z) {
  const int n = as_int(band.cols());
  const int width = as_int(band.rows());
  if (n == 0) return b;
  const int subdiagonal_count = width - 1;
  int info = 0;
  routine_for<S>(lapack::dpbtrf_, lapack::zpbtrf_)("L", &n, &subdiagonal_count, band.data(), &width,
                                                   &info, 1);
  check_lapack(info, "pbtrf");
  const auto solve = [&](char operation) {
    const int one = 1;
    routine_for<S>(lapack::dtbtrs_, lapack::ztbtrs_)("L", &operation, "N", &n, &subdiagonal_count,
                                                     &one, band.data(), &width, b.data(), &n, &info,
                                                     1, 1, 1);
    check_lapack(info, "tbtrs");
  };
  solve('N');
  b += z;
  solve('C');
  return b;
}

template RealVector banded_gaussian(RealMatrix, RealVector, const RealVector&);
template ComplexVector banded_gaussian(ComplexMatrix, ComplexVector, const ComplexVector&);

}  // namespace bayesdyn
