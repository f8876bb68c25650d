#include "lfm/learner.hpp"

#include <algorithm>
#include <numbers>

#include "bayesdyn/linalg/dense.hpp"
#include "lfm/segments.hpp"

namespace bayesdyn::lfm {
namespace {

constexpr double difference_step = 1e-4;
constexpr double gain_tolerance = 0.01;  // In units of log evidence.
constexpr double path_tolerance = 0.1;   // In standard deviations of the noise.

void add_noise(const Model& model, const Guess& guess, std::vector<Coordinate>& coordinates) {
  const bool per_channel = guess.channel_noise;
  const bool discrepancy = guess.parameters.prior.disturbance > 0 && model.keeps_manifold();
  const Scales& scales = model.scales();
  const Index first = 2 * model.forces();
  Coordinate shared{first, model.states(), true, 0, 3, -infinity};
  for (const Index i : scales.seen) {
    const double centre = std::log(scales.noise[i]);
    // A discrepancy's directions move with the path, which no smaller noise could follow.
    const double lower =
        std::log(std::max(scales.noise_floor(i), discrepancy ? 1e-3 * scales.spread[i] : 0));
    if (per_channel) coordinates.push_back({first + i, 1, true, centre, 3, lower});
    shared.centre += centre / double(scales.seen.size());
    shared.lower = std::max(shared.lower, lower);
  }
  if (!per_channel) coordinates.push_back(shared);
}

std::vector<Coordinate> coordinates_of(const Model& model, const Options& options,
                                       const Guess& guess) {
  const Scales& scales = model.scales();
  const Index forces = model.forces();
  const double finest = std::min(scales.step, scales.span / double(scales.times.size()));
  const double midway = std::sqrt(scales.step * scales.span);
  std::vector<Coordinate> coordinates;
  for (Index r = 0; r < forces; ++r) {
    if (options.length_scale.empty() && (guess.force_lengths || r == 0)) {
      coordinates.push_back({r, guess.force_lengths ? 1 : forces, true, std::log(midway), 2,
                             std::log(finest / 2), std::log(100 * scales.span)});
    }
    if (options.amplitude.empty() && model.has_amplitude(r)) {
      coordinates.push_back({forces + r, 1, true, std::log(guess.amplitude_centre[r]), 2});
    }
  }
  if (options.noise.empty()) add_noise(model, guess, coordinates);
  Index next = 2 * forces + model.states();
  const gp::Hyperparameters& prior = guess.parameters.prior;
  for (const double disturbance : {prior.disturbance, prior.shared_disturbance}) {
    if (disturbance > 0) coordinates.push_back({next, 1, true, std::log(0.05), 2, -infinity, 1});
    ++next;
  }
  for (const Unknown& entry : model.unknowns()) {
    // A decay rate far above the sampling rate cannot be told from any other such rate.
    const Coordinate decay{next, 1, false, std::log(scales.step / midway), 2, -infinity, 1.5};
    coordinates.push_back(entry.is_decay ? decay : Coordinate{next, 1, false, 0, 2});
    ++next;
  }
  return coordinates;
}

}  // namespace

Learner::Learner(const Comm& comm, const Model& model, const Options& options,
                 std::vector<Path> paths, Guess guess)
    : comm_(&comm),
      model_(&model),
      options_(&options),
      paths_(std::move(paths)),
      guess_(std::move(guess)),
      coordinates_(coordinates_of(model, options, guess_)),
      position_(coordinates_.size()) {
  const RealVector packed = parameters().packed();
  for (Index k = 0; k < position_.size(); ++k) {
    const Coordinate& c = coordinates_[k];
    const double value = c.logarithmic ? std::log(packed[c.first]) : packed[c.first];
    position_[k] = std::clamp(value, c.lower, c.upper);
  }
  guess_.parameters = at(position_);
}

Parameters Learner::at(const RealVector& position) const {
  RealVector packed = parameters().packed();
  for (Index k = 0; k < position.size(); ++k) {
    const Coordinate& c = coordinates_[k];
    packed.segment(c.first, c.count)
        .setConstant(c.logarithmic ? std::exp(position[k]) : position[k]);
  }
  return Parameters::unpacked(packed, parameters().kernel(), model_->system());
}

double Learner::log_prior(const RealVector& position) const {
  double sum = 0;
  for (Index k = 0; k < position.size(); ++k) {
    const Coordinate& c = coordinates_[k];
    sum -= std::pow((position[k] - c.centre) / c.sd, 2) / 2 + std::log(c.sd);
  }
  return sum;
}

double Learner::log_likelihood(const Parameters& parameters) const {
  RealMatrix values(1, paths_.size());
  for (Index i = 0; i < values.cols(); ++i) {
    gp::DrivenSystem system = paths_[i].system();
    paths_[i].linearise_into(system, parameters);
    values(0, i) = paths_[i].log_likelihood(filter(system, parameters.prior));
  }
  return ordered_sum(*comm_, values)[0];
}

// The log likelihood, its gradient and the Fisher information. An innovation v of standard
// deviation s adds (v²/s² − 1) ∂log s − v ∂v/s² to the one, and 2 (∂log s)² + (∂v/s)² to the other.
RealVector Learner::score_of(Path& path) const {
  const Index size = position_.size();
  const Index first = path.window().observed_before;
  const Index count = path.window().observed_within;
  path.linearise(parameters());
  const gp::Innovations base = filter(path.system(), parameters().prior);
  RealMatrix slopes(2 * count, size);
  RealVector weights(2 * count);
  for (Index i = 0; i < count; ++i) {
    const double scaled = base.error[first + i] / base.sd[first + i];
    weights[2 * i] = (scaled * scaled - 1) / std::numbers::sqrt2;
    weights[2 * i + 1] = -scaled;
  }
  std::optional<gp::DrivenSystem> changed;
  for (Index k = 0; k < size; ++k) {
    const Parameters nudged = at(position_ + difference_step * RealVector::Unit(size, k));
    const bool in_matrices = !coordinates_[k].logarithmic;
    if (in_matrices && !changed) changed = path.system();
    if (in_matrices) path.linearise_into(*changed, nudged);
    const gp::Innovations moved = filter(in_matrices ? *changed : path.system(), nudged.prior);
    for (Index i = 0, at = first; i < count; ++i, ++at) {
      const double scale = 1 / (base.sd[at] * difference_step);
      slopes(2 * i, k) = std::numbers::sqrt2 * (moved.sd[at] - base.sd[at]) * scale;
      slopes(2 * i + 1, k) = (moved.error[at] - base.error[at]) * scale;
    }
  }
  RealVector result = RealVector::Zero(1 + size + size * size);
  result[0] = path.log_likelihood(base);
  if (slopes.size() == 0) return result;
  result.segment(1, size) = RealVector(slopes.transpose() * weights);
  result.tail(size * size) = RealMatrix(slopes.transpose() * slopes).reshaped();
  return result;
}

void Learner::score() {
  const Index size = position_.size();
  RealMatrix scores(1 + size + size * size, paths_.size());
  for (Index i = 0; i < scores.cols(); ++i) scores.col(i) = score_of(paths_[i]);
  const RealVector total = ordered_sum(*comm_, scores);
  value_ = total[0] + log_prior(position_);
  gradient_ = total.segment(1, size);
  information_ = total.tail(size * size).reshaped(size, size);
  for (Index k = 0; k < size; ++k) {
    const Coordinate& c = coordinates_[k];
    gradient_[k] -= (position_[k] - c.centre) / (c.sd * c.sd);
    information_(k, k) = information_(k, k) * (1 + 1e-12) + 1 / (c.sd * c.sd);
  }
  const auto lower = total.allFinite() ? cholesky(information_) : std::nullopt;
  log_evidence_ = lower ? value_ - lower->diagonal().array().log().sum() : -infinity;
  gain_ = lower ? gradient_.dot(direction(0)) / 2 : infinity;
  if (lower) covariance_factor_ = upper_inverse<double>(lower->transpose());
}

// Coordinates that press against a bound stay there.
RealVector Learner::direction(double damping) const {
  RealMatrix matrix = information_;
  RealVector gradient = gradient_;
  for (Index k = 0; k < gradient.size(); ++k) {
    matrix(k, k) += damping;
    const Coordinate& c = coordinates_[k];
    if (gradient[k] < 0 ? position_[k] > c.lower : position_[k] < c.upper) continue;
    matrix.row(k).setZero();
    matrix.col(k) = RealVector::Unit(gradient.size(), k);
    gradient[k] = 0;
  }
  const auto lower = cholesky(matrix);
  if (!lower) return RealVector::Zero(gradient.size());
  return cholesky_solve<double>(*lower, gradient);
}

bool Learner::try_move(const RealVector& move) {
  RealVector position = position_ + move;
  for (Index k = 0; k < position.size(); ++k) {
    position[k] = std::clamp(position[k], coordinates_[k].lower, coordinates_[k].upper);
  }
  const Parameters trial = at(position);
  std::vector<gp::Smoothed> solutions(paths_.size());
  RealMatrix values(1, paths_.size());
  for (Index i = 0; i < values.cols(); ++i) {
    Path& path = paths_[i];
    if (trial.coefficients.size() > 0) path.linearise(trial);
    if (model_->is_linear()) {
      solutions[i].innovations = filter(path.system(), trial.prior);
    } else {
      solutions[i] = smooth(path.system(), trial.prior);
    }
    values(0, i) = path.log_likelihood(solutions[i].innovations);
    solutions[i].innovations = {};
  }
  const double gained = ordered_sum(*comm_, values)[0] + log_prior(position) - value_;
  if (!(gained > 0)) return false;
  log_evidence_ += gained;
  position_ = position;
  guess_.parameters = trial;
  for (std::size_t i = 0; i < paths_.size() && !model_->is_linear(); ++i) {
    paths_[i].adopt(solutions[i], trial);
  }
  return true;
}

void Learner::settle(double tolerance) {
  change_ = 0;
  for (Path& path : paths_) {
    if (path.change() > tolerance) path.settle(parameters(), tolerance, 4);
    change_ = std::max(change_, path.change());
  }
  change_ = comm_->max(change_);
}

bool Learner::step() {
  // A path that last moved by d is left about d² from where it will end.
  settle(gain_ < 10 * gain_tolerance ? 5 * path_tolerance : 20 * path_tolerance);
  score();
  ++steps_;

  if (log_evidence_ == -infinity) return false;
  if (gain_ < gain_tolerance) return change_ > 20 * path_tolerance;
  while (radius_ > 1e-4) {
    RealVector move = direction(0);
    for (double damping = 0.25; move.cwiseAbs().maxCoeff() > radius_; damping *= 2) {
      move = direction(damping);
    }
    // Scoring overshoots where the information falls short of the curvature.
    const double along = last_move_.size() > 0 ? move.dot(information_ * last_move_) : 0;
    if (along < 0) move /= 1 - along / last_move_.dot(information_ * last_move_);
    const double length = move.cwiseAbs().maxCoeff();
    if (try_move(move)) {
      radius_ = std::min(std::max(radius_, 2 * length), 1.5);
      last_move_ = move;
      // Without matrices to learn, scoring converges so fast that a small move is the last.
      return gain_ > 10 * gain_tolerance || !model_->unknowns().empty() ||
             change_ > 20 * path_tolerance;
    }
    if (gradient_.dot(move) < gain_tolerance) break;
    radius_ = length / 3;
  }
  gain_ = 0;  // What the quadratic model promised is not there.
  return false;
}

void Learner::run(Index max_steps) {
  while (steps_ < max_steps && step()) {
  }
}

// The odds against a discrepancy keep it from standing in for rough forces.
double Learner::merit() const {
  return log_evidence_ - (parameters().prior.disturbance > 0 ? std::log(20.0) : 0);
}

bool Learner::converged() const { return gain_ < 0.5; }

}  // namespace bayesdyn::lfm
