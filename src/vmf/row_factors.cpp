#include "vmf/row_factors.hpp"

namespace bayesdyn {

template <class S>
FactorPrior<S> with_likelihood(const FactorPrior<S>& prior, const Matrix<S>& basis,
                               double variance) {
  FactorPrior<S> terms{basis / variance, packed_outer<S>(basis.conjugate() / std::sqrt(variance))};
  if (!prior.is_standard()) {
    terms.shift += prior.shift;
    terms.precision += prior.precision;
  }
  return terms;
}

template <class S>
RowFactors<S>::RowFactors(const Mask& mask, const RealMatrix& precision_terms, Matrix<S> shifts)
    : precision(mask.sum_over_times(precision_terms), shifts.cols()),
      means(precision.solve(std::move(shifts))) {}

template <class S>
RowFactors<S>::RowFactors(const ObservedBlock<S>& block, const FactorPrior<S>& terms)
    : RowFactors(block.mask, terms.precision,
                 Matrix<S>(terms.shift.adjoint() * block.values).transpose()) {}

template <class S>
Matrix<S> RowFactors<S>::residual(const ObservedBlock<S>& block, const Matrix<S>& basis) const {
  Matrix<S> result = block.values;
  result.noalias() -= basis * means.transpose();
  block.mask.zero_gaps(result);
  return result;
}

#define BAYESDYN_INSTANTIATE(S)                                                             \
  template FactorPrior<S> with_likelihood(const FactorPrior<S>&, const Matrix<S>&, double); \
  template struct RowFactors<S>;
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
