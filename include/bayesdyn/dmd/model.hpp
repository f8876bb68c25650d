#pragma once

#include <optional>
#include <vector>

#include "bayesdyn/data/observed_block.hpp"
#include "bayesdyn/data/timeline.hpp"
#include "bayesdyn/dmd/forced.hpp"
#include "bayesdyn/vmf/factor_prior.hpp"

/// What a fit leaves behind for prediction. Row d of trajectory j is a *series*
///     y(t) = Σ_k a_k φ_k(t) + noise,   φ_k(t) = exp(ω_k (t − t₀)),
/// with t₀ the trajectory's first time. Series are numbered d · trajectories + j.
namespace bayesdyn {

/// What the model describes in place of y. The values are stored in result files.
enum class Transform : std::int8_t {
  none = 0,
  log = 1,    ///< log y, for y ≥ 0.
  logit = 2,  ///< log(y / (1 − y)), for y from 0 to 1.
};

/// One draw of the parameters that all series share.
template <class S>
struct EnsembleMember {
  ComplexVector rates;  ///< ω of each mode: growth + i · angular frequency, per time unit.
  /// W (columns of Φ × r). A series' amplitudes are W u, with Φ's columns scaled to peak at 1.
  Matrix<S> loadings;
  double noise = 0;  ///< σ, after weights and scaling.
};

/// The part of the posterior that every rank holds.
template <class S>
struct SharedPosterior {
  Timeline timeline;   ///< The input's times.
  RealVector elapsed;  ///< The distinct t − t₀ at which anything was observed.
  ModeSet modes;
  std::vector<EnsembleMember<S>> ensemble;  ///< Equally weighted.
  FactorPrior<S> prior;
  Matrix<S> basis;  ///< Orthonormal, elapsed × M; spans Φ for every member.
  /// The largest magnitude of each basis coefficient over all series. Empty if the series are so
  /// few that prediction gains nothing by dropping negligible terms.
  RealVector coefficient_bounds;
  /// For each column of Φ, the factor by which noise that is correlated in time multiplies the
  /// variance of its amplitude.
  RealVector amplitude_inflation;
  /// Set if forces drive the modes. It then replaces the members from `ensemble` to here.
  std::optional<ForcedPosterior<S>> forced{};

  Transform transform = Transform::none;
  /// The angular frequency, per time unit, of the cycle in `RowPosterior::noise_harmonics`.
  double noise_cycle_rate = 0;
  /// The factor on the predictive variance of a value in `RowPosterior::fill_corrections`.
  double fill_variance_factor = 1;

  /// The ensemble's root mean square σ.
  [[nodiscard]] double noise() const {
    if (forced) return std::sqrt(forced->variance);
    double sum = 0;
    for (const EnsembleMember<S>& member : ensemble) sum += member.noise * member.noise;
    return std::sqrt(sum / static_cast<double>(ensemble.size()));
  }
};

/// The part of the posterior that belongs to a range of rows, with one column or entry per series.
template <class S>
struct RowPosterior {
  /// M × series: the observed values, shifted and scaled, projected on the shared basis.
  Matrix<S> coefficients;
  /// Over the elapsed times. Has no rows if each series was observed either always or never.
  PackedMask observed;
  RealVector noise;  ///< Each series' own noise level, in the data's units; NaN if never observed.
  /// The fit saw (y − shift) · scale. Both are empty if it saw y.
  Vector<S> shift;
  RealVector scale;
  /// Each series' stand-in for a distance of 0 from a bound of the transform, or 0 if it never
  /// reaches one. Empty without a transform.
  RealVector censoring_limits{};
  /// 2 × series. At the cycle's phase φ, the predictive variance has the factor
  /// 1 + 2 Re Σ_h c_h exp(i h φ). Has no rows if the noise does not follow a cycle.
  ComplexMatrix noise_harmonics{};
  /// Elapsed times × series: what the regression on the visible rows adds to the model's fill, in
  /// the fit's units, and NaN outside the gaps. Has no rows if there was no such regression.
  Matrix<S> fill_corrections{};
};

}  // namespace bayesdyn
