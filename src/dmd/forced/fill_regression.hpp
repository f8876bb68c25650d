#pragma once

#include <vector>

#include "bayesdyn/core/types.hpp"

/// Gap filling from all the covariance between a variable's rows. In each snapshot t, the hidden
/// rows are regressed on the visible ones, by kernel ridge regression with the other snapshots as
/// samples. With A_t the visible rows of the filled data, q_t = (A_tᴴ A_t + λ I + c 1 1ᵀ)⁻¹ e_t,
/// and a row x that is hidden at t should satisfy q_tᵀ x = 0.
namespace bayesdyn::forced {

using GapMask = Eigen::Array<bool, Eigen::Dynamic, Eigen::Dynamic>;

/// Snapshots × rows, with a model's fills in the gaps.
template <class S>
struct FilledRows {
  Matrix<S> values;
  GapMask is_hidden;
  Indices variable_indices;  ///< Of each row; they do not fall.
};

/// The samples contain filled values, so the regression is repeated in *steps*, each with a lower
/// λ. A long record is divided into interleaved windows, which bounds the cost for each snapshot.
template <class S>
class FillRegression {
 public:
  static constexpr Index max_step_count = 8;

  /// Only the snapshots in which the sample has gaps get a q_t.
  explicit FillRegression(FilledRows<S> sample);

  /// Learns one more step from the sample, and applies it there: O(rows · T · window) flops.
  void run_step();
  [[nodiscard]] const Matrix<S>& get_sample_values() const { return sample_.values; }

  /// The values of any rows after all steps so far.
  [[nodiscard]] Matrix<S> refine_rows(FilledRows<S> rows) const;
  /// The weight of the regression against the model, for each snapshot of these rows:
  /// 1 / (1 + κ v), where v is its error variance over that of the median snapshot.
  [[nodiscard]] RealMatrix compute_weights(const Indices& variable_indices, double kappa) const;

 private:
  struct Window {
    Index variable = 0;
    std::vector<Index> times;
    std::vector<Index> targets;  // The positions in `times` that have a q_t.
    double first_ridge = 0;
    std::vector<Matrix<S>> steps{};  // The q_t as columns.
  };

  static void apply_step(const Window& window, const Matrix<S>& step, FilledRows<S>& rows);

  FilledRows<S> sample_;
  std::vector<Window> windows_;
};

/// A regression with the κ of its weights.
template <class S>
struct FillRefinement {
  FillRegression<S> regression;
  double kappa = 0;

  /// What is added to the model's fills; NaN where nothing is hidden.
  [[nodiscard]] Matrix<S> compute_corrections(const FilledRows<S>& rows) const;
};

}  // namespace bayesdyn::forced
