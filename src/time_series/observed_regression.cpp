#include "time_series/observed_regression.hpp"

#include <array>
#include <stdexcept>
#include <vector>

#include "bayesdyn/linalg/dense.hpp"
#include "core/order.hpp"
#include "linalg/products.hpp"

namespace bayesdyn {
namespace {

// A combination of columns whose observed share of energy is below this fraction of the observed
// share of times has over four times the variance that tests of the coefficients assume.
constexpr double min_relative_share = 0.25;
constexpr double min_significant_share = 0.01;

// The normal equations with this Gram matrix, and one step of iterative refinement. `values` has
// zeros in the rows where `observed` does, unless that is empty.
template <class S>
Matrix<S> solve_normal_equations(const MatrixView<S>& design, const Matrix<S>& gram,
                                 Matrix<S>& values, const RealVector& observed = {}) {
  Matrix<S> coefficients = Matrix<S>::Zero(design.cols(), values.cols());
  if (coefficients.size() == 0) return coefficients;
  const Matrix<S> lower = factorize_gram(gram);
  for (int step = 0; step < 2; ++step) {
    const Matrix<S> change = cholesky_solve(lower, multiply_adjoint(design, values));
    add_product(values, design, change, -1);
    if (observed.size() > 0) values.array().colwise() *= observed.array();
    coefficients += change;
  }
  return coefficients;
}

// The Gram matrix of the rows at which `column` of `values` is observed.
template <class S>
Matrix<S> compute_observed_gram(const Matrix<S>& design, const Matrix<S>& complete_gram,
                                const Matrix<S>& values, Index column) {
  std::array<std::vector<Index>, 2> rows;
  auto& [observed, missing] = rows;
  for (Index t = 0; t < values.rows(); ++t) rows[is_gap(values(t, column)) ? 1 : 0].push_back(t);
  if (missing.size() < observed.size()) {
    Matrix<S> gram = complete_gram - compute_gram(Matrix<S>(design(missing, Eigen::indexing::all)));
    // The difference is accurate if each column keeps a fair share of its energy.
    if ((gram.diagonal().real().array() > 0.1 * complete_gram.diagonal().real().array()).all())
      return gram;
  }
  return compute_gram(Matrix<S>(design(observed, Eigen::indexing::all)));
}

// Removes from all columns their projection on one, in the Gram matrix. Returns the coefficients.
template <class S>
Vector<S> eliminate_column(Matrix<S>& gram, Index column) {
  const Vector<S> products = gram.col(column);
  Vector<S> coefficients = products / std::real(products[column]);
  gram.noalias() -= coefficients * products.adjoint();
  return coefficients;
}

// Forward selection by explained energy. Given the k before it, a column needs the share
// `min_share` of its energy at the observed times, or `min_significant_share` if its gain exceeds
// 2 ln n + k times the residual variance: a dependent column gains from the fitted frequencies of
// all that it depends on. The other columns' coefficients stay zero.
template <class S>
std::vector<Index> select_identified_columns(Matrix<S> observed_gram, Matrix<S> complete_gram,
                                             Vector<S> products, double energy, double count,
                                             double min_share) {
  const Eigen::ArrayXd min_norms = 1e-10 * complete_gram.diagonal().real();
  std::vector<Index> selected;
  while (true) {
    const Eigen::ArrayXd norms = observed_gram.diagonal().real();
    const Eigen::ArrayXd shares = norms / complete_gram.diagonal().real().array();
    const Eigen::ArrayXd gains = products.array().abs2() / norms;
    const double min_gain =
        (2 * std::log(count) + static_cast<double>(selected.size())) * std::abs(energy) / count;
    const auto is_eligible =
        norms > min_norms &&
        (shares > min_share || (shares > min_significant_share && gains > min_gain));
    Index best = 0;
    if (!(is_eligible.select(gains, -1.0).maxCoeff(&best) >= 0)) return selected;
    selected.push_back(best);
    energy -= gains[best];
    products -= eliminate_column(observed_gram, best) * S{products[best]};
    eliminate_column(complete_gram, best);
  }
}

}  // namespace

template <class S>
Matrix<S> factorize_gram(const Matrix<S>& gram) {
  if (!gram.allFinite()) throw std::domain_error("a Gram matrix is not finite");
  Matrix<S> raised = gram;
  for (double ridge = 1e-12;; ridge *= 100) {
    raised.diagonal() = gram.diagonal().cwiseAbs().array() * (1 + ridge) + ridge * 1e-270;
    if (auto lower = cholesky(raised)) return std::move(*lower);
  }
}

template <class S>
Matrix<S> subtract_regression(const Matrix<S>& design, Matrix<S>& values) {
  if (design.cols() == 0) return Matrix<S>(0, values.cols());
  const Matrix<S> complete_gram = compute_gram(design);
  if (!values.hasNaN()) return solve_normal_equations<S>(design, complete_gram, values);
  Matrix<S> coefficients = Matrix<S>::Zero(design.cols(), values.cols());
  for (Index j = 0; j < values.cols(); ++j) {
    const RealVector observed = (!values.col(j).array().isNaN()).template cast<double>();
    Matrix<S> column = values.col(j).array().isNaN().select(S{0}, values.col(j));
    const Matrix<S> gram = compute_observed_gram(design, complete_gram, values, j);
    const double min_share = min_relative_share * observed.mean();
    std::vector<Index> selected = consecutive(design.cols());
    // Gaps can make columns dependent: between periodic ones, a line equals a sum of its aliases.
    if (!cholesky<S>(gram - min_share * complete_gram)) {
      selected = select_identified_columns<S>(gram, complete_gram, multiply_adjoint(design, column),
                                              column.squaredNorm(), observed.sum(), min_share);
    }
    if (std::ssize(selected) == design.cols()) {
      coefficients.col(j) = solve_normal_equations<S>(design, gram, column, observed);
    } else {
      coefficients(selected, j) = solve_normal_equations<S>(
          design(Eigen::indexing::all, selected), gram(selected, selected), column, observed);
      // Without noise, the columns that were left out explain all of the residual.
      Matrix<S> exact = column;
      const Matrix<S> change = solve_normal_equations<S>(design, gram, exact, observed);
      if (2 * exact.squaredNorm() < column.squaredNorm()) {
        coefficients.col(j) += change;
        column = std::move(exact);
      }
    }
    values.col(j) = values.col(j).array().isNaN().select(S{gap}, column.col(0));
  }
  return coefficients;
}

template <class S>
bool has_dependent_columns(const Matrix<S>& design, const Matrix<S>& values) {
  if (!values.hasNaN()) return false;
  const Matrix<S> complete_gram = compute_gram(design);
  const RealVector shares = compute_observed_shares(values);
  for (Index j = 0; j < values.cols(); ++j) {
    if (!cholesky<S>(compute_observed_gram(design, complete_gram, values, j) -
                     min_relative_share * shares[j] * complete_gram))
      return true;
  }
  return false;
}

#define BAYESDYN_INSTANTIATE(S)                                            \
  template Matrix<S> factorize_gram(const Matrix<S>&);                     \
  template bool has_dependent_columns(const Matrix<S>&, const Matrix<S>&); \
  template Matrix<S> subtract_regression(const Matrix<S>&, Matrix<S>&);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
