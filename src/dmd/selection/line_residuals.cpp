#include "dmd/selection/line_residuals.hpp"

#include "bayesdyn/linalg/dense.hpp"
#include "dmd/modes/basis.hpp"
#include "linalg/products.hpp"
#include "time_series/imputation.hpp"
#include "time_series/observed_regression.hpp"

namespace bayesdyn {
namespace {

// Of the energy that a change spread evenly in time would have at the observed times.
constexpr double min_observed_change = 0.1;

// Imputed values lack a line that was not in their model. Where `residual`, which has NaN in its
// gaps, still has a significant component along a column of `basis`, least squares on the observed
// values removes it. Returns the coefficients. The columns are orthonormal over all nodes.
template <class S>
Vector<S> subtract_significant_components(const Matrix<S>& basis, Vector<S> residual,
                                          double observed_share) {
  const RealVector is_observed = (!residual.array().isNaN()).template cast<double>();
  residual = replace_missing_by_zero<S>(residual);
  Vector<S> coefficients = Vector<S>::Zero(basis.cols());
  const double threshold = 2 * std::log(static_cast<double>(basis.rows())) * observed_share;
  for (int iteration = 0; iteration < 12; ++iteration) {
    const Vector<S> projections = multiply_adjoint(basis, residual);
    const double variance = residual.squaredNorm() / is_observed.sum();
    std::vector<Index> columns;
    for (Index k = 0; k < basis.cols(); ++k) {
      if (std::norm(projections[k]) >
          std::min(threshold, is_observed.sum() * observed_share / 8) * variance)
        columns.push_back(k);
    }
    if (columns.empty()) break;
    const Matrix<S> observed = is_observed.asDiagonal() * basis(Eigen::indexing::all, columns);
    Matrix<S> gram = compute_gram(observed);
    gram.diagonal().array() +=
        variance * observed_share * observed_share / projections(columns).array().abs2();
    const Matrix<S> change = cholesky_solve<S>(factorize_gram(gram), projections(columns));
    residual -= multiply(observed, change);
    coefficients(columns) += change;
  }
  return coefficients;
}

// The amplitudes of `values`, given a completion of them at the nodes.
template <class S>
Matrix<S> estimate_amplitudes(const Matrix<S>& design, const Matrix<S>& values,
                              const Matrix<S>& node_design, Matrix<S> completed,
                              const RealVector& observed_shares) {
  Matrix<S> amplitudes = subtract_regression(node_design, completed);
  Matrix<S> residual = values;
  add_product(residual, design, amplitudes, -1);
  const Matrix<S> whitening = lower_inverse(factorize_gram(compute_gram(node_design)));
  const Matrix<S> basis = multiply_by_adjoint(design, whitening);
  for (Index j = 0; j < values.cols(); ++j) {
    amplitudes.col(j) += multiply_adjoint(
        whitening, subtract_significant_components<S>(basis, residual.col(j), observed_shares[j]));
  }
  return amplitudes;
}

}  // namespace

template <class S>
Matrix<S> LineModel::evaluate_design(const TimeGrid& grid) const {
  const Index line_columns = dynamics.modes.columns();
  Matrix<S> design(grid.size(), line_columns + (has_slope ? 1 : 0) + level_shift_times.size());
  design.leftCols(line_columns) = evaluate_basis<S>(dynamics, grid);
  if (has_slope) design.col(line_columns) = (grid.times.array() - 0.5).matrix().template cast<S>();
  design.rightCols(level_shift_times.size()) =
      evaluate_level_shifts<S>(level_shift_times, grid.times);
  return design;
}

template <class S>
LineResiduals<S>::LineResiduals(const SearchData<S>& data, LineModel line_model)
    : model(std::move(line_model)) {
  const TemporalFactors<S>& factors = data.factors;
  const Matrix<S> design = model.evaluate_design<S>(data.grid);
  for (const auto& [coupling, columns] :
       {std::pair(Coupling::joint, Span{0, factors.coupled_count}),
        std::pair(Coupling::pooled,
                  Span{factors.coupled_count, factors.values.cols() - factors.coupled_count})}) {
    if (columns.count == 0) continue;
    ResidualBlock<S>& block = blocks.emplace_back();
    block.coupling = coupling;
    block.by_snapshot = factors.values.middleCols(columns.first, columns.count);
    block.amplitudes = block.snapshot_amplitudes = subtract_regression(design, block.by_snapshot);
  }
}

template <class S>
void LineResiduals<S>::impute(const SearchData<S>& data, const LineResiduals* previous) {
  for (std::size_t b = 0; b < blocks.size(); ++b) {
    ResidualBlock<S>& block = blocks[b];
    block.mean = block.draw = data.lattice.map_to_nodes(block.by_snapshot);
    block.observed_shares = compute_observed_shares(block.draw);
    if (block.observed_shares.minCoeff() == 1) continue;

    Matrix<S> start = replace_missing_by_zero(block.draw);
    Index iteration_count = Imputer<S>::burn_in;
    if (previous != nullptr) {
      const TimeGrid node_grid = data.grid.with_times(data.lattice.times);
      const ResidualBlock<S>& earlier = previous->blocks[b];
      const Matrix<S> earlier_lines =
          multiply(previous->model.template evaluate_design<S>(node_grid), earlier.amplitudes);
      const Matrix<S> node_design = model.evaluate_design<S>(node_grid);
      if (block.coupling == Coupling::joint && node_design.cols() > 0) {
        const Matrix<S> design = model.evaluate_design<S>(data.grid);
        Matrix<S> values = data.factors.values.leftCols(block.draw.cols());
        block.amplitudes = estimate_amplitudes<S>(
            design, values, node_design, earlier.mean + earlier_lines, block.observed_shares);
        add_product(values, design, block.amplitudes, -1);
        // Where the lines leave almost nothing, there is nothing to alias. And a change of the fit
        // that lies almost wholly in the gaps only repeats the earlier imputation.
        const Matrix<S> changes =
            multiply(design, Matrix<S>(block.amplitudes - block.snapshot_amplitudes));
        const auto compute_energy = [](const Matrix<S>& column) {
          return replace_missing_by_zero(column).squaredNorm();
        };
        for (Index j = 0; j < values.cols(); ++j) {
          const bool is_unobserved =
              compute_energy(values.col(j) - block.by_snapshot.col(j)) <
              min_observed_change * block.observed_shares[j] * changes.col(j).squaredNorm();
          if (!is_unobserved &&
              compute_energy(values.col(j)) < 2 * compute_energy(block.by_snapshot.col(j)))
            continue;
          values.col(j) = block.by_snapshot.col(j);
          block.amplitudes.col(j) = block.snapshot_amplitudes.col(j);
        }
        block.draw = data.lattice.map_to_nodes(values);
        start = replace_missing_by_zero(block.draw);
      }
      Matrix<S> carried = earlier.draw + earlier_lines;
      add_product(carried, node_design, block.amplitudes, -1);
      // After a large change of the fit, the earlier draw is further off than zeros are.
      if (carried.squaredNorm() * block.observed_shares.mean() < 1.1 * start.squaredNorm()) {
        start = std::move(carried);
        iteration_count = 2;
      }
    }
    Imputer<S> imputer(block.draw, std::move(start), data.lattice, block.coupling);
    block.draw = imputer.draw(iteration_count);
    block.mean = imputer.get_mean();
  }
}

#define BAYESDYN_INSTANTIATE(S)                                            \
  template Matrix<S> LineModel::evaluate_design<S>(const TimeGrid&) const; \
  template struct LineResiduals<S>;
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
