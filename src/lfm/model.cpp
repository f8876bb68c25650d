#include "lfm/model.hpp"

#include "bayesdyn/core/error.hpp"

namespace bayesdyn::lfm {
namespace {

const Observations& validated(const System& system, const Observations& data) {
  system.validate(data.values.rows());
  if (data.values.cols() != data.timeline.size()) {
    throw InputError("there are {} snapshots but {} times", data.values.cols(),
                     data.timeline.size());
  }
  data.timeline.validate();
  return data;  // NOLINT(bugprone-return-const-ref-from-parameter): it outlives the model.
}

Index unknown_count(const RealMatrix& matrix) { return matrix.array().isNaN().count(); }

}  // namespace

Model::Model(const System& system, const Observations& data, Index substeps)
    : system_(system), data_(validated(system, data)), scales_(system, data) {
  const Index size = states() + (system.additive.size() + system.offset.size() > 0 ? 1 : 0);
  given_.assign(forces() + 1, RealMatrix::Zero(size, size));
  add_matrix(system.drift, 0, "drift");
  for (Index r = 0; r < std::ssize(system.multiplicative); ++r) {
    add_matrix(system.multiplicative[r], r + 1, fmt::format("multiplicative {}", r + 1));
  }
  for (Index r = 0; r < system.additive.cols(); ++r) {
    add_column(system.additive.col(r), forces() - system.additive.cols() + r + 1,
               fmt::format("additive {}", r + 1));
  }
  if (system.offset.size() > 0) add_column(system.offset, 0, "offset");

  if (!is_affine() && (unknowns_.empty() || !system.basis.empty())) {
    for (const RealMatrix& matrix : system.basis.empty() ? given_ : system.basis) {
      if (!matrix.isZero(0)) strays_.emplace_back(matrix / rate_of(matrix));
    }
  } else {
    for (Index i = 0; i < states(); ++i) {
      strays_.emplace_back(RealMatrix::Zero(states() + 1, states() + 1))(i, states()) =
          scales_.spread[i];
    }
  }
  // The moments describe a force well enough while the drift turns little within a step.
  const double turn = is_linear() ? 1 : 2;
  longest_step_ = std::min(1.4 * scales_.step, 1.01 * turn / scales_.rate) / double(substeps);
}

double Model::rate_of(const RealMatrix& matrix) const {
  const RealVector moved = matrix.cwiseAbs2() * scales_.size.cwiseAbs2();
  return std::sqrt(moved.cwiseQuotient(scales_.size.cwiseAbs2()).mean());
}

RealMatrix& Model::add_unknown(std::string name, Index generator, double unit, bool is_decay) {
  if (std::ssize(unknowns_) == max_unknowns) {
    throw InputError("the system has more than {} entries to learn", max_unknowns);
  }
  const Index size = given_.front().rows();
  unknowns_.push_back({std::move(name), generator, RealMatrix::Zero(size, size), unit, is_decay});
  return unknowns_.back().direction;
}

void Model::add_matrix(const RealMatrix& matrix, Index generator, const std::string& name) {
  const Index d = states();
  given_[generator].topLeftCorner(d, d) = given_part(matrix);
  if (!system_.basis.empty() && unknown_count(matrix) == matrix.size()) {
    const double rate = scales_.speed.cwiseQuotient(scales_.size).norm() / std::sqrt(double(d));
    const double share = rate / std::sqrt(double(system_.basis.size()));
    for (std::size_t k = 0; k < system_.basis.size(); ++k) {
      const RealMatrix& element = system_.basis[k];
      add_unknown(fmt::format("{}, basis {}", name, k + 1), generator, share / rate_of(element))
          .topLeftCorner(d, d) = element;
    }
    return;
  }
  const bool decays = generator == 0 && unknown_count(matrix) == unknown_count(matrix.diagonal());
  for (Index i = 0; i < d; ++i) {
    for (Index j = 0; j < d; ++j) {
      if (!is_gap(matrix(i, j))) continue;
      RealMatrix& direction =
          decays ? add_unknown(fmt::format("decay {}", i + 1), generator, 1 / scales_.step, true)
                 : add_unknown(fmt::format("{} ({}, {})", name, i + 1, j + 1), generator,
                               scales_.speed[i] / scales_.spread[j]);
      direction(i, j) = decays ? -1 : 1;
      // A learned offset is measured at the data's centre, where it is independent of the drift.
      if (generator == 0 && system_.offset.size() > 0 && is_gap(system_.offset[i])) {
        direction(i, d) = -direction(i, j) * scales_.centre[j];
      }
    }
  }
}

void Model::add_column(const RealVector& column, Index generator, const std::string& name) {
  const Index d = states();
  given_[generator].col(d).head(d) = given_part(column);
  for (Index i = 0; i < d; ++i) {
    if (!is_gap(column[i])) continue;
    const RealVector pulls = given_.front().row(i).head(d).cwiseAbs();
    const double unit =
        scales_.speed[i] + pulls.dot(generator == 0 ? scales_.size : scales_.spread);
    const std::string label = generator == 0 ? "rate at the mean" : name;
    add_unknown(fmt::format("{}, state {}", label, i + 1), generator, unit)(i, d) = 1;
  }
}

Generators Model::generators(const RealVector& coefficients) const {
  Generators result = given_;
  for (Index k = 0; k < std::ssize(unknowns_); ++k) {
    const Unknown& entry = unknowns_[k];
    result[entry.generator] += entry.value(coefficients[k]) * entry.direction;
  }
  return result;
}

RealVector Model::stray_scale(const RealMatrix& drift, double length) const {
  RealVector scale(states());
  for (Index i = 0; i < states(); ++i) {
    const double growth = keeps_manifold() ? 0 : 2 * drift(i, i) * length;
    scale[i] = std::sqrt(length / scales_.step * (growth == 0 ? 1 : std::expm1(growth) / growth));
  }
  return scale;
}

double Model::longest_bridge(const Parameters& parameters) const {
  constexpr double lost = 14;  // The variance of the turn, in square radians.
  const Generators matrices = generators(parameters.coefficients);
  double length = shortest_hole * scales_.step;
  for (; length < scales_.span; length *= 1.05) {
    double variance = 0;
    for (Index r = 0; r < forces(); ++r) {
      const gp::Process& force = parameters.prior.forces[r];
      const double rate =
          force.amplitude * rate_of(matrices[r + 1].topLeftCorner(states(), states()));
      variance += rate * rate * length * std::min(length, 2.5 * force.length_scale);
    }
    if (variance > lost) return length;
  }
  return infinity;
}

System Model::completed(const RealVector& coefficients) const {
  const Generators matrices = generators(coefficients);
  const Index d = states();
  System result = system_;
  result.basis.clear();
  result.drift = matrices[0].topLeftCorner(d, d);
  for (std::size_t r = 0; r < result.multiplicative.size(); ++r) {
    result.multiplicative[r] = matrices[r + 1].topLeftCorner(d, d);
  }
  for (Index r = 0; r < result.additive.cols(); ++r) {
    result.additive.col(r) = matrices[forces() - result.additive.cols() + r + 1].col(d).head(d);
  }
  if (result.offset.size() > 0) result.offset = matrices[0].col(d).head(d);
  return result;
}

}  // namespace bayesdyn::lfm
