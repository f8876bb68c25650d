#pragma once

#include "lfm/window.hpp"

namespace bayesdyn::lfm {

/// The most probable states and force moments in one window, found by Gauss–Newton with multiple
/// shooting: every node has its own state, the flow is linearised about it, and the Kalman smoother
/// solves the linearised problem. The states start on the data, so errors in the forces do not
/// build up along the record, and the steps' ends meet as the iteration converges.
class Path {
 public:
  Path(const Model& model, Window window);

  [[nodiscard]] const Window& window() const { return window_; }
  /// As last linearised.
  [[nodiscard]] const gp::DrivenSystem& system() const { return window_.system; }

  /// Puts the states on the data, joins them by the drift, and switches the forces off.
  void start(const Parameters& parameters);
  /// Starts afresh from an extended Kalman filter instead. That needs fair parameters, but keeps
  /// hold of states that are seldom or never observed. Returns the filter's log likelihood.
  double track(const Parameters& parameters);
  /// Across a hole in a trajectory the state could have wound round any number of times. So a start
  /// leaves the two sides apart, and this joins them once the forces around the hole are known.
  /// Holes too long to bridge stay apart.
  void join(const Parameters& parameters);
  [[nodiscard]] bool is_apart() const { return bridged_ < 0; }
  /// Takes up a fit. `source` gives each snapshot's place in the fit's data, or −1.
  void resume(const Posterior& posterior, const std::vector<Index>& source);

  /// After `start`: the summed squares of what the drift leaves unexplained, then of what each
  /// force would explain at unit size.
  [[nodiscard]] RealVector unexplained() const;

  void linearise(const Parameters& parameters) { linearise_into(window_.system, parameters); }
  /// Linearises a copy of `system()`, and leaves this path as it is.
  void linearise_into(gp::DrivenSystem& system, const Parameters& parameters) const;

  /// Moves towards the linearised problem's solution.
  void adopt(const gp::Smoothed& solution, const Parameters& parameters);
  /// The last move's largest change of a state, in standard deviations of the noise.
  [[nodiscard]] double change() const { return change_; }

  /// Takes Gauss–Newton steps until one changes less than `tolerance`. From far away, go `loosely`:
  /// the first steps then trust the linearisation less where the steps' ends are far apart.
  void settle(const Parameters& parameters, double tolerance, Index max_steps,
              bool loosely = false);

  /// Of the observations at this window's own nodes.
  [[nodiscard]] double log_likelihood(const gp::Innovations& innovations) const {
    return innovations.log_likelihood(window_.observed_before, window_.observed_within);
  }

  /// The same after linearising anew, or −∞ if the path has overflowed.
  [[nodiscard]] double evidence(const Parameters& parameters);

 private:
  /// Where the linearised flow takes the path over a step, less the next node's state.
  [[nodiscard]] RealVector defect(Index step) const;
  void loosen();

  const Model* model_;
  Window window_;
  RealMatrix states_;   // states × nodes.
  RealMatrix moments_;  // moments × steps.
  RealMatrix last_move_;
  double bridged_ = infinity;  // Holes that are blind for longer stay apart.
  double relaxation_ = 1;
  double change_ = infinity;
};

/// Interpolates `Posterior::force_path`; beyond its ends the forces are zero.
RealVector forces_at(const RealMatrix& path, double time);

}  // namespace bayesdyn::lfm
