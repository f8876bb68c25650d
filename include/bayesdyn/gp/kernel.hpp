#pragma once

#include <array>
#include <string_view>

#include "bayesdyn/core/types.hpp"

namespace bayesdyn::gp {

/// Stationary kernels, smoothest first.
enum class Kernel { rbf, matern52, matern32, matern12 };

inline constexpr std::array all_kernels{Kernel::rbf, Kernel::matern52, Kernel::matern32,
                                        Kernel::matern12};

std::string_view name_of(Kernel kernel);
/// Throws InputError for a name that `name_of` does not give.
Kernel kernel_named(std::string_view name);

/// The correlation at a lag given in length-scales; exp(−lag²/2) for the RBF kernel.
double correlation(Kernel kernel, double lag);

/// A Gaussian process of zero mean.
struct Process {
  Kernel kernel = Kernel::rbf;
  double length_scale = 1;
  double amplitude = 1;  ///< The standard deviation at any time.

  [[nodiscard]] RealMatrix covariance(const RealVector& times) const;
  /// L with L Lᵀ = covariance(times), from the eigenvectors that carry any variance. O(n³).
  [[nodiscard]] RealMatrix factor(const RealVector& times) const;
};

}  // namespace bayesdyn::gp
