#include "vmf/analytic.hpp"

#include <optional>
#include <utility>

namespace bayesdyn {
namespace {

// With L ≤ M the matrix's sides, α = L / M and x = γ² / (M σ²), a kept component has
// γ γ̂ = M σ² τ, where τ is the larger root of x = (1 + τ)(1 + α / τ). It leaves
// γ² − γ γ̂ = M σ² (1 + α + α / τ) unexplained, a form that does not cancel.
std::optional<AnalyticVmf> keeping(const RealVector& kept, double tail, double shorter,
                                   double longer) {
  const double aspect = shorter / longer;
  Eigen::ArrayXd tau = Eigen::ArrayXd::Constant(kept.size(), infinity);
  double variance = 0;
  for (int iteration = 0; iteration < 500; ++iteration) {
    const double freedom = longer * (shorter - (1 + aspect + aspect / tau).sum());
    if (freedom <= 0) return {};
    const double previous = std::exchange(variance, tail / freedom);
    const Eigen::ArrayXd excess = kept.array() / (longer * variance) - 1 - aspect;
    if ((excess < 2 * std::sqrt(aspect)).any()) return {};
    tau = (excess + (excess.square() - 4 * aspect).sqrt()) / 2;
    if (variance - previous < 1e-14 * variance) break;
  }
  const double cost = (longer * tau.log1p() + shorter * (tau / aspect).log1p()).sum();
  return AnalyticVmf{variance, longer * variance * tau,
                     shorter * longer * (std::log(variance) + 1) + cost};
}

}  // namespace

AnalyticVmf analytic_vmf(const RealVector& energies, Index rows, Index times, Index max_rank,
                         double variance_floor) {
  const auto shorter = static_cast<double>(std::min(rows, times));
  const auto longer = static_cast<double>(std::max(rows, times));
  AnalyticVmf best{.strengths = {}, .scaled_free_energy = infinity};
  for (Index rank = 0; rank <= std::min(max_rank, energies.size()); ++rank) {
    const double tail =
        energies.tail(energies.size() - rank).sum() + shorter * longer * variance_floor;
    const auto solution = keeping(energies.head(rank), tail, shorter, longer);
    if (solution && solution->scaled_free_energy < best.scaled_free_energy) best = *solution;
  }
  return best;
}

}  // namespace bayesdyn
