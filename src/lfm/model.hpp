#pragma once

#include <string>

#include "bayesdyn/lfm/posterior.hpp"
#include "lfm/flow.hpp"
#include "lfm/scales.hpp"

namespace bayesdyn::lfm {

/// In typical steps without an observation.
inline constexpr double shortest_hole = 3.5;

/// One learned number, which multiplies `direction` in one of the generators.
struct Unknown {
  std::string name;
  Index generator = 0;
  RealMatrix direction;
  double unit = 1;
  bool is_decay = false;  ///< Then its coefficient is a logarithm.

  [[nodiscard]] double value(double coefficient) const {
    return unit * (is_decay ? std::exp(coefficient) : coefficient);
  }
};

/// A system with the scales of its data. It refers to both, and they must outlive it.
class Model {
 public:
  /// Throws InputError if the system or the data are faulty, or do not fit each other.
  Model(const System& system, const Observations& data, Index substeps);

  [[nodiscard]] const System& system() const { return system_; }
  [[nodiscard]] const Observations& data() const { return data_; }
  [[nodiscard]] const Scales& scales() const { return scales_; }
  [[nodiscard]] const std::vector<Unknown>& unknowns() const { return unknowns_; }
  [[nodiscard]] Index states() const { return system_.states(); }
  [[nodiscard]] Index forces() const { return system_.forces(); }

  /// States depend linearly on the forces, so one pass of the smoother is exact.
  [[nodiscard]] bool is_linear() const { return system_.multiplicative.empty(); }
  /// Whether any snapshot lacks a state.
  [[nodiscard]] bool has_gaps() const { return scales_.entries < states() * data_.timeline.size(); }
  [[nodiscard]] bool is_affine() const { return given_.front().rows() > states(); }
  /// False if all of a force's matrix is learned, which then carries its amplitude too.
  [[nodiscard]] bool has_amplitude(Index force) const { return !given_[force + 1].isZero(0); }
  [[nodiscard]] gp::Accuracy accuracy() const {
    return is_linear() ? gp::Accuracy::high : gp::Accuracy::standard;
  }
  [[nodiscard]] Index moments() const { return gp::moments_per_step(accuracy()); }
  [[nodiscard]] double longest_step() const { return longest_step_; }

  [[nodiscard]] Generators generators(const RealVector& coefficients) const;
  /// The system with its unknown entries filled in.
  [[nodiscard]] System completed(const RealVector& coefficients) const;

  /// How fast a d × d matrix moves a typical state, relative to its size.
  [[nodiscard]] double rate_of(const RealMatrix& matrix) const;

  /// Over a longer time without observations, the forces turn the state so far that its two sides
  /// say nothing of each other, and no one path through it stands for the rest.
  [[nodiscard]] double longest_bridge(const Parameters& parameters) const;

  /// Generators of the discrepancy, each of unit rate. A multiplicative system strays along its own
  /// generators or basis, and so keeps to its manifold. In any other, each state strays on its own.
  [[nodiscard]] const std::vector<RealMatrix>& strays() const { return strays_; }
  [[nodiscard]] bool keeps_manifold() const { return strays_.front().rows() == states(); }

  /// The factor on each state's straying over a step. Off a manifold, it decays as it builds up.
  [[nodiscard]] RealVector stray_scale(const RealMatrix& drift, double length) const;

 private:
  /// Returns its direction, which is still zero.
  RealMatrix& add_unknown(std::string name, Index generator, double unit, bool is_decay = false);
  void add_matrix(const RealMatrix& matrix, Index generator, const std::string& name);
  void add_column(const RealVector& column, Index generator, const std::string& name);

  const System& system_;
  const Observations& data_;
  Scales scales_;
  Generators given_;
  std::vector<Unknown> unknowns_;
  std::vector<RealMatrix> strays_;
  double longest_step_ = 0;
};

}  // namespace bayesdyn::lfm
