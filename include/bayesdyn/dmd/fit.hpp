#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bayesdyn/core/progress.hpp"
#include "bayesdyn/data/snapshots.hpp"
#include "bayesdyn/dmd/model.hpp"

namespace bayesdyn {

enum class Prior {
  centred,  ///< Spatial factors have zero mean, with scales learned from the data.
  vmf,      ///< The paper's: VMF's posterior serves as the prior.
};

enum class Offset { automatic, on, off };

enum class Forcing {
  automatic,       ///< Whichever of the others predicts held-out values best.
  none,            ///< Fixed exponentials.
  additive,        ///< White forces drive the modes, and a damped background.
  multiplicative,  ///< Smooth forces modulate each oscillation's frequency and growth.
};

enum class NoiseSharing {
  per_row,  ///< Each row has a noise level of its own, so that no row's unit matters.
  shared,   ///< The first paper's single level.
};

enum class OutlierPolicy {
  automatic,  ///< Gross errors, markers and stuck sensors are found and left out.
  keep,       ///< Every value is fitted.
};

/// How a mode's posterior was obtained.
enum class Inference {
  mcmc,      ///< Replica-exchange Metropolis.
  gaussian,  ///< A Gaussian approximation.
};

struct FitOptions {
  /// The number of eigenvalues. Those that the data cannot support are left out, with a note.
  /// Unset: chosen by evidence, up to `max_rank`.
  std::optional<Index> rank{};
  Index max_rank = 200;  ///< The most eigenvalues to list; the strongest are kept.
  Offset offset = Offset::automatic;
  Prior prior = Prior::centred;
  /// Forces need the centred prior with a learned covariance; otherwise `automatic` means none.
  Forcing forcing = Forcing::automatic;
  /// Under VMF's prior, take the snapshots to be independent, as the paper's equation 17 does.
  bool per_time = false;
  bool scale = false;   ///< Give every row unit variance, for channels in different units.
  bool stable = false;  ///< Allow no growing mode.
  bool widen = true;    ///< Adjust the intervals for correlated residuals.
  /// Fixes the prior variance of every series' amplitude along each orthonormalised mode, instead
  /// of learning their covariance. For complete data under the centred prior.
  std::optional<double> amplitude_variance{};
  Index chains = 4;
  /// Draws per chain. Unset: sample until R-hat ≤ 1.01 and ESS ≥ 400, or until `max_sweeps`.
  std::optional<Index> draws{};
  Index max_sweeps = 50'000;  ///< Per chain, after warm-up.
  std::uint64_t seed = 1;
  /// The most bytes on a rank for the rows' results. Beyond it, see `Fit::slabs`.
  double row_memory = infinity;
  bool rebalance = true;  ///< Move rows with gaps between the ranks, to even out the work.
  NoiseSharing noise =
      NoiseSharing::per_row;  ///< `scale`, `amplitude_variance` and VMF's prior imply `shared`.
  OutlierPolicy outliers = OutlierPolicy::automatic;  ///< VMF's prior implies `keep`.
  Transform transform = Transform::none;              ///< For real data.

  /// Throws InputError for values that no data could satisfy.
  void validate() const;
};

struct ModeSummary {
  ModeKind kind = ModeKind::pair;
  Interval frequency;        ///< Cycles per time unit.
  Interval growth;           ///< E-folds per time unit.
  Interval damping_ratio{};  ///< −growth / |growth + 2πi · frequency|.
  Inference inference = Inference::mcmc;
  /// The mode's root mean square over all rows at the first time, in the data's units.
  Interval amplitude;
  /// What drives this mode. If anything does, `amplitude` is its average over the record.
  Forcing forcing = Forcing::none;
  /// An additive force's strength: the amplitude that it would build up, undamped, in one time
  /// unit.
  Interval strength{};
  /// Under multiplicative forces, the instantaneous frequency's standard deviation over the record.
  double drift = 0;
  double variance_share = 0;  ///< Of the variance that the modes explain.
  double widening = 1;        ///< The factor on the intervals, from correlated residuals.
  /// The maximum over frequency and growth. NaN, as is `ess`, if no chain sampled this mode.
  double rhat = gap;
  double ess = gap;  ///< The minimum of bulk and tail, for frequency and growth.
};

/// Column chain · per_chain + i holds draw i of a chain. Rows are modes.
struct Draws {
  Index chains = 0;
  Index per_chain = 0;
  RealMatrix frequency;
  RealMatrix growth;
  RealVector noise;        ///< σ, after weights and scaling.
  RealVector log_density;  ///< Up to a constant.
};

struct FitDiagnostics {
  bool converged = true;  ///< Both the chains and variational EM, of those that ran.
  /// The number of chains that ran. If 0, the figures on chains are NaN, 0 or empty.
  Index chains = 0;
  Index em_steps = 0;        ///< Of variational EM; 0 if it did not run.
  bool em_converged = true;  ///< False if it stopped at its step limit.
  /// Over the parameters that the chains sampled.
  double max_rhat = gap;
  double min_bulk_ess = gap;
  double min_tail_ess = gap;
  Index sweeps = 0;         ///< Per chain, after warm-up.
  double acceptance = gap;  ///< Of moves at temperature 1.
  std::vector<double> temperatures;
  std::vector<double> swap_rates;    ///< Between neighbouring temperatures.
  std::vector<double> peak_weights;  ///< The share of the draws at each peak of the posterior.
  bool surrogate = false;            ///< The chains ran on a quadratic expansion of the likelihood.
  /// Exact values agreed with it. If not, the exact likelihood was too expensive to sample.
  bool surrogate_verified = false;
};

struct RankChoice {
  bool automatic = true;
  Index subspace = 0;  ///< The spatial rank that VMF's empirical Bayes keeps.
  /// The ranks that were compared, and the log evidence of each less that of the chosen one.
  std::vector<Index> ranks;
  std::vector<double> log_evidence;
  double probability = 1;  ///< Of the chosen rank, among those compared.
  bool drifting =
      false;  ///< Modes were added, against the evidence, for an oscillation that drifts.

