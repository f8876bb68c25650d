#pragma once

#include <functional>
#include <vector>

#include "bayesdyn/gp/state_space.hpp"

/// Kalman filtering and smoothing of a linear system that Gaussian processes drive. The cost is
/// linear in the number of steps, and cubic in the number of states, the processes' included.
namespace bayesdyn::gp {

/// Times, with their steps sorted into classes of equal length.
struct Grid {
  Grid() = default;
  explicit Grid(RealVector rising_times);

  [[nodiscard]] Index nodes() const { return times.size(); }
  [[nodiscard]] Index steps() const { return times.size() - 1; }

  RealVector times;
  std::vector<double> lengths;
  std::vector<Index> length_class;  ///< For each step, its place in `lengths`.
};

/// At `node`, one block of states forgets its past and takes an independent prior.
struct Restart {
  Index node = 0;
  Index block = 0;
  RealVector mean;
  RealVector sd;
};

/// Blocks of d states that share their forces. Over step n, each block obeys
///   x ← Φ_n x + B_n m_n + c_n + D_n (disturbance · w + shared_disturbance · v) + N(0, slack_n),
/// where m_n lists the moments of the first force, then of the second, and so on; w and v are
/// standard normal, w the block's own and v the same for all blocks. Matrices with a column per
/// step hold that step's values in column-major order. Blocks start at zero.
struct DrivenSystem {
  Grid grid;
  Accuracy accuracy = Accuracy::standard;
  Index block_size = 0;
  RealMatrix observations;        ///< states × nodes: each state with noise, or a gap.
  std::vector<Restart> restarts;  ///< In order of node.
  RealMatrix transitions;         ///< Φ: d² × steps if shared, else (d² · blocks) × steps.
  RealMatrix inputs;              ///< B: (states · moments of all forces) × steps.
  RealMatrix shifts;              ///< c: states × steps.
  RealMatrix disturbances;        ///< D: (states · directions) × steps, or empty.
  RealMatrix slack;               ///< states × steps, or empty.
  RealVector noise_factors{};     ///< On the observations' noise at each node, or empty.

  [[nodiscard]] Index states() const { return observations.rows(); }
  [[nodiscard]] Index blocks() const { return states() / block_size; }
};

/// What a system's evidence is maximised over.
struct Hyperparameters {
  std::vector<Process> forces;
  RealVector noise;  ///< The standard deviation of an observation, for each state of a block.
  double disturbance = 0;
  double shared_disturbance = 0;  ///< Counts only if `disturbance` is positive.
};

/// Each observation's error of prediction from all earlier ones, in order of node, then state.
struct Innovations {
  RealVector error;
  RealVector sd;

  /// Of observations [first, first + count), given the earlier ones.
  [[nodiscard]] double log_likelihood(Index first, Index count) const;
};

/// What the observations up to a node say of its states, and of the moments over the next step.
struct Belief {
  RealVector states;
  RealVector state_variance;
  RealVector moments;
  RealVector level_variance;  ///< Of each force's first moment.
};

/// Called before each step, whose matrices it may then set: that makes the filter an extended one.
using BeforeStep = std::function<void(Index step, const Belief& belief)>;

Innovations filter(const DrivenSystem& system, const Hyperparameters& prior,
                   const BeforeStep& before_step = {});

/// Posterior means given all observations, and on request variances.
struct Smoothed {
  Innovations innovations;
  RealMatrix states;   ///< states × nodes.
  RealMatrix forces;   ///< forces × nodes.
  RealMatrix moments;  ///< (moments of all forces) × steps.
  RealMatrix state_variance;
  RealMatrix force_variance;
};

enum class Variances { skip, compute };

Smoothed smooth(const DrivenSystem& system, const Hyperparameters& prior,
                Variances variances = Variances::skip);

/// A Gaussian over the forces' state-space states, in order, followed by the system's states.
struct JointState {
  RealVector mean;
  RealMatrix covariance;
};

/// The state at `node`, given the observations up to it.
JointState filtered_state(const DrivenSystem& system, const Hyperparameters& prior, Index node);

}  // namespace bayesdyn::gp
