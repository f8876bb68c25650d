#pragma once

#include "bayesdyn/core/random.hpp"
#include "lfm/flow.hpp"

/// The paper's completed model. On a short piece of the record, the Picard map
/// (K z)(t) = z(anchor) + ∫ A(τ) z(τ) dτ is applied M times to a Gaussian process z_0, with noise
/// after each application, and the last iterate is observed. Given the forces, the iterates are a
/// linear Gaussian chain; given the iterates, the forces are Gaussian.
namespace bayesdyn::lfm::series {

/// States are in units of their noise. An iterate lists all states at the first node, then at the
/// second; force values list the first force at all nodes, then the second.
struct Settings {
  Generators generators;
  RealVector centre;  ///< Of z_0.
  RealVector spread;  ///< Of z_0; zero for the constant state.
  Index order = 0;
  double precision = 0;  ///< β.
};

/// Trajectories with one pattern of observations, and so with one set of covariances.
struct Group {
  std::vector<Index> entries;  ///< The observed entries of the last iterate.
  RealVector variance;
  RealMatrix values;          ///< entries × trajectories.
  std::vector<Index> tracks;  ///< The caller's name for each trajectory.
};

/// A log likelihood, with a quadratic in the force values around the present ones.
struct Quadratic {
  double value = 0;
  RealVector gradient;
  RealMatrix curvature;
};

/// Each trajectory's states at a piece's nodes: a column per trajectory, group after group.
struct States {
  RealMatrix mean;
  RealMatrix variance;
};

/// Draws of z_0 … z_M for each group.
using Iterates = std::vector<std::vector<RealMatrix>>;

class Piece {
 public:
  /// The anchor is the middle node. `settings` must outlive the piece.
  Piece(const Settings& settings, const RealVector& times, std::vector<Group> groups);

  [[nodiscard]] Index nodes() const { return weights_.rows(); }
  [[nodiscard]] const std::vector<Group>& groups() const { return groups_; }

  /// The E-step, by Kalman smoothing over the iterates: the marginal log likelihood, its gradient,
  /// and the curvature of the expected complete one. With a covariance of the force values, it is
  /// the variational update, and the value is the bound's share.
  [[nodiscard]] Quadratic expect(const RealVector& forces, const RealMatrix& covariance = {}) const;

  /// The Gauss–Newton curvature of the marginal log likelihood. If `states` is given, it is filled
  /// in for forces of the given covariance.
  RealMatrix information(const RealVector& forces, const RealMatrix& covariance = {},
                         States* states = nullptr) const;

  /// Draws the iterates given the forces, with correlation `carried` to their last values. Returns
  /// the complete log likelihood's gradient and curvature, and the drawn states.
  Quadratic draw(const RealVector& forces, double carried, Iterates& iterates, Random& random,
                 RealMatrix& states) const;

 private:
  class Chain;

  [[nodiscard]] Index size() const { return nodes() * dimension_; }
  [[nodiscard]] Index forces() const { return std::ssize(settings_->generators) - 1; }
  [[nodiscard]] Index trajectories() const;
  [[nodiscard]] RealMatrix picard(const RealVector& forces) const;
  [[nodiscard]] RealMatrix picard_slope(const RealVector& iterate) const;
  [[nodiscard]] RealMatrix penalty_root(const RealMatrix& covariance) const;
  [[nodiscard]] Quadratic quadratic_of(const RealMatrix& second, const RealMatrix& cross) const;

  const Settings* settings_;
  Index dimension_;
  std::vector<Group> groups_;
  RealMatrix weights_;  // W: trapezoid weights from the anchor to each node.
  RealMatrix gram_;     // WᵀW.
  RealVector start_mean_;
  RealMatrix start_root_;
  RealMatrix start_covariance_;
  RealVector noise_;                 // Variances of an iterate's noise.
  std::vector<RealMatrix> crosses_;  // A_rᵀ A_s, at r · forces + s.
};

}  // namespace bayesdyn::lfm::series
