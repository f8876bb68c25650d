#include "dmd/forced/block_cross_validation.hpp"

#include "bayesdyn/linalg/hermitian_batch.hpp"
#include "core/tuning.hpp"
#include "dmd/exponential/map_estimation.hpp"
#include "dmd/forced/borrowed_masks.hpp"
#include "dmd/forced/holdout.hpp"
#include "dmd/forced/joined.hpp"
#include "linalg/products.hpp"
#include "screening/quantile.hpp"
#include "screening/row_sample.hpp"

namespace bayesdyn::forced {
namespace {

// The noise variance is tried as fitted, and after each doubling.
constexpr Index noise_level_count = 4;
// The 95% point needs about four gaps beyond it.
constexpr double target_gap_count = 80;
// Those of `FillRegression::compute_weights` that are tried.
constexpr std::array kappas{0.0, 0.1, 0.3, 1.0, 3.0};
constexpr Index kappa_count = std::ssize(kappas);

// Snapshots × rows.
template <class S>
struct ModelFill {
  Matrix<S> filled;            // The observed values, and the model's mean in the gaps.
  RealMatrix variances;        // Of that mean.
  RealVector noise_variances;  // Of each row, as the bands take it from the row's residual.
};

template <class S>
ModelFill<S> fill_with_model(const StateTimeGrid& state_grid, const ForcedPosterior<S>& model,
                             const Matrix<S>& rows) {
  Matrix<S> values = rows;
  const Mask mask = Mask::take_from(values);
  const Factors<S> factors = compute_factor_moments(model, state_grid);
  const Loadings<S> loadings(model, factors);
  RowLoadings<S> u = loadings(multiply_adjoint(factors.means, values),
                              loadings.get_segment_mask(mask, rows.cols()));
  u.covariances = u.repeat_for_rows(std::move(u.covariances));
  const RealMatrix by_segment =
      multiply_by_adjoint(packed_dual<S>(factors.covariances, factors.size()),
                          RealMatrix(packed_outer(u.means) + u.covariances)) +
      multiply_by_adjoint(packed_dual<S>(factors.squares, factors.size()), u.covariances);
  const Matrix<S> fitted = multiply(factors.means, Matrix<S>(u.means.transpose()));
  values -= fitted;
  mask.zero_gaps(values);
  const RealVector mean_squares = values.colwise().squaredNorm().transpose().cwiseQuotient(
      mask.lengths(rows.rows()).cwiseMax(1));
  ModelFill<S> fill{rows.array().isNaN().select(fitted, rows), RealMatrix(rows.rows(), rows.cols()),
                    model.variance / (mean_squares.mean() + 1e-270) * mean_squares};
  for (Index segment = 0; segment < by_segment.rows(); ++segment) {
    const Index length = model.get_segment_length(segment);
    fill.variances.middleRows(model.segment_starts[segment], length).rowwise() =
        by_segment.row(segment) / static_cast<double>(length);
  }
  return fill;
}

// One way to fill the hidden values of a fold.
struct FillScore {
  double squared_error = 0;
  std::vector<float> needed_factors{};  // For each hidden value, to bring it within its band.
};

// The snapshots on which fills are validated, and the model's structure in their time unit.
struct ValidationWindow {
  Span span;
  StateTimeGrid state_grid;
  Indices snapshot_indices;
  ModelStructure structure;
};

// The `length` consecutive snapshots of one trajectory that have the most missing values.
ValidationWindow select_window(const TimeGrid& grid, const GapMask& is_missing, Index length,
                               ModelStructure structure) {
  const Indices counts = is_missing.rowwise().count();
  Index first = 0;
  for (Index t = 0, excess = 0; t + length < grid.size(); ++t) {
    excess += counts[t + length] - counts[t];
    if (excess <= 0) continue;
    first = t + 1;
    excess = 0;
  }
  const RealVector elapsed = grid.normalize_times(
      grid.span * (grid.times.segment(first, length).array() - grid.times[first]));
  const double duration = elapsed[length - 1];
  LineModel& lines = structure.lines;
  lines.dynamics.rates *= duration;
  std::vector<double> shifts;
  for (const double time : lines.level_shift_times) {
    const double relative = (time - grid.times[first]) / duration;
    if (relative > 0 && relative < 1) shifts.push_back(relative);
  }
  lines.level_shift_times = RealVector::Map(shifts.data(), std::ssize(shifts));
  const Indices indices = make_index_range(length);
  return {{first, length}, {elapsed, indices}, indices, std::move(structure)};
}

// A fit to the sample without some of its values.
template <class S>
class Fold {
 public:
  Fold(const ValidationWindow& window, const Matrix<S>& truth, GapMask is_hidden,
       const FitOptions& options)
      : truth_(truth),
        is_hidden_(std::move(is_hidden)),
        rows_(is_hidden_.select(S{gap}, truth)),
        data_(reduce_rows(rows_)),
        training_data_{data_, window.state_grid, window.snapshot_indices,
                       find_segment_starts(data_), options.stable},
        fit_(fit_model_structure(
            training_data_,
            can_couple_all_rows(data_) ? ImputedData<S>() : impute_with_vmf(data_, options, {}),
            window.structure, options, em_steps)),
        noise_variance_(fit_.model.variance) {}

