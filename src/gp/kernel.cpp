#include "bayesdyn/gp/kernel.hpp"

#include "bayesdyn/core/error.hpp"
#include "bayesdyn/linalg/dense.hpp"

namespace bayesdyn::gp {

std::string_view name_of(Kernel kernel) {
  constexpr std::array<std::string_view, 4> names{"rbf", "matern52", "matern32", "matern12"};
  return names.at(static_cast<std::size_t>(kernel));
}

Kernel kernel_named(std::string_view name) {
  for (const Kernel kernel : all_kernels) {
    if (name == name_of(kernel)) return kernel;
  }
  throw InputError("unknown kernel '{}': choose rbf, matern52, matern32 or matern12", name);
}

double correlation(Kernel kernel, double lag) {
  lag = std::abs(lag);
  if (kernel == Kernel::rbf) return std::exp(-lag * lag / 2);
  if (kernel == Kernel::matern12) return std::exp(-lag);
  const double scaled = lag * std::sqrt(kernel == Kernel::matern32 ? 3.0 : 5.0);
  const double quadratic = kernel == Kernel::matern52 ? scaled * scaled / 3 : 0;
  return (1 + scaled + quadratic) * std::exp(-scaled);
}

RealMatrix Process::covariance(const RealVector& times) const {
  RealMatrix result(times.size(), times.size());
  for (Index j = 0; j < times.size(); ++j) {
    for (Index i = j; i < times.size(); ++i) {
      result(i, j) = result(j, i) =
          amplitude * amplitude * correlation(kernel, (times[i] - times[j]) / length_scale);
    }
  }
  return result;
}

RealMatrix Process::factor(const RealVector& times) const {
  const auto [values, vectors] = hermitian_eigen<double>(covariance(times));
  const Index kept = (values.array() > 1e-12 * values[0]).count();
  RealMatrix result = vectors.leftCols(kept);
  for (Index k = 0; k < kept; ++k) result.col(k) *= std::sqrt(values[k]);
  return result;
}

}  // namespace bayesdyn::gp
