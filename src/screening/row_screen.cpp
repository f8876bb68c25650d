#include "screening/row_screen.hpp"

#include <map>
#include <ranges>

#include "bayesdyn/core/random.hpp"
#include "bayesdyn/linalg/column_sum.hpp"
#include "bayesdyn/linalg/dense.hpp"
#include "core/order.hpp"
#include "core/tuning.hpp"
#include "linalg/products.hpp"
#include "screening/quantile.hpp"
#include "vmf/analytic.hpp"

namespace bayesdyn {
namespace {

constexpr Index sample_run_count = 2 * tuning.block_count;
// Noise below this share of a row's mean change is the rounding error of single precision.
constexpr double rounding_share = 1e-5;

// A constant row has no level.
template <class S>
LevelEstimate get_level_estimate(const RowAssessment<S>& row) {
  return {row.mean_change > 0 ? std::max(row.noise_sd, rounding_share * row.mean_change) : 0,
          2 * gaussian_factor<S> * row.dof, row.mean_change, row.is_mostly_noise};
}

std::vector<Span> find_even_segments(const Timeline& timeline) {
  const double max_step = 1.5 * timeline.step();
  std::vector<Span> segments;
  for (Index t = 0; t < timeline.size(); ++t) {
    if (std::ranges::binary_search(timeline.starts, t) ||
        timeline.times[t] - timeline.times[t - 1] > max_step)
      segments.push_back({t, 0});
    ++segments.back().count;
  }
  return segments;
}

// Orthonormal columns that span a constant and then `columns`, as far as the snapshots afford.
template <class S>
Matrix<S> make_basis(const Matrix<S>& columns) {
  const Index count = std::min(columns.cols(), (columns.rows() - 1) / 2);
  Matrix<S> joined = Matrix<S>::Ones(columns.rows(), count + 1);
  joined.rightCols(count) = columns.leftCols(count);
  return thin_qr(std::move(joined)).q;
}

// The principal components that exceed the noise. The second value is whether the limit was hit.
template <class S>
std::pair<Matrix<S>, bool> find_principal_components(const Matrix<S>& rows) {
  ColumnSum<S> sum(rows.rows(), Route::gram);
  sum.add(rows);
  const Spectrum<S> spectrum = std::move(sum).spectrum(Comm());
  const Index limit = std::min({tuning.max_observed_states, rows.rows() / 3, rows.cols() / 2});
  if (!(spectrum.energies.sum() > 0)) return {Matrix<S>(rows.rows(), 0), false};
  const Index count = analytic_vmf(spectrum.energies, rows.cols(), rows.rows() - 1, limit,
                                   1e-14 * spectrum.energies[0] / static_cast<double>(rows.size()))
                          .strengths.size();
  return {spectrum.factor.leftCols(count), count == limit};
}

// Chernoff's bound on −log P(at least `count` of `trials` events of this probability).
double compute_binomial_surprise(double count, double trials, double probability) {
  const double mean = trials * probability;
  return count > mean ? count * std::log(count / mean) - count + mean : 0;
}

}  // namespace

template <class S>
RowScreen<S>::RowScreen(const Comm& comm, const Snapshots<S>& data, ScreenOptions options)
    : options_(options), row_count_(data.range.total), variable_starts_(data.variable_starts) {
  const Index times = data.timeline.size();
  const Index max_count = std::max(tuning.sampled_entries / times, 3 * tuning.max_observed_states);
  sample_ = std::make_shared<RowSample<S>>(
      sample_rows(comm, *data.source, data.range, max_count, sample_run_count));
  if (row_count_ > max_count) fold_run_length_ = max_count / sample_run_count;
  is_field_ = sample_->values.cols() > tuning.max_observed_states;

  RowAssessor<S> assessor{make_basis(Matrix<S>(times, 0)), find_even_segments(data.timeline)};
  assessor.max_order = std::min({is_field_ ? tuning.max_pooled_order : tuning.max_lag_order / 2,
                                 times / tuning.snapshots_per_regressor,
                                 times / (2 * std::ssize(assessor.segments))});
  assessor.lookahead = is_field_ ? 2 : tuning.max_lag_order;
  if (options.finds_outliers)
    assessor.log_odds = std::log(static_cast<double>(std::max<Index>(row_count_, 1) * times) /
                                 tuning.false_alarm_level);
  assessors_ = {std::move(assessor)};
  assess_sample();
  if (is_field_) {
    const auto has_outliers = [&] {
      return std::ranges::any_of(sample_assessments_,
                                 [](const auto& row) { return !row.outliers.empty(); });
    };
    const bool has_imputed_values = sample_->values.hasNaN() || has_outliers();
    // The first factors come from rows that were cleaned and filled one by one.
    for (int round = 0; round < (has_imputed_values ? 2 : 1); ++round) {
      estimate_factors();
      assess_sample();
    }
    if (has_outliers()) {
      estimate_snapshot_variances();
      assess_sample();
    }
  }
  estimate_priors();
}

// Too few factors smear a front, which leaves spikes in the residual but not in the row itself. So
// a value that is nearer to a neighbour than to its prediction must be an outlier without them too.
template <class S>
void RowScreen<S>::confirm_outliers(const MatrixView<S>& rows,
                                    std::vector<RowAssessment<S>>& assessments) const {
  if (assessors_[0].basis.cols() == 1) return;
  RowAssessor<S> without_factors = assessors_[0];
  without_factors.basis = assessors_[0].basis.leftCols(1);
  without_factors.lookahead = tuning.max_lag_order;
  for (Index d = 0; d < rows.cols(); ++d) {
    const auto is_doubtful = [&](const Outlier<S>& outlier) {
      const Index t = outlier.snapshot;
      const double max_distance = 0.75 * std::abs(rows(t, d) - outlier.prediction);
      return has_misfit_ || (t > 0 && std::abs(rows(t, d) - rows(t - 1, d)) < max_distance) ||
             (t + 1 < rows.rows() && std::abs(rows(t, d) - rows(t + 1, d)) < max_distance);
    };
    if (std::ranges::none_of(assessments[d].outliers, is_doubtful)) continue;
    const std::vector<Outlier<S>> confirmed = without_factors.assess_rows(rows.col(d))[0].outliers;
    std::erase_if(assessments[d].outliers, [&](const Outlier<S>& outlier) {
      return is_doubtful(outlier) &&
             !std::ranges::binary_search(confirmed, outlier.snapshot, {}, &Outlier<S>::snapshot);
    });
  }
}

template <class S>
std::vector<RowAssessment<S>> RowScreen<S>::assess_rows(std::span<const Index> indices,
                                                        const MatrixView<S>& rows) const {
  if (assessors_.size() == 1) return assessors_[0].assess_rows(rows);
  std::array<std::vector<Index>, 2> folds;
  for (Index d = 0; d < std::ssize(indices); ++d)
    folds.at(is_in_first_fold(indices[d]) ? 1 : 0).push_back(d);
  std::vector<RowAssessment<S>> assessments(rows.cols());
  for (const auto& [assessor, fold] : std::views::zip(assessors_, folds)) {
    std::vector<RowAssessment<S>> part =
        assessor.assess_rows(Matrix<S>(rows(Eigen::indexing::all, fold)));
    for (const auto& [d, assessment] : std::views::zip(fold, part))
      assessments[d] = std::move(assessment);
  }
  return assessments;
}

template <class S>
void RowScreen<S>::assess_sample() {
  const std::vector<Index> indices = consecutive(sample_->values.cols());
  sample_assessments_ = assess_rows(indices, sample_->values);
  const std::vector<bool> known_events = assessors_[0].is_shared_event;
  find_shared_events();
  if (assessors_[0].is_shared_event != known_events)
    sample_assessments_ = assess_rows(indices, sample_->values);
  confirm_outliers(sample_->values, sample_assessments_);
}

template <class S>
void RowScreen<S>::find_shared_events() {
  const Matrix<S>& values = sample_->values;
  std::map<std::pair<double, double>, Index> value_counts;
  for (Index d = 0; d < values.cols(); ++d) {
    for (const Outlier<S>& outlier : sample_assessments_[d].outliers)
      ++value_counts[{std::real(values(outlier.snapshot, d)),
                      std::imag(values(outlier.snapshot, d))}];
  }
  // Two rows of a symmetric field can be equal by themselves.
  const auto is_marker = [&](S value) {
    const auto entry = value_counts.find({std::real(value), std::imag(value)});
    return entry != value_counts.end() && entry->second >= std::min<Index>(values.cols(), 3);
  };
  RealVector counts = RealVector::Zero(values.rows());
  for (Index d = 0; d < values.cols(); ++d) {
    for (const Index t : sample_assessments_[d].extremes)
      counts[t] += is_marker(values(t, d)) ? 0 : 1;
  }
  const RealVector observed = values.array().isFinite().rowwise().count().template cast<double>();
  const double rate = counts.sum() / observed.sum();
  std::vector<bool> is_event = assessors_[0].is_shared_event;
  for (Index t = 0; t < values.rows(); ++t) {
    // The rate of spurious values itself varies between snapshots by a small factor.
    const double min_share = std::max(4 * rate, 1.0 / tuning.block_count);
    if (counts[t] < min_share * observed[t] ||
        compute_binomial_surprise(counts[t], observed[t], rate) <
            std::log(static_cast<double>(values.rows()) / tuning.false_alarm_level))
      continue;
    is_event.resize(values.rows());
    is_event[t] = true;
  }
  std::vector<S> markers;
  for (Index d = 0; d < values.cols() && !is_event.empty(); ++d) {
    for (const Outlier<S>& outlier : sample_assessments_[d].outliers) {
      const S value = values(outlier.snapshot, d);
      if (is_marker(value) && !std::ranges::contains(markers, value)) markers.push_back(value);
    }
  }
  for (RowAssessor<S>& assessor : assessors_) {
    assessor.is_shared_event = is_event;
    assessor.markers = markers;
  }
}

template <class S>
void RowScreen<S>::estimate_factors() {
  const Matrix<S>& values = sample_->values;
  std::array<std::vector<Index>, 2> folds;
  Matrix<S> standardized = Matrix<S>::Zero(values.rows(), values.cols());
  for (Index d = 0; d < values.cols(); ++d) {
    const RowAssessment<S>& assessment = sample_assessments_[d];
    const double sd = std::max(assessment.noise_sd,
                               std::sqrt(tuning.min_discrepancy_share) * assessment.mean_change);
    if (!(assessment.noise_sd > 0 && assessment.mean_change > 0)) continue;
    Vector<S> row = values.col(d);
    if (row.hasNaN() || !assessment.outliers.empty())
      row = (is_in_first_fold(d) ? assessors_.back() : assessors_[0]).impute_row(row);
    standardized.col(d) = (row.array() - row.mean()) / sd;
    folds.at(is_in_first_fold(d) ? 0 : 1).push_back(d);
  }
  assessors_.resize(2, assessors_[0]);
  has_misfit_ = false;
  for (const auto& [assessor, fold] : std::views::zip(assessors_, folds)) {
    const auto [components, is_at_limit] =
        find_principal_components<S>(standardized(Eigen::indexing::all, fold));
    assessor.basis = make_basis(components);
    has_misfit_ = has_misfit_ || is_at_limit;
  }
}

template <class S>
void RowScreen<S>::estimate_snapshot_variances() {
  const Matrix<S>& values = sample_->values;
  std::vector<std::vector<double>> squares(values.rows());
  for (Index d = 0; d < values.cols(); ++d) {
    const RowAssessment<S>& assessment = sample_assessments_[d];
    if (!(assessment.noise_sd > 0) || values.col(d).hasNaN()) continue;
    const Matrix<S>& basis = (is_in_first_fold(d) ? assessors_.back() : assessors_[0]).basis;
    Vector<S> row = values.col(d);
    for (const auto& [t, prediction] : assessment.outliers) row[t] = prediction;
    const Vector<S> residual =
        (row - multiply(basis, multiply_adjoint(basis, row))) / assessment.noise_sd;
    for (Index t = 0; t < residual.size(); ++t) squares[t].push_back(std::norm(residual[t]));
  }
  if (std::ssize(squares[0]) <= tuning.max_observed_states) return;
  std::vector<double> quartiles;
  quartiles.reserve(squares.size());
  for (std::vector<double>& snapshot : squares)
    quartiles.push_back(compute_quantile(std::move(snapshot), 0.75));
  const double median = compute_quantile(quartiles, 0.5) + 1e-270;
  for (RowAssessor<S>& assessor : assessors_)
    assessor.snapshot_variances = RealVector::Map(quartiles.data(), values.rows()) / median;
}

template <class S>
void RowScreen<S>::estimate_priors() {
  std::vector<double> noise_shares;
  std::vector<std::vector<LevelEstimate>> levels(variable_starts_.size());
  for (const auto& [row, assessment] : std::views::zip(sample_->rows, sample_assessments_)) {
    if (!(assessment.mean_change > 0)) continue;
    noise_shares.push_back(assessment.noise_sd / assessment.mean_change);
    levels[get_variable_index(row)].push_back(get_level_estimate(assessment));
  }
  has_misfit_ = has_misfit_ || compute_quantile(noise_shares, 0.5) < rounding_share;
  Index outlier_count = 0;
  for (const RowAssessment<S>& assessment : sample_assessments_)
    outlier_count += std::ssize(assessment.outliers);
  imputes_outliers_ = sample_->values.cols() > tuning.max_coupled_factors &&
                      outlier_count * tuning.block_count <= sample_->values.size();
  priors_.clear();
  reference_level_ = 0;
  for (std::vector<LevelEstimate>& variable : levels) {
    priors_.emplace_back(std::move(variable),
                         std::log(static_cast<double>(row_count_) / tuning.false_alarm_level),
                         has_misfit_ && is_field_);
    if (reference_level_ == 0) reference_level_ = priors_.back().get_median();
  }
}

template <class S>
double RowScreen<S>::compute_level(Index row, const RowAssessment<S>& assessment) const {
  return priors_[get_variable_index(row)].shrink_level(get_level_estimate(assessment));
}

template <class S>
RowTreatment<S> RowScreen<S>::choose_treatment(Index row, RowAssessment<S> assessment,
                                               bool is_complete) const {
  const double level = compute_level(row, assessment);
  RowTreatment<S> treatment{
      options_.weighs_rows && level > 0 && reference_level_ > 0 ? reference_level_ / level : 1,
      std::move(assessment.outliers)};
  // Imputation keeps a complete row in the Gram matrix, and out of memory. Many imputed values get
  // noise, or the row would seem more accurate than it is.
  const Index count = std::ssize(treatment.outliers);
  if (count == 0) return treatment;
  const Matrix<S> noise =
      count * tuning.block_count > sample_->values.rows()
          ? Matrix<S>(assessment.noise_sd * Random(0, row).normal_matrix<S>(count, 1))
          : Matrix<S>::Zero(count, 1);
  std::vector<Outlier<S>>& outliers = treatment.outliers;
  for (Index i = 0; i < count; ++i) {
    // Without factors, only a value that has valid neighbours is predicted well.
    const auto is_adjacent = [&](Index j) {
      return j >= 0 && j < count && std::abs(outliers[j].snapshot - outliers[i].snapshot) == 1;
    };
    const bool is_predicted = is_field_ || !(is_adjacent(i - 1) || is_adjacent(i + 1));
    outliers[i].prediction = imputes_outliers_ && is_complete && is_predicted
                                 ? outliers[i].prediction + noise(i)
                                 : S{gap};
  }
  return treatment;
}

template <class S>
std::vector<RowTreatment<S>> RowScreen<S>::screen_rows(Index first_row,
                                                       const MatrixView<S>& rows) const {
  const std::vector<Index>& sampled = sample_->rows;
  const auto begin = std::ranges::lower_bound(sampled, first_row);
  const auto end = std::ranges::lower_bound(sampled, first_row + rows.cols());
  const Index variable = get_variable_index(first_row);
  const double expected_sd = variable == get_variable_index(first_row + rows.cols() - 1)
                                 ? priors_[variable].get_common_level()
                                 : 0;
  std::vector<RowAssessment<S>> assessments = end - begin == rows.cols()
                                                  ? std::vector<RowAssessment<S>>(rows.cols())
                                                  : assessors_[0].assess_rows(rows, expected_sd);
  confirm_outliers(rows, assessments);
  for (auto row = begin; row != end; ++row)
    assessments[*row - first_row] = sample_assessments_[row - sampled.begin()];
  std::vector<RowTreatment<S>> treatments(rows.cols());
  for (Index d = 0; d < rows.cols(); ++d) {
    const bool is_complete = assessments[d].outliers.empty() || !rows.col(d).hasNaN();
    treatments[d] = choose_treatment(first_row + d, std::move(assessments[d]), is_complete);
  }
  return treatments;
}

template <class S>
std::optional<RowScreen<S>> RowScreen<S>::revise_with_basis(const Matrix<S>& basis) const {
  // A change below these would widen the intervals by 3%.
  constexpr double material_log_variance = 0.015;
  constexpr double material_energy_share = 0.06;
  if (has_misfit_ || 2 * basis.cols() >= basis.rows()) return {};
  RowScreen revised = *this;
  revised.assessors_.resize(1);
  revised.assessors_[0].basis = make_basis(basis);
  revised.assessors_[0].lookahead = 2;
  revised.assess_sample();
  revised.estimate_priors();
  if (revised.has_misfit_) return {};

  std::vector<double> log_ratios;
  double outlier_energy = 0;
  for (Index d = 0; d < sample_->values.cols(); ++d) {
    const RowAssessment<S>& assessment = revised.sample_assessments_[d];
    const double level = revised.compute_level(sample_->rows[d], assessment);
    const double previous_level = compute_level(sample_->rows[d], sample_assessments_[d]);
    if (!(level > 0 && previous_level > 0)) continue;
    log_ratios.push_back(options_.weighs_rows ? std::log(level / previous_level) : 0);
    for (const Outlier<S>& outlier : assessment.outliers) {
      if (!std::ranges::binary_search(sample_assessments_[d].outliers, outlier.snapshot, {},
                                      &Outlier<S>::snapshot))
        outlier_energy +=
            std::norm((sample_->values(outlier.snapshot, d) - outlier.prediction) / level);
    }
  }
  if (log_ratios.empty()) return {};
  const auto ratios = Eigen::ArrayXd::Map(log_ratios.data(), std::ssize(log_ratios));
  const bool is_material =
      (ratios - ratios.mean()).square().mean() > material_log_variance ||
      outlier_energy > material_energy_share * static_cast<double>(sample_->values.size());
  return is_material ? std::optional(std::move(revised)) : std::nullopt;
}

template class RowScreen<double>;
template class RowScreen<Complex>;

}  // namespace bayesdyn
