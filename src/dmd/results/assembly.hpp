#pragma once

#include "dmd/results/model_fit.hpp"
#include "screening/screened_rows.hpp"

namespace bayesdyn {

/// Completes the summary of a model's fit to `data`, with its notes.
template <class S>
Fit<S> assemble_result(ModelFit<S> fit, const Snapshots<S>& data, const Reduced<S>& reduced,
                       const FitOptions& options);

/// Records the outliers of the rows that were fitted, and counts them as observed. Collective.
template <class S>
void add_outliers(const Comm& comm, const Snapshots<S>& data, const ScreenedRows<S>& rows,
                  Fit<S>& fit);

/// Records the transform, with the censoring limit of each of this rank's rows.
template <class S>
void add_transform(Transform transform, const RealVector& censoring_limits, Fit<S>& fit);

}  // namespace bayesdyn
