#include "screening/row_assessor.hpp"

#include <map>
#include <ranges>

#include "bayesdyn/data/observed_block.hpp"
#include "bayesdyn/linalg/hermitian_batch.hpp"
#include "core/tuning.hpp"
#include "linalg/products.hpp"
#include "screening/robust_row_fit.hpp"

// Most rows of a large field are clean, or have a clear spike or two. These shortcuts spare them
// the robust fit.
namespace bayesdyn {
namespace {

// A run of 8 equal values has two at multiples of 4.
template <class S>
bool may_have_run(const Eigen::Ref<const Vector<S>>& row) {
  bool has_pair = false;
  for (Index t = 4; t < row.size(); t += 4) has_pair |= row[t] == row[t - 4];
  return has_pair;
}

// Whether the energy of the residual alone shows that a row has this noise level and no outlier.
// That needs a record so short that an outlier would raise it by two standard deviations.
template <class S>
bool has_expected_energy(const RowAssessor<S>& assessor, double energy, double fitted_energy,
                         double expected_sd) {
  const auto dof = static_cast<double>(assessor.basis.rows() - assessor.basis.cols());
  const double margin = 2 * std::sqrt(dof / gaussian_factor<S>);
  const double excess = (energy - fitted_energy) / (expected_sd * expected_sd) - dof;
  return margin < assessor.log_odds / gaussian_factor<S> && excess < margin &&
         excess > -std::min(2 * margin, dof / 2) && energy < 1e10 * (energy - fitted_energy);
}

// Whether BIC prefers order 0 to the orders 1 and 2.
template <class S>
bool is_white(const Vector<S>& residual) {
  const Index count = residual.size();
  const double limit =
      std::log(count) / static_cast<double>(count) * std::pow(residual.squaredNorm(), 2);
  return std::ranges::all_of(std::array{1, 2}, [&](Index lag) {
    return std::norm(residual.head(count - lag).dot(residual.tail(count - lag))) <= limit;
  });
}

// Against the mean absolute value, which outliers inflate little.
template <class S>
bool has_suspect(const Vector<S>& innovations, double log_odds) {
  return innovations.cwiseAbs2().maxCoeff() >
         log_odds / gaussian_factor<S> * std::pow(innovations.cwiseAbs().mean(), 2);
}

// Deletes the largest values from the regression while the residual is white and has a suspect.
// Returns the error of each, or nothing if one cannot be judged so.
template <class S>
std::optional<std::map<Index, S>> remove_spikes(const RowAssessor<S>& assessor,
                                                Vector<S>& residual) {
  std::map<Index, S> errors;
  for (Index round = 0; has_suspect(residual, assessor.log_odds); ++round) {
    Index t = 0;
    residual.cwiseAbs2().maxCoeff(&t);
    const double leverage = assessor.basis.row(t).squaredNorm();
    const bool is_shared = !assessor.is_shared_event.empty() && assessor.is_shared_event[t];
    if (round == tuning.max_search_rounds || leverage > 0.5 || is_shared || !is_white(residual))
      return {};
    const S error = residual[t] / (1 - leverage);
    for (Index j = 0; j < assessor.basis.cols(); ++j)
      residual += error * Eigen::numext::conj(assessor.basis(t, j)) * assessor.basis.col(j);
    residual[t] -= error;
    errors[t] += error;
  }
  return errors;
}

// The assessment of a complete row of a field from its residual, unless it needs the robust fit.
template <class S>
std::optional<RowAssessment<S>> assess_regular_row(const RowAssessor<S>& assessor,
                                                   const Eigen::Ref<const Vector<S>>& row,
                                                   Vector<S>& residual) {
  if (!(residual.squaredNorm() < 1e140)) return {};
  std::map<Index, S> spikes;
  if (is_white(residual)) {
    auto removed = remove_spikes(assessor, residual);
    if (!removed || (!removed->empty() && !is_white(residual))) return {};
    spikes = std::move(*removed);
  } else {
    const Index order = assessor.max_order;
    const double start_peak = order > 0 ? residual.head(order).cwiseAbs2().maxCoeff() : 0;
    // The first values have no innovations.
    if (start_peak > assessor.log_odds * residual.cwiseAbs2().mean()) return {};
    fit_burg(residual, order, assessor.lookahead);
    if (has_suspect(residual, assessor.log_odds)) return {};
  }
  RowAssessment<S> assessment{
      .dof = static_cast<double>(residual.size() - assessor.basis.cols() - std::ssize(spikes))};
  if (assessment.dof < 1) return {};
  const double variance = residual.squaredNorm() / assessment.dof;
  assessment.noise_sd = std::sqrt(variance);
  Vector<S> cleaned = row;
  for (const auto& [t, error] : spikes) assessment.outliers.push_back({t, cleaned[t] -= error});
  describe_changes<S>(cleaned, assessment.noise_sd, assessment);
  // A spike near the threshold is left to the robust fit.
  const double limit =
      1.5 * compute_rejection_threshold<S>(assessor.log_odds, assessment.dof / 2) *
      std::max(variance, tuning.min_discrepancy_share * std::pow(assessment.mean_change, 2));
  for (const auto& [t, error] : spikes) {
    const double ratio =
        assessor.snapshot_variances.size() > 0 ? std::max(assessor.snapshot_variances[t], 1.0) : 1;
    if (!(std::norm(error) > ratio * limit)) return {};
    assessment.extremes.push_back(t);
  }
  return assessment;
}

// The least-squares residuals of rows with gaps, with zeros in those.
template <class S>
Matrix<S> compute_incomplete_residuals(const Matrix<S>& basis, Matrix<S> rows) {
  // The batch adds the identity to each Gram matrix, which is negligible at this scale.
  constexpr double scale = 1e12;
  const Mask mask = Mask::take_from(rows);
  const PrecisionBatch<S> grams(mask.sum_over_times(scale * packed_outer<S>(basis.conjugate())),
                                basis.cols());
  const Matrix<S> coefficients = grams.solve(scale * multiply_adjoint(basis, rows).transpose());
  add_product(rows, basis, Matrix<S>(coefficients.transpose()), -1);
  mask.zero_gaps(rows);
  return rows;
}

// The assessment of a row with gaps from its residual, if that is white and has no suspect.
template <class S>
std::optional<RowAssessment<S>> assess_incomplete_row(const RowAssessor<S>& assessor,
                                                      const Eigen::Ref<const Vector<S>>& row,
                                                      const Vector<S>& residual) {
  Vector<S> valid(row.size());
  Index count = 0;
  for (const S value : row) {
    valid[count] = value;
    count += is_gap(value) ? 0 : 1;
  }
  const double energy = residual.squaredNorm();
  const double share = static_cast<double>(count) / static_cast<double>(row.size());
  if (count < 2 * assessor.basis.cols() + 2 || !(energy < 1e140) ||
      !(valid.head(count).squaredNorm() < 1e16 * energy) || may_have_run<S>(valid.head(count)) ||
      !is_white(residual) || has_suspect(residual, assessor.log_odds / (share * share)))
    return {};
  RowAssessment<S> assessment{.dof = static_cast<double>(count - assessor.basis.cols())};
  assessment.noise_sd = std::sqrt(energy / assessment.dof);
  describe_changes<S>(valid.head(count), assessment.noise_sd, assessment);
  return assessment;
}

}  // namespace

template <class S>
std::vector<RowAssessment<S>> RowAssessor<S>::assess_rows(const MatrixView<S>& rows,
                                                          double expected_sd) const {
  std::vector<RowAssessment<S>> assessments(rows.cols());
  // So many columns stay in the cache.
  const Index step = std::max<Index>((1 << 14) / rows.rows(), 8);
  const Matrix<S> adjoint_basis = basis.adjoint();
  const auto fit_robustly = [&](Index d) {
    if (!rows.col(d).array().isNaN().all() && !(rows.col(d).array().abs2() > 1e200).any())
      assessments[d] = fit_row_robustly<S>(*this, rows.col(d)).first;
  };
  // Longer memory than this can hide behind two insignificant lags.
  if (lookahead > 2) {
    for (Index d = 0; d < rows.cols(); ++d) fit_robustly(d);
    return assessments;
  }
  Vector<S> residual;
  std::vector<Index> incomplete;
  for (Index first = 0; first < rows.cols(); first += step) {
    const auto block = rows.middleCols(first, std::min(step, rows.cols() - first));
    const Matrix<S> coefficients = multiply(adjoint_basis, block);
    std::vector<Index> pending;
    for (Index d = 0; d < block.cols(); ++d) {
      const auto row = block.col(d);
      if (is_gap(coefficients(0, d))) {
        if (!row.array().isNaN().all()) incomplete.push_back(first + d);
      } else if (std::isfinite(log_odds) && may_have_run<S>(row)) {
        fit_robustly(first + d);
      } else if (!(expected_sd > 0 &&
                   has_expected_energy(*this, row.squaredNorm(), coefficients.col(d).squaredNorm(),
                                       expected_sd))) {
        pending.push_back(d);
      }
    }
    const Matrix<S> fitted =
        multiply(basis, Matrix<S>(coefficients(Eigen::indexing::all, pending)));
    for (Index i = 0; const Index d : pending) {
      residual = block.col(d) - fitted.col(i++);
      if (auto regular = assess_regular_row<S>(*this, block.col(d), residual))
        assessments[first + d] = std::move(*regular);
      else
        fit_robustly(first + d);
    }
  }
  for (const auto batch : incomplete | std::views::chunk(2 * step)) {
    const std::vector<Index> indices(std::from_range, batch);
    const Matrix<S> residuals =
        compute_incomplete_residuals<S>(basis, rows(Eigen::indexing::all, indices));
    for (Index i = 0; const Index d : indices) {
      residual = residuals.col(i++);
      if (auto regular = assess_incomplete_row<S>(*this, rows.col(d), residual))
        assessments[d] = std::move(*regular);
      else
        fit_robustly(d);
    }
  }
  return assessments;
}

template <class S>
Vector<S> RowAssessor<S>::impute_row(const Vector<S>& row) const {
  return fit_row_robustly(*this, row).second;
}

template struct RowAssessor<double>;
template struct RowAssessor<Complex>;

}  // namespace bayesdyn
