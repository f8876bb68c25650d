#pragma once

#include "bayesdyn/sampling/sampler.hpp"
#include "dmd/exponential/local_optimum.hpp"
#include "dmd/exponential/unresolved_pairs.hpp"

namespace bayesdyn {

/// Whether chains could run on the exact likelihood, whose sweeps grow with the dimension.
inline bool is_sampling_affordable(double likelihood_flops, Index dimension) {
  return likelihood_flops * static_cast<double>(dimension) < tuning.max_operations;
}

/// The density that the sampler sees. Each point belongs to its nearest optimum, whose labels it
/// must match and whose likelihood it uses, rescaled about the optimum by the widening (Chandler
/// and Bate 2007) with its mass kept. Under the stability constraint, growth rates are sampled as
/// √−g. Otherwise unresolved pairs are sampled in the coordinates of `UnresolvedPair`.
template <class S>
class Posterior {
 public:
  /// One sandwich map for each optimum. Where the likelihood is expensive, its quadratic expansions
  /// stand in if exact values at draws from them agree, or if it is not affordable. Collective over
  /// the data's holders. If `is_local`, each rate stays within half a Fourier frequency, or its
  /// growth rate, of the optima: the posterior is then conditional on the lines that a search
  /// selected.
  Posterior(const Problem<S>& problem, std::vector<LocalOptimum<S>> optima,
            const std::vector<RealMatrix>& adjustments, bool is_local);

  [[nodiscard]] Target target() const;
  [[nodiscard]] std::vector<Peak> peaks() const;
  [[nodiscard]] bool uses_surrogate() const { return surrogate_; }
  /// Whether exact values agreed with the surrogate.
  [[nodiscard]] bool is_verified() const { return is_verified_; }

  /// From the sampler's coordinates to the likelihood's.
  [[nodiscard]] RealVector transform_to_constrained(RealVector point) const {
    return transform_with_jacobian(std::move(point)).first;
  }
  [[nodiscard]] Index nearest(const RealVector& constrained_point) const;
  [[nodiscard]] const std::vector<LocalOptimum<S>>& get_optima() const { return optima_; }
  [[nodiscard]] const Box& box() const { return box_; }

 private:
  struct CurvatureAdjustment {
    RealMatrix map;
    RealMatrix inverse;
    double log_determinant;
    RealMatrix metric;  // Over the rates: the widened posterior's precision.
  };

  [[nodiscard]] RealVector square_growth_rates(RealVector point) const;
  // With the logarithm of the Jacobian.
  [[nodiscard]] std::pair<RealVector, double> transform_with_jacobian(RealVector point) const;
  [[nodiscard]] double log_density(const RealVector& point) const;
  [[nodiscard]] RealVector compute_unadjusted_offset(Index optimum,
                                                     const RealVector& constrained_point) const;
  [[nodiscard]] Evaluation approximate(Index optimum, const RealVector& point) const;
  [[nodiscard]] bool is_quadratic(const LocalOptimum<S>& optimum) const;

  const Problem<S>& problem_;
  std::vector<LocalOptimum<S>> optima_;
  std::vector<CurvatureAdjustment> adjustments_;
  Box box_;
  std::vector<Index>
      sqrt_transformed_indices_;  // The growth rates that are sampled as square roots.
  std::vector<UnresolvedPair> unresolved_pairs_;
  bool surrogate_ = false;
  bool is_verified_ = false;
};

}  // namespace bayesdyn
