#pragma once

#include "bayesdyn/data/reduced.hpp"
#include "bayesdyn/dmd/fit.hpp"
#include "dmd/exponential/ensemble_predictor.hpp"

namespace bayesdyn {

/// What a model makes of a block of series, with a column or an entry for each.
template <class S>
struct BlockFit {
  Matrix<S> coefficients;
  Moments<S> amplitudes;            ///< Of each of the modes' columns, in the fit's units.
  RealVector energies;              ///< Of the residuals.
  RealVector degrees_of_freedom;    ///< How many values the model has left to the noise.
  RealVector slopes{};              ///< Of any trend, in the units of the fit; empty without one.
  ComplexMatrix noise_harmonics{};  ///< As in `RowPosterior`, and so is the next.
  Matrix<S> fill_corrections{};
};

/// Each column's energy less the part that a model explains. Nothing if rounding could change any
/// difference by a millionth.
template <class S>
std::optional<RealVector> subtract_energies(const MatrixView<S>& values,
                                            const RealVector& explained) {
  const RealVector totals = values.colwise().squaredNorm();
  RealVector differences = totals - explained;
  if (!(differences.array() >= 1e-8 * totals.array()).all()) return {};
  return differences;
}

template <class S>
struct RowModel {
  /// Takes values with zeros in their gaps, and each row's variable. It must not refer to anything
  /// that the fit destroys.
  std::function<BlockFit<S>(const MatrixView<S>& values, const Mask& mask,
                            const Indices& variable_indices, bool estimates_noise_cycle)>
      fit;
  ModeSet modes;
  Index functions = 0;  ///< The number of a series' coefficients.
  double noise = 0;
  double noise_correlation = 1;    ///< Snapshots per independent squared residual.
  RealVector amplitude_inflation;  ///< As in `SharedPosterior`.
  bool keeps_masks = false;
  bool corrects_fills = false;
};

template <class S>
struct RowPass {
  RowPosterior<S> rows;
  SpatialModes spatial;
  std::optional<RowSlabs<S>> slabs;  ///< Instead of those two.
  Index observed_rows = 0;
  double rmse = 0;             ///< In the data's units.
  double residual_energy = 0;  ///< After weights and scaling.
  std::vector<VariableSummary> variables;
  /// For each mode: the mean of E|a|² over the series, in the data's units, and the relative
  /// variance that the series' own noise gives its square root.
  RealVector mean_square_amplitude;
  RealVector amplitude_variance;
  double mean_slope = 0;          ///< Of any trend, over the observed series, in the data's units.
  RealVector coefficient_bounds;  ///< The largest magnitude of each, over all series.
};

/// The second pass over the data: each series' coefficients, modes and noise level. Results of more
/// than `memory` bytes are not kept, which takes a third pass. Collective.
template <class S>
RowPass<S> run_row_pass(const Comm& comm, const Series<S>& series, const Reduced<S>& data,
                        const RowModel<S>& model, const Progress& progress, double memory);

}  // namespace bayesdyn
