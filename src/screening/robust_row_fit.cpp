#include "screening/robust_row_fit.hpp"

#include "bayesdyn/linalg/dense.hpp"
#include "core/tuning.hpp"
#include "linalg/products.hpp"
#include "screening/quantile.hpp"
#include "screening/repeated_values.hpp"
#include "time_series/observed_regression.hpp"

namespace bayesdyn {
namespace {

template <class S>
class RobustRowFit {
 public:
  RobustRowFit(const RowAssessor<S>& assessor, const Vector<S>& row)
      : assessor_(assessor),
        row_(row),
        is_excluded_(row.size()),
        interpolated_(Vector<S>::Zero(row.size())) {
    if (std::isfinite(assessor.log_odds))
      repeats_ = find_invalid_repeats<S>({row.data(), static_cast<std::size_t>(row.size())},
                                         assessor.log_odds);
    for (const Index t : repeats_) is_excluded_[t] = true;
    // Outliers mask each other, so the first rounds leave out every suspect, and the later ones
    // take back those that the rest can predict.
    for (Index round = 0; round < 2; ++round) {
      if (!run_round(std::isinf(assessor.log_odds) ? infinity : assessor.log_odds / 3)) break;
    }
    for (Index round = 0; round < tuning.max_search_rounds && run_round(assessor.log_odds); ++round)
      continue;
  }

  [[nodiscard]] RowAssessment<S> get_assessment() const {
    RowAssessment<S> assessment = assessment_;
    for (Index t = 0; t < row_.size(); ++t) {
      if (is_excluded_[t]) assessment.outliers.push_back({t, fitted_[t] + interpolated_[t]});
    }
    return assessment;
  }

  [[nodiscard]] Vector<S> get_imputed_row() const {
    return Vector<S>::NullaryExpr(row_.size(), [&](Index t) {
      return is_valid(t) ? row_[t] : fitted_[t] + interpolated_[t];
    });
  }

 private:
  [[nodiscard]] bool is_valid(Index t) const { return !is_excluded_[t] && !is_gap(row_[t]); }

  // Sets `fitted_` from the valid values, and returns the number of factors that they afford.
  Index regress_on_factors(const Vector<S>& valid_values) {
    std::vector<Index> missing;
    for (Index t = 0; t < row_.size(); ++t) {
      if (!is_valid(t)) missing.push_back(t);
    }
    valid_count_ = row_.size() - std::ssize(missing);
    const Index count = std::clamp<Index>(valid_count_ / 2, 1, assessor_.basis.cols());
    const auto basis = assessor_.basis.leftCols(count);
    Matrix<S> coefficients = multiply_adjoint(basis, replace_missing_by_zero<S>(valid_values));
    leverages_.setZero(row_.size());
    if (!missing.empty()) {
      const Matrix<S> gram = Matrix<S>::Identity(count, count) -
                             compute_gram(Matrix<S>(basis(missing, Eigen::indexing::all)));
      const Matrix<S> whitening = lower_inverse(factorize_gram(gram));
      coefficients = multiply_adjoint(whitening, multiply(whitening, coefficients));
      leverages_(missing) =
          multiply_by_adjoint(Matrix<S>(basis(missing, Eigen::indexing::all)), whitening)
              .rowwise()
              .squaredNorm();
    }
    fitted_ = multiply(basis, coefficients);
    return count;
  }

  // Sets `noise_sd`, and returns a robust estimate of it.
  double measure_innovations(const Vector<S>& residual, const FilterPass<S>& pass) {
    std::vector<double> squares;
    double sum = 0;
    for (Index t = 0; t < row_.size(); ++t) {
      if (!is_valid(t)) continue;
      const double square = std::norm(residual[t] - pass.predictions[t]) / pass.variances[t];
      sum += square;
      // Dry days or a saturated sensor say nothing of the noise in the other values.
      if (t == 0 || row_[t] != row_[t - 1]) squares.push_back(square);
    }
    assessment_.noise_sd = std::sqrt(sum / assessment_.dof);
    // The upper quartile of |x|², for x of unit variance.
    constexpr double quartile = is_complex<S> ? 1.3863 : 1.3233;
    return std::sqrt(compute_quantile(std::move(squares), 0.75) / quartile *
                     static_cast<double>(valid_count_) / assessment_.dof);
  }

