#pragma once

#include "dmd/forced/fill_regression.hpp"
#include "dmd/forced/model_structure.hpp"

namespace bayesdyn::forced {

template <class S>
struct FillCalibration {
  /// How often the noise variance must be doubled to give the best fills. States that follow the
  /// slow noise of single rows leave too little of it, and their loadings are then overfitted.
  Index noise_doubling_count = 0;
  /// For few rows: the factor on the model's variance of a filled value that puts 95% of the hidden
  /// values within their bands. It is at least 1.
  double variance_inflation = 1;
  /// For more rows than there can be states: the regression that improves the model's fills, and
  /// the factor on their predictive variance that does the same.
  std::shared_ptr<const FillRefinement<S>> refinement{};
  double fill_variance_factor = 1;
};

/// A model with many states fills gaps worse than its posterior says. So gaps of the real ones'
/// shape are cut into a sample of the rows, and `structure` is fitted afresh to the rest. Short
/// gaps in few rows need no calibration. `series` has the training data's rows and snapshots, to
/// which `model` was fitted. Collective: the folds are distributed over the ranks.
template <class S>
FillCalibration<S> calibrate_fills(const Comm& comm, const Series<S>& series,
                                   const TrainingData<S>& training_data,
                                   const ForcedPosterior<S>& model, const ModelStructure& structure,
                                   const FitOptions& options);

/// Doubles the noise variance, and refits the loadings under it. Collective over the data's
/// holders.
template <class S>
void double_noise_variance(const TrainingData<S>& training_data, ForcedPosterior<S>& model);

}  // namespace bayesdyn::forced
