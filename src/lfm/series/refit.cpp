#include "lfm/series/refit.hpp"

#include <algorithm>

#include "bayesdyn/core/checkpoint.hpp"
#include "bayesdyn/parallel/gather_values.hpp"
#include "bayesdyn/parallel/partition.hpp"
#include "lfm/segments.hpp"
#include "lfm/series/solver.hpp"

namespace bayesdyn::lfm::series {
namespace {

// The forces' prior is dense within a segment, so short segments keep the cost linear.
constexpr Index segment_length = 128;
constexpr Index segment_overlap = 16;

// The mean, lower and upper bounds side by side; each has the forces above the states, by snapshot.
void enter(const Window& window, const Bands& bands, Index forces, RealMatrix& table) {
  const Index d = window.system.block_size;
  Index first = 0;
  for (const RealMatrix* part : {&bands.mean, &bands.lower, &bands.upper}) {
    for (const auto [snapshot, block, node] : window.placements) {
      if (!window.owns(node)) continue;
      table.col(first + snapshot).head(forces) = part->col(node).head(forces);
      table.col(first + snapshot).tail(d) = part->col(node).segment(forces + block * d, d);
    }
    first += table.cols() / 3;
  }
}

// Segments that have finished keep their last value.
std::vector<double> total_objective(const Comm& comm, const std::vector<Outcome>& outcomes,
                                    Index steps) {
  RealMatrix traces(steps + 1, outcomes.size());
  for (Index j = 0; j < traces.cols(); ++j) {
    const std::vector<double>& trace = outcomes[j].objective;
    for (Index i = 0; i <= steps; ++i) traces(i, j) = trace[std::min(i, outcomes[j].steps)];
  }
  const RealVector total = ordered_sum(comm, traces);
  return {total.begin(), total.end()};
}

void sum_up(const Comm& comm, const std::vector<Outcome>& outcomes, Summary& summary) {
  Convergence chains;
  Index steps = 0;
  bool converged = true;
  for (const Outcome& outcome : outcomes) {
    chains.include(outcome.chains);
    steps = std::max(steps, outcome.steps);
    converged = converged && outcome.converged;
  }
  summary.steps = comm.max(steps);
  if (summary.method == Method::gibbs) {
    summary.max_rhat = comm.max(chains.rhat);
    summary.min_ess = -comm.max(-chains.ess());
  } else {
    summary.objective = total_objective(comm, outcomes, summary.steps);
  }
  if (!comm.any(!converged)) return;
  summary.converged = false;
  summary.notes.push_back(fmt::format("The method {} did not converge in {} steps.",
                                      name_of(summary.method), summary.steps));
}

// The chains of segments in progress are saved while they are this small in all. Beyond that, every
// rank would hold too much, and only finished segments are saved.
constexpr Index most_unfinished_bytes = 1 << 28;

struct SavedSegment {
  Index number = 0;
  Solver::Saved state;

  auto fields() { return std::tie(number, state); }
};

// Solves this rank's `range` of the segments, each together with its `team`. The ranks work for a
// while on their own, and then tell each other how far they have come, for a checkpoint.
std::vector<Outcome> solve_all(const Comm& team, const Comm& across, const Model& model,
                               const Options& options, const Posterior& posterior,
                               const std::vector<Window>& windows, RowRange range,
                               const Progress& progress) {
  const std::string_view phase = name_of(options.method);
  std::vector<Solver::Saved> states(range.total);
  const Checkpoint checkpoint(progress, phase, states);
  std::optional<Solver> solver;
  Index next = range.first;
  const auto work_remains = [&] {
    while (next < range.end() && states[next].finished) ++next;
    return next < range.end();
  };
  double stretch = progress.store() != nullptr ? 0 : infinity;
  while (across.any(work_remains())) {
    std::vector<SavedSegment> news;
    Stopwatch clock;
    all_or_throw(across, [&] {
      while (work_remains()) {
        progress(phase, double(next - range.first) / double(range.count));
        if (!solver) {
          solver.emplace(team, model, options, posterior, windows[next - range.first], next,
                         states[next]);
        }
        if (!solver->step()) {
          states[next] = solver->saved();
          news.push_back({next, states[next]});
          solver.reset();
        }
        if (team.any(clock.seconds() > stretch)) break;
      }
    });
    if (progress.store() == nullptr) continue;

    const double overrun = std::max(clock.lap() - stretch, 0.0);
    SavedSegment unfinished{next, solver ? solver->saved() : Solver::Saved{}};
    if (across.sum(std::ssize(unfinished.state.gibbs)) <= most_unfinished_bytes && solver) {
      news.push_back(std::move(unfinished));
    }
    for (SavedSegment& segment : gather_values(across, news)) {
      states[segment.number] = std::move(segment.state);
    }
    checkpoint.offer();
    // Ranks on different segments also wait for each other's last step.
    const double cost = clock.seconds() + (across.size() > 1 ? overrun : 0);
    stretch = seconds_between_offers(across.size() > 1 ? across : team, cost);
  }
  std::vector<Outcome> outcomes;
  for (Index i = range.first; i < range.end(); ++i)
    outcomes.push_back(std::move(states[i].outcome));
  return outcomes;
}

}  // namespace

void refit(const Comm& comm, const Model& model, const Options& options, const Progress& progress,
           Fit& fit) {
  const auto segments =
      segments_of(model, std::max(segment_length, options.series.window), segment_overlap,
                  model.longest_bridge(fit.posterior.kernels.front()));
  // With few segments all ranks work on each, and share out its pieces or chains.
  const Comm alone;
  const bool by_segment = std::ssize(segments) >= comm.size();
  const Comm& across = by_segment ? comm : alone;
  const std::vector<Window> windows = deal_windows(across, model, model.data(), segments);
  const Index snapshots = model.data().timeline.size();
  RealMatrix table = RealMatrix::Zero(model.forces() + model.states(), 3 * snapshots);
  const std::vector<Outcome> outcomes =
      solve_all(by_segment ? alone : comm, across, model, options, fit.posterior, windows,
                range_of(across, std::ssize(windows)), progress);
  for (std::size_t i = 0; i < windows.size(); ++i) {
    enter(windows[i], outcomes[i].bands, model.forces(), table);
  }
  progress(name_of(options.method), 1);
  across.sum_in_place(table);
  sum_up(across, outcomes, fit.summary);

  // Where a trajectory has no observation in a whole piece, the exact flow's states stand.
  Bands forces;
  Index column = 0;
  for (const auto part : {&Bands::mean, &Bands::lower, &Bands::upper}) {
    forces.*part = table.block(0, column, model.forces(), snapshots);
    const auto states = table.block(model.forces(), column, model.states(), snapshots).array();
    fit.states.*part = states.isNaN().select(fit.states.*part, states);
    column += snapshots;
  }
  fit.forces = forces.columns(distinct_snapshots(model.data().timeline));
}

}  // namespace bayesdyn::lfm::series
