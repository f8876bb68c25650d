#pragma once

#include "bayesdyn/data/snapshots.hpp"
#include "screening/level_prior.hpp"
#include "screening/row_assessor.hpp"
#include "screening/row_sample.hpp"

namespace bayesdyn {

struct ScreenOptions {
  bool weighs_rows = true;
  bool finds_outliers = true;
};

/// What a fit does with one row.
template <class S>
struct RowTreatment {
  double scale = 1;  ///< The first variable's typical noise level over this row's.
  std::vector<Outlier<S>> outliers{};  ///< A prediction of NaN makes the value a gap.
};

/// Decides each row's weight and outliers from that row alone, against what a sample of the rows
/// has in common: temporal factors, shared events and typical noise levels. It is the same on every
/// rank, so that rows can be screened as they are read.
template <class S>
class RowScreen {
 public:
  /// Collective: reads and gathers the sample.
  RowScreen(const Comm& comm, const Snapshots<S>& data, ScreenOptions options);

  /// `first_row` counts over all ranks.
  [[nodiscard]] std::vector<RowTreatment<S>> screen_rows(Index first_row,
                                                         const MatrixView<S>& rows) const;

  /// The screen whose factors are these functions of time, if it gives the sample materially
  /// different weights or further outliers. Does not communicate.
  [[nodiscard]] std::optional<RowScreen> revise_with_basis(const Matrix<S>& basis) const;

 private:
  [[nodiscard]] Index get_variable_index(Index row) const {
    return find_segment_index(variable_starts_, row);
  }
  // A row is judged by the factors of the other fold, so that it cannot explain itself.
  [[nodiscard]] bool is_in_first_fold(Index sample_index) const {
    return sample_index / fold_run_length_ % 2 == 0;
  }
  [[nodiscard]] std::vector<RowAssessment<S>> assess_rows(std::span<const Index> indices,
                                                          const MatrixView<S>& rows) const;
  [[nodiscard]] RowTreatment<S> choose_treatment(Index row, RowAssessment<S> assessment,
                                                 bool is_complete) const;
  [[nodiscard]] double compute_level(Index row, const RowAssessment<S>& assessment) const;
  void confirm_outliers(const MatrixView<S>& rows,
                        std::vector<RowAssessment<S>>& assessments) const;
  void assess_sample();
  void find_shared_events();
  void estimate_factors();
  void estimate_snapshot_variances();
  void estimate_priors();

  ScreenOptions options_;
  Index row_count_;
  std::vector<Index> variable_starts_;
  std::shared_ptr<const RowSample<S>> sample_;
  Index fold_run_length_ = 1;
  /// The first is for all rows outside the first fold, and any second one for that fold.
  std::vector<RowAssessor<S>> assessors_;
  std::vector<RowAssessment<S>> sample_assessments_;
  bool is_field_ = false;          ///< The rows are enough for factors.
  bool imputes_outliers_ = false;  ///< Their outliers are few enough to be imputed.
  /// Their residual is no noise, but rounding error or signal beyond the limit on the factors.
  bool has_misfit_ = false;
  std::vector<LevelPrior> priors_;  ///< Of each variable.
  double reference_level_ = 0;
};

}  // namespace bayesdyn
