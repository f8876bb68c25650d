#include "bayesdyn/sampling/sampler.hpp"

#include <algorithm>

#include "bayesdyn/core/checkpoint.hpp"
#include "sampling/replicas.hpp"

namespace bayesdyn {
namespace {

constexpr Index pilot_sweeps = 25;
constexpr Index first_draws = 500;
constexpr Index most_draws = 1000;
constexpr Index most_rungs = 5;

// Whether a ladder of temperatures, or a mixture that is fitted to the draws, can help.
bool has_few_dimensions(const Trace& trace) { return trace.values.rows() <= 20; }

Convergence diagnose_trace(const Trace& trace, const Target& target) {
  Convergence worst;
  for (Index i = 0; i < target.monitored.value_or(trace.values.rows() - 1); ++i) {
    worst.include(diagnose(trace.values.row(i).transpose(), trace.chains));
  }
  return worst;
}

// Each chain of `first` continued by `second`, then thinned to every `stride`-th draw.
Trace joined(const Trace& first, const Trace& second, Index stride) {
  const Index head = first.per_chain();
  const Index length = (head + second.per_chain()) / stride;
  Trace result{RealMatrix(first.values.rows(), first.chains * length), first.chains};
  for (Index c = 0; c < first.chains; ++c) {
    for (Index i = 0; i < length; ++i) {
      const Index from = (i + 1) * stride - 1;
      result.values.col(c * length + i) =
          from < head ? first.values.col(c * head + from)
                      : second.values.col(c * second.per_chain() + from - head);
    }
  }
  return result;
}

// Doubles the length of warm-up until the chains mix well, and returns the sweeps per effective
// draw.
double warm_up(Replicas& replicas, const Target& target, const SamplerOptions& options) {
  replicas.add_rungs(options.rungs.value_or(1) - 1);
  replicas.run("warm-up", pilot_sweeps, 1);
  const bool peaks_suffice = replicas.rungs() == 1 && replicas.jump_acceptance() > 0.65;
  replicas.adapt();
  if (peaks_suffice) return 1;

  constexpr Index draws = 125;
  const Index longest = std::max<Index>(options.max_sweeps / 10, 4 * draws);
  double sweeps_per_draw = 1;
  for (Index thinning = 1; draws * thinning <= longest; thinning *= 2) {
    const Trace trace = replicas.run("warm-up", draws, thinning);
    const Convergence mixing = diagnose_trace(trace, target);
    sweeps_per_draw = static_cast<double>(trace.values.cols() * thinning) / mixing.bulk_ess;
    replicas.adapt();
    replicas.refit_proposal(trace, mixing.bulk_ess, thinning > 1 && has_few_dimensions(trace));
    const bool ladder_settled = replicas.rungs() == 1 || thinning >= 8;
    if (ladder_settled && mixing.ess() >= 25.0 * options.chains && mixing.rhat < 1.05) break;
    // In many dimensions, the few rungs that we can afford would all be nearly cold.
    const bool stuck =
        thinning >= 8 && mixing.bulk_ess < 10.0 * options.chains && has_few_dimensions(trace);
    const bool another_stage = 2 * draws * thinning <= longest;
    if (stuck && another_stage && !options.rungs && replicas.rungs() < most_rungs) {
      replicas.add_rungs(2);
    }
  }
  return sweeps_per_draw;
}

// Saved chains go on only if they ran on the same peaks, but for rounding. Everything between two
// runs of the replicas then follows from the saved ones.
std::vector<Peak> saved_peaks(const Comm& comm, const std::vector<Peak>& peaks,
                              const Progress& progress) {
  const auto alike = [](const Peak& a, const Peak& b) {
    if (a.centre.size() != b.centre.size()) return false;
    const Eigen::ArrayXd room = 0.01 * a.spread.rowwise().norm();
    return ((a.centre - b.centre).array().abs() <= room).all() &&
           ((a.spread - b.spread).rowwise().norm().array() <= room).all();
  };
  std::vector<Peak> saved;
  const Checkpoint checkpoint(progress, "peaks", saved);
  if (checkpoint.restored() && !comm.any(!std::ranges::equal(saved, peaks, alike))) return saved;
  saved = peaks;
  checkpoint.offer();
  return saved;
}

}  // namespace

Samples sample(const Comm& comm, const Target& target, const std::vector<Peak>& peaks,
               const SamplerOptions& options, const Progress& progress) {
  Replicas replicas(comm, target, saved_peaks(comm, peaks, progress), options, progress);
  const double sweeps_per_draw = warm_up(replicas, target, options);

  const Index draws = options.draws.value_or(std::min(first_draws, options.max_sweeps));
  Index thinning = std::max<Index>(
      std::min(static_cast<Index>(sweeps_per_draw / 2), options.max_sweeps / draws), 1);
  Index sweeps = draws * thinning;
  Trace trace = replicas.run("sampling", draws, thinning);
  Convergence convergence = diagnose_trace(trace, target);
  const auto worth_going_on = [&] {
    const bool hopeless =
        sweeps >= options.max_sweeps / 8 && convergence.ess() * options.max_sweeps < 100.0 * sweeps;
    return !convergence.reached() && !hopeless && sweeps + 2 * thinning <= options.max_sweeps;
  };
  while (!options.draws && worth_going_on()) {
    // Warm-up can miss a long tail, which then shows as slow mixing at a single temperature.
    if (replicas.rungs() == 1 && !options.rungs && has_few_dimensions(trace) &&
        sweeps >= options.max_sweeps / 8 && 2 * sweeps <= options.max_sweeps &&
        sweeps >= 4 * first_draws) {
      replicas.refit_proposal(trace, convergence.bulk_ess, true);
      replicas.add_rungs(2);
      warm_up(replicas, target, options);
      trace = replicas.run("sampling", draws, thinning);
      sweeps += draws * thinning;
      convergence = diagnose_trace(trace, target);
      continue;
    }
    // The proposal changes a bounded number of times, so the chains keep their limit.
    if (has_few_dimensions(trace)) {
      replicas.adapt();
      replicas.refit_proposal(trace, convergence.bulk_ess, true);
    }
    const Index more = std::min(trace.per_chain(), (options.max_sweeps - sweeps) / thinning);
    const Index stride = trace.per_chain() + more > most_draws && more == trace.per_chain() ? 2 : 1;
    trace = joined(trace, replicas.run("sampling", more, thinning), stride);
    sweeps += more * thinning;
    thinning *= stride;
    convergence = diagnose_trace(trace, target);
  }

  const Index dimension = trace.values.rows() - 1;
  return {trace.values.topRows(dimension),
          trace.values.row(dimension).transpose(),
          trace.per_chain(),
          sweeps,
          convergence,
          replicas.acceptance(),
          replicas.temperatures(),
          replicas.swap_rates()};
}

}  // namespace bayesdyn
