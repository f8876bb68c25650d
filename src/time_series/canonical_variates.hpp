#pragma once

#include <optional>

#include "time_series/lattice.hpp"

/// Subspace identification by canonical variate analysis (Larimore 1990). With c channels z and n
/// states x,
///     z_t = ρ z_{t−1} + C x_t + e_t,    x_{t+1} = A x_t + w_t,
/// where e and w are white and correlated with each other. The states are the combinations of the
/// last p values that best predict the next p values of z_t − ρ z_{t−1}.
namespace bayesdyn {

/// The Gram matrix of windows of 2p consecutive values, in the layout of `compute_lag_gram`.
template <class S>
struct WindowMoments {
  Matrix<S> gram;
  Index channels = 1;
  double window_count = 0;
  double observed_share = 1;

  [[nodiscard]] Index get_lag_count() const { return gram.rows() / channels / 2; }
};

template <class S>
struct SubspaceModel {
  S persistence = 0;     ///< ρ.
  Matrix<S> transition;  ///< A.
  Matrix<S> output;      ///< C.
  Matrix<S> noise;       ///< The covariance of [e; w].
  /// The states x_t are the row [z_{t−1}, ..., z_{t−p}] times this.
  Matrix<S> state_map;
  /// The innovation e_t is the row [z_t, ..., z_{t−p}] times this.
  Matrix<S> innovation_filter;
  /// log(1 − r²) for each state's canonical correlation r, over the same at the edge of white
  /// noise.
  RealVector predictability;
  double criterion = 0;  ///< Akaike's, of the one-step prediction.

  [[nodiscard]] Index states() const { return transition.rows(); }
};

/// The states have unit covariance. Unless `state_count` is given, there is one for each squared
/// canonical correlation above 4 q (1 − q), where q = c p / windows: the upper edge of their
/// distribution for white noise (Wachter 1980), up to twice `tuning.max_observed_states`.
template <class S>
SubspaceModel<S> fit_subspace_model(const WindowMoments<S>& moments, S persistence,
                                    std::optional<Index> state_count = {});

/// A model with the series that it was fitted to.
template <class S>
struct SubspaceFit {
  /// Chooses p as twice the order of the best autoregression. If `may_persist`, ρ is the pooled
  /// lag-one coefficient where that saves states and forecasts as well as ρ = 0. `series` is nodes
  /// × c, of zero mean, with NaN in its gaps. `variance_floor` is added to each channel's variance.
  SubspaceFit(const Matrix<S>& series, const Lattice& lattice, double variance_floor,
              bool may_persist);

  /// Over some of the windows, each given by its last node. The mean over the imputations.
  /// With a lattice, collective over its ranks.
  [[nodiscard]] WindowMoments<S> compute_moments(const std::vector<Span>& window_ends,
                                                 const Lattice* lattice = nullptr) const;
  /// The same over all windows but these.
  [[nodiscard]] WindowMoments<S> compute_moments_without(
      const std::vector<Span>& window_ends) const;

  std::vector<Matrix<S>> imputations;  ///< The series alone if it has no gaps.
  Matrix<S> conditional_mean;
  double observed_share = 1;
  double floor = 0;
  Index lag_count = 0;  ///< p; 0 if the spans are too short for any.
  std::vector<Span> windows;
  WindowMoments<S> moments;
  SubspaceModel<S> model;
};

}  // namespace bayesdyn
