#pragma once

#include <optional>
#include <string>

#include "bayesdyn/core/progress.hpp"
#include "bayesdyn/lfm/posterior.hpp"

namespace bayesdyn::lfm {

/// The last three work on the paper's completed model, a Neumann series whose iterates are latent.
enum class Method { laplace, neumann_em, gibbs, variational };

std::string_view name_of(Method method);
/// Throws InputError for a name that `name_of` does not give.
Method method_named(std::string_view name);

struct SeriesOptions {
  Index order = 5;   ///< M, the number of iterates.
  Index window = 4;  ///< Steps that share an anchor.
  /// Quadrature panels per step. Unset: enough for the rule's error to stay below the noise.
  std::optional<Index> panels;
  /// β σ²: the precision of an iterate, in units of an observation's. Above 1.
  double precision = 4;
  bool accelerate = true;  ///< Extrapolate EM and variational updates (SQUAREM).
  Index max_steps = 500;
  Index chains = 4;
  /// Gibbs sweeps per chain, after warm-up. Unset: until R-hat ≤ 1.01 and ESS ≥ 400.
  std::optional<Index> draws;
  Index max_sweeps = 100'000;
};

struct Options {
  Method method = Method::laplace;
  std::optional<gp::Kernel> kernel;  ///< Unset: chosen by evidence.
  /// Empty: learned. Otherwise one value for all forces or channels, or one for each.
  std::vector<double> length_scale;
  std::vector<double> amplitude;
  std::vector<double> noise;
  /// Whether each trajectory may stray from the model. Unset: chosen by evidence.
  std::optional<bool> discrepancy;
  /// Starting points of the search. Unset: 1 for given matrices, 4 for learned ones.
  std::optional<Index> restarts;
  Index substeps = 1;  ///< Divides the steps that the flow would otherwise take.
  SeriesOptions series;
  std::uint64_t seed = 1;

  /// Throws InputError for values that no data could satisfy.
  void validate() const;
};

/// A learned value with Laplace bounds, or a given one with none.
struct Estimate {
  std::string name;
  Interval value;
};

struct KernelEvidence {
  gp::Kernel kernel = gp::Kernel::rbf;
  double log_evidence = 0;
  double probability = 0;
};

struct Summary {
  Method method = Method::laplace;
  /// The kernels that stayed in the running to the end, the chosen one first.
  std::vector<KernelEvidence> kernels;
  std::vector<Interval> length_scale;          ///< Per force.
  std::vector<Interval> amplitude;             ///< Per force.
  std::vector<Interval> noise;                 ///< Per channel.
  std::optional<Interval> discrepancy;         ///< Each trajectory's own.
  std::optional<Interval> shared_discrepancy;  ///< Common to all trajectories.
  std::vector<Estimate> unknowns;  ///< The system's learned entries or basis coefficients.
  System system;                   ///< With the learned entries filled in.
  double rmse = 0;                 ///< Of the fitted states, over the observed entries.
  Index observed_entries = 0;
  bool converged = true;
  Index steps = 0;  ///< Of the evidence search, of EM, or of each Gibbs chain.
  /// EM's log posterior, or the variational bound, at the start and after each step.
  std::vector<double> objective;
  std::optional<double> max_rhat;  ///< Of Gibbs chains, over the forces.
  std::optional<double> min_ess;
  std::vector<std::string> notes;  ///< What the user must know, in whole sentences.
};

/// The same on every rank, and for any number of ranks.
struct Fit {
  Summary summary;
  RealVector times;  ///< The data's distinct times.
  Bands forces;      ///< forces × distinct times.
  Bands states;      ///< states × snapshots.
  Posterior posterior;
};

/// Collective: every rank passes the same arguments. Time and memory are linear in the number of
/// times. Segments of long records, batches of trajectories, restarts, the series' windows and
/// Gibbs chains are dealt out to the ranks.
Fit fit(const Comm& comm, const System& system, const Observations& data,
        const Options& options = {}, const Progress& progress = {});

}  // namespace bayesdyn::lfm
