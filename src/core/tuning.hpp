#pragma once

#include "bayesdyn/core/types.hpp"

namespace bayesdyn {

/// The constants that decide the statistical answer of `fit`. Each is a prior, a false-alarm level
/// or a resource limit. Convergence tolerances and guards against rounding error, which change an
/// answer by a negligible share of its uncertainty, are defined where they are used.
struct Tuning {
  // False-alarm levels.

  /// The probability, for each record, of a spurious line, level shift, outlier or serial
  /// correlation. Each test divides it by the number of alternatives that were searched.
  double false_alarm_level = 0.01;
  /// The level at which a periodogram peak becomes a candidate, which must then pass that test.
  double proposal_level = 0.1;

  // Priors.

  /// The scale of the growth rate's Cauchy prior, in e-folds per record.
  double growth_scale = 2;
  /// That prior is truncated at this many e-folds per step.
  double max_growth_per_step = 6;
  /// The prior probability of exactly zero growth, and of an exact harmonic.
  double point_mass_probability = 0.5;
  /// Sums and differences of this many strongest lines' frequencies count as harmonics.
  Index harmonic_parent_count = 3;
  /// The noise spectrum is taken to be smooth over this many Fourier frequencies.
  Index spectrum_smoothing_bins = 41;
  /// A forced eigenvalue with a higher damping ratio has no distinct peak, and is not listed.
  double max_damping_ratio = 1.0 / 3;
  /// No field follows a linear model exactly. The line search takes its noise variance to be at
  /// least this share of the median squared change from one snapshot to the next.
  double min_discrepancy_share = 1e-4;
  /// A trend's slope decays by one e-fold in this many record lengths.
  double slope_decay_records = 10;
  /// With a rank given, the log prior odds against each mode, and those for that very rank.
  double mode_log_prior_penalty = 3;
  double requested_rank_log_prior_bonus = 2.5;
  /// Of a modulated oscillation's phase and log amplitude, one diffuses at least this many times as
  /// fast as the other. Under an additive force the two rates are equal.
  double min_diffusion_ratio = 10;
  /// It stays within this share of its mean frequency.
  double max_modulation_bandwidth = 0.2;
  /// Modes that are parts of it, or of one split pole, have patterns with at least this cosine.
  double min_pattern_cosine = 0.9;
  /// The log prior odds against each coefficient of the sandwich adjustment's autoregressions.
  double coefficient_log_prior_penalty = 1.7;

  // Resource limits.

  /// The snapshots that each regressor, or an estimate of a variance, needs.
  Index snapshots_per_regressor = 8;
  /// The most factors whose noise the line search models jointly.
  Index max_coupled_factors = 20;
  /// The most factors that forced states may drive. Twice as many states may be hidden.
  Index max_observed_states = 40;
  /// The most values in a window of lags: factors × lags.
  Index max_window_size = 400;
  /// The most lags in the noise model of the line search.
  Index max_lag_order = 64;
  /// The most lags of an autoregression that is pooled over many series.
  Index max_pooled_order = 12;
  /// Longer gaps, in steps, divide a record into separate spans. Shorter ones are imputed.
  Index max_imputed_gap = 32;
  /// The entries in the sample of rows on which noise levels and fills are calibrated.
  Index sampled_entries = 1 << 18;
  /// Bands in the gaps of few rows are cross-validated if the gaps are this long on average.
  double min_validated_gap = 3;
  /// The blocks of the jackknife and of cross-validation.
  Index block_count = 16;
  /// The most rounds of proposing and pruning lines.
  Index max_search_rounds = 8;
  /// A round adds at most so many candidates that snapshots × columns² stays below this. Past this
  /// many operations, a Kalman filter settles for a coarser steady state. Chains run
  /// on the exact likelihood only if its operations times the dimension are below it.
  double max_operations = 3e7;
  /// The most local optima that the chains cover.
  Index max_optima = 8;
  /// With uneven times, frequencies are searched up to this multiple of the Nyquist frequency.
  double max_nyquist_multiple = 4;
};

inline constexpr Tuning tuning;

/// The block means on which a trend is tested.
inline constexpr Index trend_block_count = 4 * tuning.block_count;
/// The most eigenvalues that any fit has.
inline constexpr Index max_supported_rank = 200;
/// An optimum with this much less log posterior than the best has no share in the draws.
inline constexpr double negligible_log_mass = 12;

}  // namespace bayesdyn
