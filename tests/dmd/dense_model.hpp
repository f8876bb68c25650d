#pragma once

#include "bayesdyn/linalg/dense.hpp"
#include "bayesdyn/linalg/hermitian_batch.hpp"
#include "bayesdyn/vmf/factor_prior.hpp"

/// The model written out with dense covariances, as independent truth for the tests.
namespace bayesdyn::test {

template <class S>
std::vector<Index> observed_in(const Vector<S>& values) {
  std::vector<Index> seen;
  for (Index t = 0; t < values.size(); ++t) {
    if (!is_gap(values[t])) seen.push_back(t);
  }
  return seen;
}

template <class S>
struct DenseGaussian {
  Vector<S> mean;
  Matrix<S> covariance;
};

/// The prior of one series' signal B u. `basis` may go on beyond the times of `values`.
template <class S>
DenseGaussian<S> dense_signal(const Vector<S>& values, const Matrix<S>& basis,
                              const FactorPrior<S>& prior) {
  const Index rank = basis.cols();
  Matrix<S> precision = Matrix<S>::Identity(rank, rank);
  Matrix<S> shift = Matrix<S>::Zero(rank, 1);
  for (const Index t : observed_in(values)) {
    if (prior.is_standard()) break;
    precision += unpack<S>(prior.precision.row(t), rank);
    shift += prior.shift.row(t).adjoint() * values[t];
  }
  const Matrix<S> spread = basis * hermitian_power(precision, -1, 0);
  return {spread * shift, spread * basis.adjoint()};
}

}  // namespace bayesdyn::test
