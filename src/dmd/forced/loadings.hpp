#pragma once

#include "bayesdyn/data/reduced.hpp"
#include "dmd/forced/factors.hpp"

/// The variational posterior of each row's loadings u, given that of the factors.
namespace bayesdyn::forced {

/// One row for each row of the data.
template <class S>
struct RowLoadings {
  Matrix<S> means;
  RealMatrix covariances;  ///< Packed. Complete rows share a single one.

  /// Values that follow from `covariances`, with one row for each row of the data.
  [[nodiscard]] RealMatrix repeat_for_rows(RealMatrix values) const {
    if (values.rows() == means.rows()) return values;
    RealMatrix repeated(means.rows(), values.cols());
    for (Index j = 0; j < values.cols(); ++j) repeated.col(j).setConstant(values(0, j));
    return repeated;
  }
};

template <class S>
class Loadings {
 public:
  Loadings(const ForcedPosterior<S>& model, const Factors<S>& factors);

  /// A mask over the snapshots as one over the segments.
  [[nodiscard]] Mask get_segment_mask(const Mask& mask, Index rows) const;
  /// From Σ_t conj(z̄_t) y_t, with one column for each row of the data.
  [[nodiscard]] RowLoadings<S> operator()(const Matrix<S>& coefficients,
                                          const Mask& segment_mask) const;

 private:
  Indices segment_starts_;
  Index times_;
  double variance_;
  // In the coordinates u / scales_, the prior's precision is I + prior_, with prior_ ⪰ 0.
  RealVector scales_;
  RealMatrix packed_scales_;
  RealMatrix prior_;
  RealMatrix terms_;
};

/// Sums over the rows; "by segment" is over those that were observed in it.
template <class S>
struct LoadingSums {
  Matrix<S> cross;         ///< Σ conj(ū) · residual, snapshots × factors.
  RealMatrix squares;      ///< Σ ū ūᴴ, by segment.
  RealMatrix covariances;  ///< Σ Cov u, by segment.
  RealVector second;       ///< Σ E u uᴴ.
  double residual = 0;     ///< Σ |residual|².
};

/// Collective over the data's holders: one reduction of O(T K + segments · K²) entries.
template <class S>
LoadingSums<S> sum_loadings(const Reduced<S>& data, const ForcedPosterior<S>& model,
                            const Factors<S>& factors);

/// Where the segments of these data start. Collective over the data's holders.
template <class S>
Indices find_segment_starts(const Reduced<S>& data);

}  // namespace bayesdyn::forced
