#pragma once

#include "bayesdyn/core/types.hpp"

namespace bayesdyn {

/// Fits each column of `values` by least squares on `design`, over its rows that are not NaN, and
/// subtracts the fit. Returns the coefficients, design columns × columns. Those that the gaps
/// leave undetermined are zero.
template <class S>
Matrix<S> subtract_regression(const Matrix<S>& design, Matrix<S>& values);

/// Whether the gaps of some column of `values` make the design's columns nearly dependent.
template <class S>
bool has_dependent_columns(const Matrix<S>& design, const Matrix<S>& values);

/// The lower Cholesky factor of a Gram matrix, whose diagonal is raised by the least share that
/// rounding error requires.
template <class S>
Matrix<S> factorize_gram(const Matrix<S>& gram);

/// The share of each column's entries that are not NaN.
template <class S>
RealVector compute_observed_shares(const Matrix<S>& values) {
  RealVector shares(values.cols());
  for (Index j = 0; j < values.cols(); ++j) {
    shares[j] = 1 - static_cast<double>(values.col(j).array().isNaN().count()) /
                        static_cast<double>(values.rows());
  }
  return shares;
}

template <class S>
Matrix<S> replace_missing_by_zero(const Matrix<S>& values) {
  return values.unaryExpr([](S value) { return is_gap(value) ? S{0} : value; });
}

}  // namespace bayesdyn