  [[nodiscard]] bool has_factors() const { return fit_.model.factors() > 0; }

  // For each count of doublings. The factors apply to the model's variance alone.
  std::vector<FillScore> score_noise_levels() {
    std::vector<FillScore> scores;
    // Without a noise mask, the noise variance came from the spectrum and is not overfitted.
    for (Index level = 0; level < (fit_.noise_mask.size() > 0 ? noise_level_count : 1); ++level) {
      if (level > 0) double_noise_variance(training_data_, fit_.model);
      const ModelFill<S> fill = fill_with_model(training_data_.state_grid, fit_.model, rows_);
      scores.push_back(score_fill(fill.filled, fill.variances, noise_variance_));
    }
    scores.resize(noise_level_count, scores.back());
    return scores;
  }

  // For the model's fill, and then for each step and κ. The factors apply to the whole
  // predictive variance.
  [[nodiscard]] std::vector<FillScore> score_regression_steps(
      const Indices& variable_indices) const {
    const ModelFill<S> fill = fill_with_model(training_data_.state_grid, fit_.model, rows_);
    const RealMatrix variances = fill.variances.rowwise() + fill.noise_variances.transpose();
    std::vector<FillScore> scores{score_fill(fill.filled, variances, 0)};
    FillRegression<S> regression({fill.filled, rows_.array().isNaN(), variable_indices});
    double previous_error = infinity;
    for (Index step = 0; step < FillRegression<S>::max_step_count; ++step) {
      regression.run_step();
      const Matrix<S> changes = regression.get_sample_values() - fill.filled;
      for (const double kappa : kappas)
        scores.push_back(score_fill(
            fill.filled + changes.cwiseProduct(regression.compute_weights(variable_indices, kappa)),
            variances, 0));
      // The unweighted regression has passed its best ridge.
      const double error = scores[scores.size() - kappa_count].squared_error;
      if (error > std::exchange(previous_error, error) && step > 1) break;
    }
    while (std::ssize(scores) < 1 + kappa_count * FillRegression<S>::max_step_count)
      scores.push_back({.squared_error = infinity});
    return scores;
  }

 private:
  static constexpr Index em_steps = 12;

  static Reduced<S> reduce_rows(Matrix<S> rows) {
    // A row of zeros keeps the snapshots in which no sampled row was observed.
    if (rows.array().isNaN().rowwise().all().any())
      rows.conservativeResizeLike(Matrix<S>::Zero(rows.rows(), rows.cols() + 1));
    const Timeline timeline = Timeline::regular(rows.rows());
    Series<S> series(Comm(), snapshots_from(Comm(), std::move(rows), timeline), RowScaling::none);
    return reduce(Comm(), series, 1);
  }

  [[nodiscard]] FillScore score_fill(const Matrix<S>& filled, const RealMatrix& variances,
                                     double fixed_variance) const {
    FillScore score;
    for (Index i = 0; i < filled.size(); ++i) {
      if (!is_hidden_(i)) continue;
      const S error = truth_(i) - filled(i);
      score.squared_error += std::norm(error);
      const double needed_variance =
          std::pow(std::real(error) / normal_quantile_975, 2) * (is_complex<S> ? 2 : 1);
      score.needed_factors.push_back(
          static_cast<float>((needed_variance - fixed_variance) / variances(i)));
    }
    return score;
  }

