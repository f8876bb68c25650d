#include "dmd/forced/loadings.hpp"

#include "bayesdyn/linalg/dense.hpp"
#include "bayesdyn/linalg/hermitian_batch.hpp"
#include "bayesdyn/parallel/sum_together.hpp"

namespace bayesdyn::forced {

// A correlation matrix of order K has no eigenvalue above K.
template <class S>
Loadings<S>::Loadings(const ForcedPosterior<S>& model, const Factors<S>& factors)
    : segment_starts_(model.segment_starts),
      times_(model.snapshot_indices.size()),
      variance_(model.variance),
      scales_((factors.size() * model.loading_covariance.diagonal().real()).cwiseSqrt()) {
  const Index size = factors.size();
  const RealMatrix products = scales_ * scales_.transpose();
  packed_scales_ = pack(products).replicate(1, is_complex<S> ? 2 : 1);
  const Matrix<S> scaled = model.loading_covariance.array() / products.array();
  prior_ = pack<S>(invert_covariance(scaled) - Matrix<S>::Identity(size, size));
  terms_ =
      (factors.squares + factors.covariances) * (packed_scales_.row(0) / variance_).asDiagonal();
}

template <class S>
Mask Loadings<S>::get_segment_mask(const Mask& mask, Index rows) const {
  if (mask.is_complete() || segment_starts_.size() == times_) return mask;
  RealMatrix ones(segment_starts_.size(), rows);
  for (Index d = 0; d < rows; ++d) {
    for (Index e = 0; e < segment_starts_.size(); ++e)
      ones(e, d) = mask.at(segment_starts_[e], d) ? 1 : 0;
  }
  return Mask(std::move(ones));
}

template <class S>
RowLoadings<S> Loadings<S>::operator()(const Matrix<S>& coefficients,
                                       const Mask& segment_mask) const {
  const Index size = scales_.size();
  RealMatrix packed = (segment_mask.is_complete() ? Mask(1) : segment_mask).sum_over_times(terms_);
  packed.rowwise() += prior_.row(0);
  const PrecisionBatch<S> precision(std::move(packed), size);
  const RealMatrix covariances = precision.covariances() * packed_scales_.row(0).asDiagonal();
  if (segment_mask.is_complete()) {
    const Matrix<S> gain = unpack<S>(covariances.transpose(), size) / variance_;
    return {Matrix<S>(gain * coefficients).transpose(), covariances};
  }
  const Matrix<S> shifts = coefficients.transpose() * (scales_ / variance_).asDiagonal();
  return {precision.solve(shifts) * scales_.asDiagonal(), covariances};
}

template <class S>
LoadingSums<S> sum_loadings(const Reduced<S>& data, const ForcedPosterior<S>& model,
                            const Factors<S>& factors) {
  const RealMatrix zero = RealMatrix::Zero(factors.squares.rows(), factors.squares.cols());
  LoadingSums<S> sums{Matrix<S>::Zero(data.times(), factors.size()), zero, zero,
                      RealVector::Zero(zero.cols())};
  const Loadings<S> loadings(model, factors);
  Matrix<S> residual;
  data.for_each_block([&](const ObservedBlock<S>& block) {
    const Mask segment_mask = loadings.get_segment_mask(block.mask, block.values.cols());
    RowLoadings<S> rows = loadings(factors.means.adjoint() * block.values, segment_mask);
    residual = block.values;
    residual.noalias() -= factors.means * rows.means.transpose();
    block.mask.zero_gaps(residual);
    const RealMatrix squares = packed_outer(rows.means);
    rows.covariances = rows.repeat_for_rows(std::move(rows.covariances));
    rows.covariances.array().colwise() *= block.counts.array();
    sums.cross.noalias() += residual * rows.means.conjugate();
    segment_mask.add_over_series(squares, sums.squares);
    segment_mask.add_over_series(rows.covariances, sums.covariances);
    sums.second += (squares + rows.covariances).colwise().sum().transpose();
    sums.residual += residual.squaredNorm();
  });
  sum_together(data.holders, sums.cross, sums.squares, sums.covariances, sums.second,
               sums.residual);
  return sums;
}

template <class S>
Indices find_segment_starts(const Reduced<S>& data) {
  RealVector changes = RealVector::Unit(data.times(), 0);
  data.for_each_block([&](const ObservedBlock<S>& block) {
    for (Index t = 1; t < data.times() && !block.mask.is_complete(); ++t) {
      for (Index d = 0; d < block.values.cols() && changes[t] == 0; ++d) {
        changes[t] = block.mask.at(t, d) != block.mask.at(t - 1, d) ? 1 : 0;
      }
    }
  });
  data.holders.max_in_place(changes);
  Indices starts(static_cast<Index>(changes.sum()));
  for (Index t = 0, e = 0; t < data.times(); ++t) {
    if (changes[t] > 0) starts[e++] = t;
  }
  return starts;
}

#define BAYESDYN_INSTANTIATE(S)                                                      \
  template class Loadings<S>;                                                        \
  template LoadingSums<S> sum_loadings(const Reduced<S>&, const ForcedPosterior<S>&, \
                                       const Factors<S>&);                           \
  template Indices find_segment_starts(const Reduced<S>&);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn::forced
