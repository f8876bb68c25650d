#include "dmd/forced/model_structure.hpp"

#include "linalg/products.hpp"
#include "vmf/row_factors.hpp"

namespace bayesdyn::forced {
namespace {

template <class S>
StructureFit<S> fit_from_factors(const TrainingData<S>& training_data, TemporalFactors<S> factors,
                                 const ModelStructure& structure, const FitOptions& options,
                                 Index max_steps, const Progress& progress) {
  const StateTimeGrid& state_grid = training_data.state_grid;
  ForcedPosterior<S> model;
  model.snapshot_indices = training_data.snapshot_indices;
  model.segment_starts = training_data.segment_starts;
  model.steady = structure.lines.dynamics.modes;
  model.steady_rates = structure.lines.dynamics.rates;
  model.level_shift_times = structure.lines.level_shift_times;
  model.modulations = structure.modulations;
  // Smoothed modulations match a record without noise to about this share of its variance. States
  // must not model the rest, nor intervals rely on it.
  constexpr double modulation_error_share = 1e-9;
  if (model.modulated() > 0)
    factors.variance_floor +=
        modulation_error_share * training_data.data.centred_energy / training_data.data.entries();

  IdentifiedStates<S> identified = identify_states(
      std::move(factors), ExogenousFactors<S>(model, state_grid, state_grid.snapshots).means,
      state_grid, options, structure.has_states, training_data.data.holders);
  StateBlock<S>& states = identified.blocks.states;
  model.transition = std::move(states.transition);
  model.process_noise = std::move(states.process_noise);
  model.initial_covariance = std::move(states.initial_covariance);
  model.transition_sd = std::move(states.transition_sd);
  model.observed_count = states.observed.cols();
  model.has_trend = states.is_trend;
  model.variance = identified.variance;
  model.covers_ar1_alternative = identified.is_short;
  model.loading_covariance = identified.loading_variances.template cast<S>().asDiagonal();
  const auto step_count = static_cast<double>(state_grid.snapshots.size());
  const auto regressor_count = static_cast<double>(
      model.get_exogenous_count() + (identified.coupled ? identified.coupled->model.states() : 0));
  model.forecast_noise_inflation =
      step_count / std::max(step_count - regressor_count, step_count / 2);
  if (model.factors() == 0) return {std::move(model), {}, 0, {}};

  check_em_memory(training_data, model.factors(), model.states(), progress);
  initialize_variational_em(training_data, model, states.observed);
  // States that span all rows of a complete record were fitted to exactly what EM would see.
  const bool is_final =
      identified.spans_all_rows && !training_data.data.has_gaps() && model.modulated() == 0;
  RealMatrix noise_mask = identified.spans_all_rows ? RealMatrix() : identified.blocks.noise_mask;
  const EmResult em =
      run_variational_em(training_data, model, {is_final ? 0 : max_steps, noise_mask}, progress);
  return {std::move(model), std::move(identified.coupled), identified.lattice.step, em,
          std::move(noise_mask)};
}

}  // namespace

template <class S>
StructureFit<S> fit_model_structure(const TrainingData<S>& training_data,
                                    const ImputedData<S>& imputed, const ModelStructure& structure,
                                    const FitOptions& options, Index max_steps,
                                    const Progress& progress) {
  const Reduced<S>& data = training_data.data;
  TemporalFactors<S> factors = extract_temporal_factors(data, imputed, true);
  if (data.has_gaps() && !factors.spans_all_rows && structure.has_states) {
    // Gaps hide weak components, so a first short fit fills them.
    constexpr Index imputation_steps = 4;
    const ForcedPosterior<S> first =
        fit_from_factors(training_data, factors, structure, options, imputation_steps, progress)
            .model;
    if (first.factors() > 0) {
      const Matrix<S> basis =
          multiply(compute_factor_moments(first, training_data.state_grid).means,
                   compute_regularized_cholesky(first.loading_covariance));
      factors = extract_temporal_factors(
          data, impute_data(data, basis, with_likelihood<S>({}, basis, first.variance)), true);
    }
  }
  return fit_from_factors(training_data, std::move(factors), structure, options, max_steps,
                          progress);
}

#define BAYESDYN_INSTANTIATE(S)                                                                 \
  template StructureFit<S> fit_model_structure(const TrainingData<S>&, const ImputedData<S>&,   \
                                               const ModelStructure&, const FitOptions&, Index, \
                                               const Progress&);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn::forced
