#include "lfm/series/solver.hpp"

#include "bayesdyn/core/archive.hpp"
#include "lfm/path.hpp"

namespace bayesdyn::lfm::series {
namespace {

constexpr Index sweeps_per_step = 20;

RealMatrix exact_forces(const Posterior& posterior, const Window& window, Index forces) {
  RealMatrix exact(forces, window.system.grid.nodes());
  for (Index n = 0; n < exact.cols(); ++n) {
    exact.col(n) = forces_at(posterior.force_path, window.origin + window.system.grid.times[n]);
  }
  return exact;
}

}  // namespace

Solver::Solver(const Comm& comm, const Model& model, const Options& options,
               const Posterior& posterior, const Window& window, Index stream, const Saved& saved)
    : comm_(comm),
      options_(options),
      window_(window),
      stream_(stream),
      forces_(model.forces()),
      completed_(model, posterior.kernels.front(), options.series, window),
      ascent_(comm, completed_, options.method == Method::variational, options.series.accelerate) {
  const RealVector& peak = state_.exact_peak =
      completed_.nearest(exact_forces(posterior, window, forces_));
  // Another processor may factorise the forces' prior differently.
  if (saved.exact_peak.size() != peak.size() || !saved.exact_peak.isApprox(peak, 1e-4)) return;
  state_.second_climb = saved.second_climb;
  state_.goal = saved.goal;
  if (!saved.ascent.empty()) Archive{saved.ascent}(ascent_);
  if (!saved.gibbs.empty()) gibbs_.emplace(comm, completed_, saved.gibbs);
}

bool Solver::step() {
  if (gibbs_) {
    sample();
  } else {
    climb();
  }
  return !state_.finished;
}

// The series can stop at a lesser peak. If it does, it goes on from the exact flow's.
void Solver::climb() {
  const bool allowed = std::ssize(ascent_.objective()) <= options_.series.max_steps;
  if (allowed && ascent_.step()) return;
  if (allowed && !std::exchange(state_.second_climb, true) && ascent_.offer(state_.exact_peak))
    return;

  if (options_.method == Method::gibbs) {
    gibbs_.emplace(comm_, completed_, options_, stream_, ascent_.position(), ascent_.covariance());
    set_goal();
    return;
  }
  state_.outcome = {completed_.bands(ascent_.position(), ascent_.covariance()),
                    ascent_.objective(),
                    {},
                    std::ssize(ascent_.objective()) - 1,
                    allowed};
  state_.finished = true;
}

void Solver::set_goal() {
  const SeriesOptions& series = options_.series;
  state_.goal = series.draws.value_or(
      std::min(state_.goal + std::max<Index>(state_.goal / 2, 1000), series.max_sweeps));
}

void Solver::sample() {
  for (Index i = 0; i < sweeps_per_step && gibbs_->sweeps() < state_.goal; ++i) gibbs_->step();
  if (gibbs_->sweeps() < state_.goal) return;
  const Convergence chains = gibbs_->convergence(forces_, window_.own_first, window_.own_end);
  set_goal();
  if (!chains.reached() && gibbs_->sweeps() < state_.goal) return;
  state_.outcome = {gibbs_->bands(), {}, chains, gibbs_->sweeps(), chains.reached()};
  state_.finished = true;
}

Solver::Saved Solver::saved() {
  Saved saved = state_;
  if (saved.finished) return saved;
  if (gibbs_) {
    saved.gibbs = gibbs_->saved();
  } else {
    saved.ascent = archived(ascent_);
  }
  return saved;
}

}  // namespace bayesdyn::lfm::series