  const Matrix<S>& truth_;
  GapMask is_hidden_;
  Matrix<S> rows_;
  Reduced<S> data_;
  TrainingData<S> training_data_;
  StructureFit<S> fit_;
  double noise_variance_;
};

// Of the folds' candidates, the first that no later one beats by a standard error and by 5%, and
// this quantile of its factors. `local_folds` are every rank's turn of `fold_count`. Collective.
std::pair<Index, double> choose_candidate(const Comm& comm,
                                          const std::vector<std::vector<FillScore>>& local_folds,
                                          Index fold_count, double probability) {
  RealMatrix errors = RealMatrix::Zero(
      comm.max(local_folds.empty()
                   ? 0
                   : std::ssize(std::ranges::max(local_folds, {}, &std::vector<FillScore>::size))),
      fold_count);
  for (Index fold = comm.rank(); const std::vector<FillScore>& scores : local_folds) {
    for (Index j = 0; j < std::ssize(scores); ++j) errors(j, fold) = scores[j].squared_error;
    fold += comm.size();
  }
  comm.sum_in_place(errors);
  Index best = 0;
  for (Index j = 1; j < errors.rows(); ++j) {
    if (errors.row(j).sum() < 0.95 * errors.row(best).sum() &&
        HoldoutScore{errors.row(j)}.is_better_than({errors.row(best)}))
      best = j;
  }
  std::vector<double> factors;
  for (const std::vector<FillScore>& scores : local_folds) {
    if (!scores.empty()) factors.append_range(scores[best].needed_factors);
  }
  const RealMatrix all =
      comm.gather_columns<double>(RealMatrix::Map(factors.data(), 1, std::ssize(factors)));
  return {best, all.size() > 0
                    ? compute_quantile({all.data(), all.data() + all.size()}, probability)
                    : 1};
}

}  // namespace

template <class S>
void double_noise_variance(const TrainingData<S>& training_data, ForcedPosterior<S>& model) {
  constexpr Index em_steps = 2;
  model.variance *= 2;
  run_variational_em(training_data, model, {em_steps, {}}, {});
}

template <class S>
FillCalibration<S> calibrate_fills(const Comm& comm, const Series<S>& series,
                                   const TrainingData<S>& training_data,
                                   const ForcedPosterior<S>& model, const ModelStructure& structure,
                                   const FitOptions& options) {
  if (!training_data.data.has_gaps()) return {};
  const Index max_count =
      std::min(2 * tuning.sampled_entries / std::min(series.times(), 4 * tuning.max_window_size),
               4 * tuning.max_window_size);
  const Snapshots<S>& data = series.get_snapshots();
  const auto [rows, sample] = sample_rows(comm, series, data.range, max_count, max_count);
  Indices variable_indices(sample.cols());
  for (Index d = 0; d < sample.cols(); ++d) variable_indices[d] = data.get_variable_index(rows[d]);
  const GapMask is_missing = sample.array().isNaN();
  const bool is_field = sample.cols() > tuning.max_observed_states;
  const double mean_gap = compute_mean_gap_length(is_missing);
  if (mean_gap < (is_field ? 1 : tuning.min_validated_gap)) return {};

  // In a field, a gap has a snapshot's rows.
  const GapMask first_mask = borrow_gap_mask(is_missing, Random(0, 0));
  const double gap_count =
      static_cast<double>(is_field ? first_mask.rowwise().any().count() : first_mask.count()) /
      mean_gap;
  if (gap_count == 0) return {};
  const Index fold_count =
      std::clamp<Index>(std::lround(target_gap_count / gap_count), 2, is_field ? 3 : 6);
  // A part of a long record has enough gaps. A field's regression depends on the record's length.
  const Index time_count = sample.rows();
  const Index needed_length =
      std::max<Index>(std::lround(static_cast<double>(time_count) * target_gap_count / gap_count),
                      tuning.snapshots_per_regressor * tuning.max_window_size);
  const StateTimeGrid& state_grid = training_data.state_grid;
  const ValidationWindow window =
      needed_length < time_count && !is_field && structure.modulations.empty() &&
              state_grid.snapshots.trajectories.back() == 0
          ? select_window(state_grid.grid, is_missing, needed_length, structure)
          : ValidationWindow{
                {0, time_count}, state_grid, training_data.snapshot_indices, structure};
  const Matrix<S> truth = sample.middleRows(window.span.first, window.span.count);
  std::vector<std::vector<FillScore>> scores;
  all_or_throw(comm, [&] {
    for (Index index = comm.rank(); index < fold_count; index += comm.size()) {
      Fold<S> fold(window, truth, borrow_gap_mask(truth.array().isNaN(), Random(0, index)),
                   options);
      scores.emplace_back();
      if (fold.has_factors())
        scores.back() =
            is_field ? fold.score_regression_steps(variable_indices) : fold.score_noise_levels();
    }
  });
  // A lasting hole's errors are large or small together, and few holes seldom include a bad one.
  const double tail =
      0.05 * (is_field && mean_gap >= tuning.snapshots_per_regressor
                  ? std::sqrt(std::min(
                        gap_count * static_cast<double>(fold_count) / target_gap_count, 1.0))
                  : 1);
  const auto [best, factor] = choose_candidate(comm, scores, fold_count, 1 - tail);
  if (!is_field) return {best, std::max(factor, 1.0)};

  FillRegression<S> regression({fill_with_model(training_data.state_grid, model, sample).filled,
                                is_missing, variable_indices});
  for (Index step = 0; step * kappa_count < best; ++step) regression.run_step();
  const double kappa = kappas.at((best + kappa_count - 1) % kappa_count);
  // A fold has the real gaps too, so its snapshots have fewer visible rows to regress on.
  const double density_ratio = compute_mean_visible_share(first_mask, is_missing || first_mask) /
                               compute_mean_visible_share(is_missing, is_missing);
  return {.refinement = std::make_shared<FillRefinement<S>>(std::move(regression), kappa),
          .fill_variance_factor = factor * density_ratio};
}

#define BAYESDYN_INSTANTIATE(S)                                                                  \
  template void double_noise_variance(const TrainingData<S>&, ForcedPosterior<S>&);              \
  template FillCalibration<S> calibrate_fills(const Comm&, const Series<S>&,                     \
                                              const TrainingData<S>&, const ForcedPosterior<S>&, \
                                              const ModelStructure&, const FitOptions&);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn::forced
