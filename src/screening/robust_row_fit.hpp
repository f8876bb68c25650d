#pragma once

#include "screening/row_assessor.hpp"

namespace bayesdyn {

/// The squared error at which Student's t with this `dof` has a tail below exp(−log_odds).
template <class S>
double compute_rejection_threshold(double log_odds, double dof) {
  return dof * std::expm1(log_odds / (gaussian_factor<S> * dof));
}

/// Sets `mean_change` and `is_mostly_noise`, for innovations whose typical size is `robust_sd`.
/// `row` may have gaps.
template <class S>
void describe_changes(const Eigen::Ref<const Vector<S>>& row, double robust_sd,
                      RowAssessment<S>& assessment);

/// The assessment of any row, by iteration between the regression, the autoregression and the
/// choice of outliers. The second value is the row with predictions in its gaps and outliers.
template <class S>
std::pair<RowAssessment<S>, Vector<S>> fit_row_robustly(const RowAssessor<S>& assessor,
                                                        const Vector<S>& row);

}  // namespace bayesdyn
