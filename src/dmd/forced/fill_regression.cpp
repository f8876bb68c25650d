#include "dmd/forced/fill_regression.hpp"

#include "bayesdyn/linalg/dense.hpp"
#include "core/tuning.hpp"
#include "linalg/partial_eigen.hpp"
#include "linalg/products.hpp"
#include "screening/quantile.hpp"
#include "time_series/lattice.hpp"
#include "time_series/observed_regression.hpp"

namespace bayesdyn::forced {
namespace {

// Each step's ridge over the one before.
constexpr double ridge_factor = 0.45;
// Each step starts from the last one's solution.
constexpr int conjugate_gradient_iterations = 8;

Span find_variable_rows(const Indices& variable_indices, Index variable) {
  const auto range = std::ranges::equal_range(variable_indices, variable);
  return {range.begin() - variable_indices.begin(), std::ssize(range)};
}

// Rows × times, about each row's mean.
template <class S>
Matrix<S> extract_centred_window(const Matrix<S>& values, const std::vector<Index>& times,
                                 Span rows) {
  Matrix<S> window = values(times, Eigen::seqN(rows.first, rows.count)).transpose();
  window.colwise() -= window.rowwise().mean().eval();
  return window;
}

// The ridge that would suit white noise, if all that the states cannot hold were such noise.
template <class S>
double estimate_noise_ridge(const Matrix<S>& window) {
  const RealVector energies = compute_eigenvalues(compute_gram(window)).cwiseMax(0);
  const Index count = std::min({tuning.max_observed_states, window.rows() / 2, window.cols() / 2});
  return energies.tail(energies.size() - count).sum() / static_cast<double>(window.cols() - count);
}

template <class S>
RealVector compute_column_products(const Matrix<S>& left, const Matrix<S>& right) {
  return left.conjugate().cwiseProduct(right).colwise().sum().real();
}

// Preconditioned conjugate gradients for all q_t together. `visibility` is rows × targets, and
// `solution` is a start or empty.
template <class S>
Matrix<S> solve_regressions(const Matrix<S>& rows, const RealMatrix& visibility,
                            const std::vector<Index>& targets, double ridge, Matrix<S> solution) {
  const Index size = rows.cols();
  const double variance = rows.squaredNorm() / static_cast<double>(size) + 1e-270;
  const double relative_ridge = ridge / variance + 1e-12;
  const auto apply_kernel = [&](const Matrix<S>& q) {
    Matrix<S> product =
        multiply_adjoint(rows, Matrix<S>(multiply(rows, q).cwiseProduct(visibility))) / variance +
        relative_ridge * q;
    product.rowwise() += q.colwise().sum();
    return product;
  };
  const Matrix<S> identity = Matrix<S>::Identity(size, size);
  // The mean kernel of the targets, which is exact if they have one mask.
  const Matrix<S> weighted_rows =
      (visibility.rowwise().mean() / variance).cwiseSqrt().asDiagonal() * rows;
  const Matrix<S> preconditioner = cholesky_solve(
      factorize_gram<S>((compute_gram(weighted_rows) + relative_ridge * identity).array() + 1),
      identity);
  if (solution.size() == 0) solution = preconditioner(Eigen::indexing::all, targets);

  Matrix<S> residual = identity(Eigen::indexing::all, targets);
  Matrix<S> direction = std::exchange(solution, Matrix<S>::Zero(size, std::ssize(targets)));
  // The first direction is the start, which is thereby scaled. The recurrence begins after it.
  RealVector previous_norms;
  for (int iteration = 0; iteration <= conjugate_gradient_iterations; ++iteration) {
    if (iteration > 0) {
      const Matrix<S> preconditioned = multiply(preconditioner, residual);
      const RealVector norms = compute_column_products(residual, preconditioned).array() + 1e-270;
      direction = iteration == 1
                      ? preconditioned
                      : Matrix<S>(preconditioned +
                                  direction * norms.cwiseQuotient(previous_norms).asDiagonal());
      previous_norms = norms;
    }
    if (iteration > 0 &&
        (previous_norms.array() <
         1e-12 *
             compute_column_products<S>(identity(Eigen::indexing::all, targets), solution).array())
            .all())
      break;
    const Matrix<S> product = apply_kernel(direction);
    const RealVector lengths = compute_column_products(direction, residual).array() /
                               (compute_column_products(direction, product).array() + 1e-270);
    solution += direction * lengths.asDiagonal();
    residual -= product * lengths.asDiagonal();
  }
  return solution;
}

}  // namespace

template <class S>
FillRegression<S>::FillRegression(FilledRows<S> sample) : sample_(std::move(sample)) {
  const Index snapshot_count = sample_.values.rows();
  const Index window_count = (snapshot_count + tuning.max_window_size - 1) / tuning.max_window_size;
  for (Index variable = 0; variable <= sample_.variable_indices.maxCoeff(); ++variable) {
    const Span rows = find_variable_rows(sample_.variable_indices, variable);
    if (rows.count < 2) continue;
    for (Index first = 0; first < window_count; ++first) {
      Window window{variable, {}, {}};
      for (Index t = first; t < snapshot_count; t += window_count) {
        if (sample_.is_hidden.row(t).segment(rows.first, rows.count).any())
          window.targets.push_back(std::ssize(window.times));
        window.times.push_back(t);
      }
      if (window.targets.empty()) continue;
      window.first_ridge =
          estimate_noise_ridge(extract_centred_window(sample_.values, window.times, rows));
      windows_.push_back(std::move(window));
    }
  }
}

template <class S>
void FillRegression<S>::run_step() {
  for (Window& window : windows_) {
    const Span rows = find_variable_rows(sample_.variable_indices, window.variable);
    const GapMask is_hidden = sample_.is_hidden(window.times, Eigen::seqN(rows.first, rows.count));
    const RealMatrix visibility =
        (!is_hidden(window.targets, Eigen::indexing::all)).transpose().template cast<double>();
    window.steps.push_back(solve_regressions(
        extract_centred_window(sample_.values, window.times, rows), visibility, window.targets,
        window.first_ridge * std::pow(ridge_factor, window.steps.size()),
        window.steps.empty() ? Matrix<S>() : window.steps.back()));
    apply_step(window, window.steps.back(), sample_);
  }
}

template <class S>
void FillRegression<S>::apply_step(const Window& window, const Matrix<S>& step,
                                   FilledRows<S>& rows) {
  const Span span = find_variable_rows(rows.variable_indices, window.variable);
  if (!rows.is_hidden.middleCols(span.first, span.count).any()) return;
  const Matrix<S> misfits = multiply(extract_centred_window(rows.values, window.times, span), step);
  const Matrix<S> couplings = step(window.targets, Eigen::indexing::all).transpose();
  const RealMatrix asymmetries = (couplings - couplings.adjoint()).cwiseAbs2();
  std::vector<Index> gaps;
  for (Index d = span.first; d < span.end(); ++d) {
    gaps.clear();
    for (Index j = 0; j < std::ssize(window.targets); ++j) {
      if (rows.is_hidden(window.times[window.targets[j]], d)) gaps.push_back(j);
    }
    if (gaps.empty()) continue;
    // A row's gaps are solved together. The equations are Hermitian where the snapshots have one
    // mask. Elsewhere, Levenberg's damping keeps the errors of neighbouring rows from growing.
    Matrix<S> system = couplings(gaps, gaps);
    const RealVector damping = asymmetries(gaps, gaps).colwise().sum().cwiseSqrt();
    system.diagonal() += damping;
    const Matrix<S> change =
        solve_linear_system<S>(std::move(system), misfits(d - span.first, gaps).transpose());
    for (Index i = 0; const Index j : gaps)
      rows.values(window.times[window.targets[j]], d) -= change(i++);
  }
}

template <class S>
RealMatrix FillRegression<S>::compute_weights(const Indices& variable_indices, double kappa) const {
  RealMatrix weights = RealMatrix::Zero(sample_.values.rows(), variable_indices.size());
  for (const Window& window : windows_) {
    if (window.steps.empty()) continue;
    std::vector<double> variances;
    variances.reserve(window.targets.size());
    for (const Index target : window.targets)
      variances.push_back(1 / std::abs(window.steps.back()(target, std::ssize(variances))));
    const double median = compute_quantile(variances, 0.5);
    const Span rows = find_variable_rows(variable_indices, window.variable);
    for (Index j = 0; const Index target : window.targets)
      weights.row(window.times[target])
          .segment(rows.first, rows.count)
          .setConstant(1 / (1 + kappa * variances[j++] / median));
  }
  return weights;
}

template <class S>
Matrix<S> FillRegression<S>::refine_rows(FilledRows<S> rows) const {
  for (const Window& window : windows_) {
    for (const Matrix<S>& step : window.steps) apply_step(window, step, rows);
  }
  return std::move(rows.values);
}

template <class S>
Matrix<S> FillRefinement<S>::compute_corrections(const FilledRows<S>& rows) const {
  const Matrix<S> changes = regression.refine_rows(rows) - rows.values;
  return rows.is_hidden.select(
      changes.cwiseProduct(regression.compute_weights(rows.variable_indices, kappa)), S{gap});
}

#define BAYESDYN_INSTANTIATE(S)     \
  template class FillRegression<S>; \
  template struct FillRefinement<S>;
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn::forced