  auto fields() {
    return std::tie(automatic, subspace, ranks, log_evidence, probability, drifting);
  }
};

struct ForcingChoice {
  Forcing chosen = Forcing::none;
  bool automatic = false;
  /// The root mean square error in held-out blocks of snapshots, after weights and scaling. NaN for
  /// a model that was not tried.
  double held_out_none = gap;
  double held_out_additive = gap;
  double held_out_multiplicative = gap;
  Index background = 0;         ///< The number of damped, forced components that are no modes.
  double background_share = 0;  ///< Of the variance that they and the modes explain.
};

/// The slow, non-oscillating part of the signal.
struct TrendSummary {
  /// The mean slope over the rows and the record, level shifts excluded, in the data's units per
  /// time unit. Of the real part, for complex data.
  Interval slope;
  double variance_share = 0;         ///< Of the variance that the model explains.
  std::vector<double> level_shifts;  ///< The time of the first snapshot after each shift.
};

/// In the variable's own unit, after any transform.
struct VariableSummary {
  double rmse = 0;   ///< Of the posterior mean over the valid entries.
  double noise = 0;  ///< The root mean square of its series' noise levels.
  Index outlier_count = 0;
};

/// A value that was left out of the fit.
struct OutlierPosition {
  Index row = 0;  ///< Over all ranks.
  Index snapshot = 0;

  auto fields() { return std::tie(row, snapshot); }
};

struct FitSeconds {
  double read = 0;  ///< Reading the rows and reducing them to statistics.
  double vmf = 0;
  double search = 0;
  double forces = 0;
  double sample = 0;
  double modes = 0;
};

/// The same on every rank, apart from the timings.
struct FitSummary {
  Index rank = 0;  ///< The number of eigenvalues used.
  bool offset = false;
  std::vector<ModeSummary> modes;  ///< Strongest first; a conjugate pair appears once.
  Interval noise;                  ///< σ, after weights and scaling.
  double rmse = 0;                 ///< Of the posterior mean over the observed entries.
  /// The share of the variance that the modes explain: about each row's mean if there is an offset,
  /// about zero if not.
  double explained_variance = 0;
  double widening = 1;  ///< The largest over the modes.
  Index rows = 0;
  Index observed_rows = 0;
  Index observed_entries = 0;  ///< Outliers included.
  std::vector<VariableSummary> variables;
  Index outlier_count = 0;
  std::vector<OutlierPosition> first_outliers;  ///< Up to 100, in the order of the rows.
  RankChoice rank_choice;                       ///< Among fixed exponentials.
  ForcingChoice forcing;
  std::optional<TrendSummary> trend{};
  /// The frequencies of significant periodogram peaks in the innovations, strongest first.
  std::vector<double> unexplained_peaks;
  FitDiagnostics diagnostics;
  /// What the user must know, in whole sentences: a reduced rank, a poor fit, fast growth.
  std::vector<std::string> notes;
  FitSeconds seconds;
};

/// Amplitudes at each trajectory's first time, in the data's units: one column per local series,
/// one row per mode, then one for the offset if there is one. The fitted field is Σ_k mean_k
/// exp(ω_k (t − t₀)), or its real part for real data. Series never observed hold NaN.
struct SpatialModes {
  ComplexMatrix mean;
  RealMatrix sd;  ///< √E|a − mean|².
};

/// The results of a rank's rows, computed anew from the data for each part that is asked for.
template <class S>
struct RowSlabs {
  Index rows = 0;  ///< As many as fit in memory at once.
  /// For rows [first, first + count). Does not communicate; the data must still exist.
  std::function<void(Index first, Index count, RowPosterior<S>&, SpatialModes&)> compute;
};

template <class S>
struct Fit {
  FitSummary summary;
  Draws draws;
  SharedPosterior<S> shared;
  RowPosterior<S> rows;  ///< This rank's.
  SpatialModes spatial;  ///< This rank's.
  /// Set on every rank, in place of those two, if any would exceed `FitOptions::row_memory`.
  std::optional<RowSlabs<S>> slabs{};
  std::vector<OutlierPosition> outliers{};  ///< This rank's, in the order of the rows.
};

/// Bayesian DMD. Collective. Complete data are read twice, and cost O(DT · min(D, T) / ranks).
template <class S>
Fit<S> fit(const Comm& comm, const Snapshots<S>& data, const FitOptions& options = {},
           const Progress& progress = {});

}  // namespace bayesdyn
