#pragma once

#include <vector>

#include "bayesdyn/data/timeline.hpp"

/// Latent force models: x′ = (A₀ + Σ A_r g_r(t)) x + S g(t) + b, where the forces g are independent
/// Gaussian processes that all trajectories share, and some states are seen with Gaussian noise.
namespace bayesdyn::lfm {

/// The value of an entry that is to be learned.
inline constexpr double unknown = gap;

inline constexpr Index max_states = 128;
inline constexpr Index max_forces = 32;
inline constexpr Index max_unknowns = 512;

/// The matrices of a model. An unknown diagonal entry of a drift that is otherwise given is a decay
/// rate, and stays negative.
struct System {
  RealMatrix drift;                        ///< A₀.
  std::vector<RealMatrix> multiplicative;  ///< The A_r.
  RealMatrix additive;                     ///< S, with a column per additive force; or empty.
  RealVector offset;                       ///< b, or empty.
  /// If there is a basis, a wholly unknown A₀ or A_r is learned as a combination of its matrices.
  std::vector<RealMatrix> basis;
  /// Whether force r acts through both A_r and column r of S. If not, the multiplicative forces
  /// come first and the additive ones follow.
  bool shared_forces = false;
  /// The state that each channel of the data measures. Empty: channel i measures state i.
  std::vector<Index> observed;

  [[nodiscard]] Index states() const { return drift.rows(); }
  [[nodiscard]] Index forces() const {
    return shared_forces ? additive.cols() : std::ssize(multiplicative) + additive.cols();
  }
  [[nodiscard]] Index state_of(Index channel) const {
    return observed.empty() ? channel : observed[channel];
  }

  /// Throws InputError unless the shapes agree with each other and with the data's channels.
  void validate(Index channels) const;
};

/// A basis of the skew n × n matrices, whose flows keep |x| constant.
std::vector<RealMatrix> skew_basis(Index n);

/// Every rank holds all of the data: a latent force model has few channels.
struct Observations {
  Timeline timeline;
  RealMatrix values;  ///< channels × snapshots; gaps are NaN.
};

}  // namespace bayesdyn::lfm
