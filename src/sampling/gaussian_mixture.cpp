#include "sampling/gaussian_mixture.hpp"

#include "bayesdyn/linalg/dense.hpp"
#include "linalg/products.hpp"

namespace bayesdyn {

std::vector<Peak> fit_gaussian_mixture(const RealMatrix& draws, Index count) {
  constexpr Index step_count = 15;
  // Each component has one pseudo-draw per dimension with this variance, so that none collapses
  // onto a repeated draw.
  constexpr double prior_variance = 0.1;
  const Index dimension = draws.rows();
  const RealMatrix identity = RealMatrix::Identity(dimension, dimension);
  std::vector<Peak> components;
  components.reserve(count);
  for (Index k = 0; k < count; ++k)
    components.push_back({draws.col((2 * k + 1) * draws.cols() / (2 * count)), identity, 0});
  for (Index step = 0; step < step_count; ++step) {
    Eigen::ArrayXXd responsibilities(std::ssize(components), draws.cols());
    for (Index k = 0; const Peak& component : components) {
      const RealMatrix offsets = draws.colwise() - component.centre;
      responsibilities.row(k++) =
          component.log_mass - component.spread.diagonal().array().log().sum() -
          multiply(lower_inverse(component.spread), offsets).colwise().squaredNorm().array() / 2;
    }
    for (auto column : responsibilities.colwise()) {
      column = (column - column.maxCoeff()).exp().eval();
      column /= column.sum();
    }
    components.clear();
    for (Index k = 0; k < responsibilities.rows(); ++k) {
      const RealVector weights = responsibilities.row(k);
      const double total = weights.sum();
      if (total < static_cast<double>(dimension)) continue;
      const RealVector mean = multiply(draws, weights) / total;
      const RealMatrix offsets = (draws.colwise() - mean) * weights.cwiseSqrt().asDiagonal();
      const RealMatrix covariance = (multiply_by_adjoint(offsets, offsets) +
                                     prior_variance * static_cast<double>(dimension) * identity) /
                                    total;
      components.push_back({mean, cholesky(covariance).value(),
                            std::log(total / static_cast<double>(draws.cols()))});
    }
  }
  return components;
}

}  // namespace bayesdyn