  // Returns whether the outliers have changed.
  bool run_round(double log_odds) {
    const Vector<S> valid_values = Vector<S>::NullaryExpr(
        row_.size(), [&](Index t) { return is_valid(t) ? row_[t] : S{gap}; });
    const Index factor_count = regress_on_factors(valid_values);
    const Vector<S> residual = row_ - fitted_;
    Vector<S> completed = valid_values.array().isNaN().select(interpolated_, residual);
    const BurgFit<S> model = fit_burg(
        completed, std::min(assessor_.max_order, valid_count_ / tuning.snapshots_per_regressor),
        assessor_.lookahead);
    assessment_ = {0, static_cast<double>(valid_count_ - factor_count - model.coefficients.size())};
    interpolated_.setZero();
    if (assessment_.dof < 1) return false;

    const auto run_filter = [&](Direction direction, RejectionRule rule) {
      return run_robust_filter(residual, is_excluded_, assessor_.segments, model, direction, rule);
    };
    const double robust_sd = measure_innovations(residual, run_filter(Direction::forward, {}));
    describe_changes<S>(valid_values, robust_sd, assessment_);
    // The quartile has about half the efficiency of the mean square.
    const RejectionRule rule{
        compute_rejection_threshold<S>(log_odds, assessment_.dof / 2),
        std::max({std::pow(robust_sd, 2),
                  tuning.min_discrepancy_share * std::pow(assessment_.mean_change, 2),
                  1e-24 * fitted_.cwiseAbs2().maxCoeff()})};
    const FilterPass<S> forward = run_filter(Direction::forward, rule);
    const FilterPass<S> backward = run_filter(Direction::backward, rule);
    // The filters know neither the regression's error nor the noise that the other rows have.
    const RealVector further_variances = assessor_.snapshot_variances.size() > 0
                                             ? leverages_ + assessor_.snapshot_variances
                                             : leverages_;
    std::vector<bool> is_outlier(row_.size());
    for (Index t = 0; t < row_.size(); ++t) {
      const double share = backward.variances[t] / (forward.variances[t] + backward.variances[t]);
      interpolated_[t] = share * forward.predictions[t] + (1 - share) * backward.predictions[t];
      is_outlier[t] = forward.is_rejected[t] && backward.is_rejected[t] && !is_shared(t) &&
                      std::norm(residual[t] - interpolated_[t]) >
                          rule.threshold * rule.variance * further_variances[t];
    }
    for (Index t = 0; t < row_.size(); ++t) {
      const auto is_extreme = [&](const FilterPass<S>& pass) {
        return std::norm(residual[t] - pass.predictions[t]) >
               rule.threshold * rule.variance * pass.variances[t];
      };
      if (is_extreme(forward) || is_extreme(backward)) assessment_.extremes.push_back(t);
    }
    for (const Index t : repeats_) is_outlier[t] = true;
    return std::exchange(is_excluded_, is_outlier) != is_outlier;
  }

  [[nodiscard]] bool is_shared(Index t) const {
    return !assessor_.is_shared_event.empty() && assessor_.is_shared_event[t] &&
           !std::ranges::contains(assessor_.markers, row_[t]);
  }

  const RowAssessor<S>& assessor_;
  const Vector<S>& row_;
  std::vector<Index> repeats_;
  std::vector<bool> is_excluded_;
  Index valid_count_ = 0;
  Vector<S> fitted_;
  RealVector leverages_;  // Its variance at the values that were left out, over that of the noise.
  Vector<S> interpolated_;  // The residual's prediction from both sides.
  RowAssessment<S> assessment_;
};

}  // namespace

template <class S>
void describe_changes(const Eigen::Ref<const Vector<S>>& row, double robust_sd,
                      RowAssessment<S>& assessment) {
  const Index count = row.size() - 1;
  const double sum = (row.tail(count) - row.head(count)).cwiseAbs().sum();
  if (is_gap(sum)) {
    Vector<S> valid = row;
    const Index valid_count =
        std::remove_if(valid.begin(), valid.end(), [](S value) { return is_gap(value); }) -
        valid.begin();
    if (valid_count > 1) describe_changes<S>(valid.head(valid_count), robust_sd, assessment);
    return;
  }
  assessment.mean_change = sum / static_cast<double>(count);
  // White noise has a standard deviation of 0.89 mean changes.
  assessment.is_mostly_noise =
      2 * robust_sd > assessment.mean_change &&
      (row.array() - row.mean()).abs2().mean() < 2 * std::pow(assessment.mean_change, 2);
}

template <class S>
std::pair<RowAssessment<S>, Vector<S>> fit_row_robustly(const RowAssessor<S>& assessor,
                                                        const Vector<S>& row) {
  const RobustRowFit<S> fit(assessor, row);
  return {fit.get_assessment(), fit.get_imputed_row()};
}

#define BAYESDYN_INSTANTIATE(S)                                                                  \
  template void describe_changes(const Eigen::Ref<const Vector<S>>&, double, RowAssessment<S>&); \
  template std::pair<RowAssessment<S>, Vector<S>> fit_row_robustly(const RowAssessor<S>&,        \
                                                                   const Vector<S>&);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
