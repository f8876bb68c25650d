#pragma once

#include "bayesdyn/gp/smoother.hpp"

namespace bayesdyn::gp {

/// The Kalman filter, a node at a time. Its state lists the forces' states, then the system's. The
/// mean is kept as a further row below the covariance, so that one product moves both.
class Filter {
 public:
  struct Force {
    const StateSpace* form = nullptr;
    Index first = 0;          ///< Where its states start.
    std::vector<Step> steps;  ///< One for each class of length.
  };

  Filter(const DrivenSystem& system, const Hyperparameters& prior);

  /// Moves to `node`, the next one, and takes in its observations.
  void advance_to(Index node);

  /// At the last node, from which `step` starts.
  [[nodiscard]] Belief belief(Index step) const;

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] Index first_state() const { return first_state_; }
  [[nodiscard]] const std::vector<Force>& forces() const { return forces_; }
  /// The covariance in the first `size` rows, the mean in the next, then padding.
  [[nodiscard]] const RealMatrix& state() const { return state_; }
  /// For each of the last node's observations, Cov(state, innovation) / its standard deviation.
  [[nodiscard]] const RealMatrix& gains() const { return gains_; }
  /// How many observations have been taken in.
  [[nodiscard]] Index observed() const { return observed_; }
  [[nodiscard]] Innovations& innovations() { return innovations_; }

 private:
  void predict(Index step);
  void transform_columns(Index step, bool with_noise);
  void add_force_noise(Index force, const Step& move, Index step);
  void disturb(Index step);
  void restart(const Restart& start);
  void update(Index node);

  const DrivenSystem& system_;
  const Hyperparameters& prior_;
  std::vector<Force> forces_;
  Index moments_ = 0;
  Index first_state_ = 0;
  Index size_ = 0;
  Index observed_ = 0;
  std::size_t next_restart_ = 0;
  RealMatrix state_;
  RealMatrix moved_;
  RealMatrix with_moments_;  ///< Covariances with the step's moments.
  RealMatrix inputs_;        ///< One force's part of B, in the rows of the system's states.
  RealMatrix gains_;
  Innovations innovations_;
};

}  // namespace bayesdyn::gp
