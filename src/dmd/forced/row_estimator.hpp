#pragma once

#include "dmd/forced/fill_regression.hpp"
#include "dmd/forced/mode_summary.hpp"
#include "dmd/results/noise_cycle.hpp"
#include "dmd/results/row_pass.hpp"

/// From a block of series, with each row's trajectories side by side, to what is known of its rows.
namespace bayesdyn::forced {

/// What the row pass reads from each row's loadings.
template <class S>
struct RowOutputs {
  std::vector<Mode> modes;
  double level_slope = 0;  ///< That of the first observed state if it is a trend, and otherwise 0.
  NoiseCycle noise_cycle;  ///< Of one trajectory.
  std::shared_ptr<const FillRefinement<S>> refinement;  ///< May be null.
};

template <class S>
class RowEstimator {
 public:
  /// For series on so many elapsed times, in so many trajectories.
  RowEstimator(const ForcedPosterior<S>& model, Factors<S> fitted, Index times,
               Index trajectory_count);

  /// What `run_row_pass` needs. Each of a row's series gets the coefficients of the whole row.
  [[nodiscard]] BlockFit<S> fit(const MatrixView<S>& values, const Mask& mask,
                                const Indices& variable_indices, const RowOutputs<S>& outputs,
                                bool estimates_noise_cycle) const;

  /// The rows' values where the factors are `at`, with one column for each row.
  [[nodiscard]] Moments<S> predict(const Matrix<S>& coefficients, const Mask& mask,
                                   const Factors<S>& at) const;

 private:
  struct Rows {
    Mask segment_mask;
    RowLoadings<S> loadings;
    RealVector spent;  // The degrees of freedom that the loadings take.
  };
  [[nodiscard]] Rows estimate_rows(const Matrix<S>& coefficients, const Mask& mask) const;

  // For each series. `loadings` is factors × rows.
  [[nodiscard]] RealVector compute_residual_energies(const MatrixView<S>& joined, const Mask& mask,
                                                     const Matrix<S>& coefficients,
                                                     const Matrix<S>& loadings) const;

  // Elapsed times × series. `fitted` is snapshots × rows.
  [[nodiscard]] Matrix<S> correct_fills(const FillRefinement<S>& refinement,
                                        const MatrixView<S>& values, const Mask& mask,
                                        const Indices& variable_indices,
                                        const Matrix<S>& fitted) const;

  Indices snapshot_indices_;
  Indices segment_starts_;
  Index first_state_;
  Index times_;
  Index trajectory_count_;
  double variance_;
  double variance_inflation_;
  Factors<S> fitted_;
  Loadings<S> loadings_;
  Matrix<S> adjoint_means_;
  Matrix<S> factor_gram_;
  RealVector prior_precision_;  // Packed, and dual.
};

}  // namespace bayesdyn::forced
