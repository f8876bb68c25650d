#include "bayesdyn/simulate/forced.hpp"

#include "bayesdyn/core/error.hpp"
#include "bayesdyn/core/random.hpp"
#include "bayesdyn/gp/state_space.hpp"
#include "bayesdyn/linalg/dense.hpp"

namespace bayesdyn {
namespace {

// Runge–Kutta steps per unit of the system's fastest time scale.
constexpr double resolution = 12;

class Forces {
 public:
  Forces(const gp::Process& process, Index count, Random& random)
      : process_(process),
        form_(gp::StateSpace::of(process.kernel, gp::Accuracy::high)),
        random_(random),
        state_(random.normal_matrix(form_.order(), count)) {}

  [[nodiscard]] RealVector values() const {
    return process_.amplitude * state_.transpose() * form_.output();
  }

  void advance(double length) {
    if (std::abs(length - length_) > 1e-9 * length) {
      const gp::Step step = form_.step(process_, length_ = length);
      transition_ = step.transition.topRows(form_.order());
      root_ =
          hermitian_power<double>(step.noise.topLeftCorner(form_.order(), form_.order()), 0.5, 0);
    }
    state_ = transition_ * state_ + root_ * random_.normal_matrix(state_.rows(), state_.cols());
  }

 private:
  gp::Process process_;
  const gp::StateSpace& form_;
  Random& random_;
  RealMatrix state_;
  RealMatrix transition_;
  RealMatrix root_;
  double length_ = 0;
};

RealMatrix velocity(const lfm::System& system, const RealVector& forces, const RealMatrix& states) {
  RealMatrix matrix = system.drift;
  for (Index r = 0; r < std::ssize(system.multiplicative); ++r) {
    matrix += forces[r] * system.multiplicative[r];
  }
  RealMatrix result = matrix * states;
  if (system.offset.size() > 0) result.colwise() += system.offset;
  if (system.additive.size() > 0) {
    result.colwise() += RealVector(system.additive * forces.tail(system.additive.cols()));
  }
  return result;
}

void runge_kutta(const lfm::System& system, double h, Forces& forces, RealMatrix& states) {
  const RealMatrix k1 = velocity(system, forces.values(), states);
  forces.advance(h / 2);
  const RealMatrix k2 = velocity(system, forces.values(), states + h / 2 * k1);
  const RealMatrix k3 = velocity(system, forces.values(), states + h / 2 * k2);
  forces.advance(h / 2);
  const RealMatrix k4 = velocity(system, forces.values(), states + h * k3);
  states += h / 6 * (k1 + 2 * k2 + 2 * k3 + k4);
}

}  // namespace

lfm::System sphere_system() {
  const std::vector<RealMatrix> planes = lfm::skew_basis(3);
  lfm::System system;
  system.drift = planes[2];
  system.multiplicative = {planes[1].transpose(), planes[0]};
  return system;
}

lfm::System kubo_system() {
  lfm::System system;
  system.drift = RealMatrix::Zero(2, 2);
  system.multiplicative = lfm::skew_basis(2);
  return system;
}

lfm::System additive_system() {
  lfm::System system;
  system.drift = RealVector{{-0.4, -1, -2.5}}.asDiagonal();
  system.additive = RealVector{{0.6, 1, 2}};
  return system;
}

void ForcedOptions::validate() const {
  if (times < 1 || trajectories < 1 || double(times) * double(trajectories) > 1e8) {
    throw InputError("times and trajectories must be positive, with at most 1e8 snapshots in all");
  }
  for (const double value : {dt, force.length_scale, force.amplitude}) {
    if (value > 1e-30 && value < 1e30) continue;
    throw InputError(
        "the time step, the length-scale and the amplitude must be positive, from 1e-30 to 1e30");
  }
  if (!(noise >= 0 && noise < infinity))
    throw InputError("the noise must be finite and not negative");
  if (!(gaps >= 0 && gaps < 1 && jitter >= 0 && jitter < 1)) {
    throw InputError("gaps and jitter must be at least 0 and below 1");
  }
}

ForcedData simulate_forced(const lfm::System& system, const ForcedOptions& options) {
  options.validate();
  const Index d = system.states();
  const Index channels = system.observed.empty() ? d : std::ssize(system.observed);
  system.validate(channels);
  double rate = std::max(1 / options.force.length_scale, system.drift.norm());
  for (const RealMatrix& matrix : system.multiplicative) {
    rate = std::max(rate, options.force.amplitude * matrix.norm());
  }
  if (!(rate * options.dt < 1000)) {
    throw InputError("the time step is over 1000 times the system's fastest time scale");
  }
  const auto pieces = static_cast<Index>(std::ceil(resolution * rate * options.dt)) + 1;

  Random force_stream(options.seed, 0);
  Random random(options.seed, 1);
  Forces forces(options.force, system.forces(), force_stream);
  RealMatrix states = random.normal_matrix(d, options.trajectories).colwise().normalized();
  states.leftCols(std::min(d, options.trajectories)).setIdentity();
  RealVector times = Timeline::regular(options.times, options.dt).times;
  for (double& time : times) time += options.jitter * options.dt * random.uniform(-0.5, 0.5);

  ForcedData result{{{times.replicate(options.trajectories, 1), {}}, {}},
                    RealMatrix(system.forces(), options.times),
                    RealMatrix(d, options.times * options.trajectories)};
  for (Index t = 0; t < options.times; ++t) {
    for (Index piece = 0; piece < pieces && t > 0; ++piece) {
      runge_kutta(system, (times[t] - times[t - 1]) / double(pieces), forces, states);
    }
    result.forces.col(t) = forces.values();
    for (Index j = 0; j < states.cols(); ++j)
      result.states.col(j * options.times + t) = states.col(j);
  }
  lfm::Observations& data = result.observations;
  for (Index j = 0; j < states.cols(); ++j) data.timeline.starts.push_back(j * options.times);
  data.values.resize(channels, result.states.cols());
  for (Index t = 0; t < data.values.cols(); ++t) {
    for (Index c = 0; c < channels; ++c) {
      const double value = result.states(system.state_of(c), t) + options.noise * random.normal();
      data.values(c, t) = random.uniform() < options.gaps ? gap : value;
    }
  }
  return result;
}

}  // namespace bayesdyn
