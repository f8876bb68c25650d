#pragma once

#include "bayesdyn/dmd/predict.hpp"
#include "bayesdyn/io/dmd_results.hpp"
#include "command.hpp"

namespace bayesdyn {

/// The input that --keep-observed names, read with the options that `header` records. Throws
/// InputError unless it has the rows and the times of the fit. Collective.
template <class S>
Snapshots<S> read_fitted_input(const Invocation& call, const ResultHeader& header, Index row_count,
                               const Timeline& timeline);

/// Replaces the prediction and its bounds by each observed value that is no outlier. `band` starts
/// at this rank's row `first`, and each trajectory of `at` starts with the input's times.
template <class S>
void keep_observed_values(const Snapshots<S>& input, const FitFile& file, const Timeline& at,
                          Index first, Band<S>& band);

}  // namespace bayesdyn
