#include "lfm/path.hpp"

#include <algorithm>

#include "lfm/lineariser.hpp"

namespace bayesdyn::lfm {
namespace {

// The share of a step's defect that a loose linearisation allows for as its own error.
constexpr double looseness = 0.2;
constexpr Index max_loose_steps = 15;

}  // namespace

RealVector forces_at(const RealMatrix& path, double time) {
  const auto times = path.row(0);
  const Index forces = path.rows() - 1;
  if (time < times[0] || time > times[path.cols() - 1]) return RealVector::Zero(forces);
  const Index next = std::lower_bound(times.begin(), times.end(), time) - times.begin();
  if (times[next] == time) return path.col(next).tail(forces);
  const double share = (time - times[next - 1]) / (times[next] - times[next - 1]);
  return (1 - share) * path.col(next - 1).tail(forces) + share * path.col(next).tail(forces);
}

Path::Path(const Model& model, Window window)
    : model_(&model),
      window_(std::move(window)),
      states_(RealMatrix::Zero(system().states(), system().grid.nodes())),
      moments_(RealMatrix::Zero(model.forces() * model.moments(), system().grid.steps())) {}

void Path::start(const Parameters& parameters) {
  states_.setZero();
  moments_.setZero();
  Parameters unforced = parameters;
  unforced.prior.disturbance = 0;
  for (gp::Process& force : unforced.prior.forces) force = {gp::Kernel::matern12, 1, 0};
  linearise(unforced);
  const Scales& scales = model_->scales();
  const RealVector& times = system().grid.times;
  const RealVector rates = scales.speed.cwiseMax(0.1 * scales.spread / scales.step).cwiseAbs2();
  const RealVector lengths = times.tail(times.size() - 1) - times.head(times.size() - 1);
  const RealVector variances = scales.step * rates.replicate(system().blocks(), 1);
  window_.system.slack = variances * lengths.transpose();
  const RealMatrix joined = smooth(system(), unforced.prior).states;
  if (joined.allFinite()) states_ = joined;
  bridged_ = model_->is_linear() || window_.holes.empty() ? infinity : -1;
  linearise(parameters);
}

// The linearisation misses the product of the errors in the forces and in the states, and half the
// square of the former. Their variance enters as slack. So does a share of the next observation's
// surprise, which keeps a filter that has lost its way from blaming the forces.
double Path::track(const Parameters& parameters) {
  const Index d = model_->states();
  const RealVector squares = model_->scales().size.cwiseAbs2();
  gp::DrivenSystem& linear = window_.system;
  bridged_ = window_.holes.empty() ? infinity : -1;
  Lineariser lineariser(*model_, window_, parameters, bridged_, linear);
  if (linear.slack.rows() == 0) linear.slack.setZero(states_.rows(), moments_.cols());
  RealVector rates(model_->forces());
  for (Index r = 0; r < rates.size(); ++r) {
    rates[r] = model_->rate_of(lineariser.generators()[r + 1].topLeftCorner(d, d));
  }
  const auto set_step = [&](Index n, const gp::Belief& belief) {
    states_.col(n) = belief.states;
    states_.col(n + 1).setZero();
    moments_.col(n) = belief.moments;
    lineariser.set_step(n, belief.states.data(), belief.moments.data(), nullptr);
    const RealVector missed = given_part(defect(n) - linear.observations.col(n + 1));
    const double length = linear.grid.times[n + 1] - linear.grid.times[n];
    const double turn = length * length * belief.level_variance.dot(rates.cwiseAbs2());
    for (Index first = 0; first < states_.rows(); first += d) {
      const double doubt = belief.state_variance.segment(first, d).cwiseQuotient(squares).mean();
      const double surprise = missed.segment(first, d).cwiseAbs2().cwiseQuotient(squares).mean();
      linear.slack.col(n).segment(first, d) +=
          (turn * (std::min(doubt, 1.0) + turn / 2) + 0.2 * surprise) * squares;
    }
  };
  const double value = log_likelihood(filter(linear, parameters.prior, set_step));
  if (!std::isfinite(value)) {
    start(parameters);
    return -infinity;
  }
  gp::Smoothed solution = smooth(linear, parameters.prior);
  states_ = std::move(solution.states);
  moments_ = std::move(solution.moments);
  last_move_.resize(0, 0);
  change_ = infinity;
  return value;
}

double Path::evidence(const Parameters& parameters) {
  linearise(parameters);
  const double value = log_likelihood(filter(system(), parameters.prior));
  return std::isfinite(value) && change_ < infinity ? value : -infinity;
}

void Path::join(const Parameters& parameters) {
  if (!is_apart()) return;
  bridged_ = model_->longest_bridge(parameters);
  settle(parameters, 1, 40, true);
}

void Path::resume(const Posterior& posterior, const std::vector<Index>& source) {
  if (model_->is_linear()) return;
  const Index d = model_->states();
  const Index count = model_->moments();
  const RealVector& times = system().grid.times;
  states_.setConstant(gap);
  for (const Placement& place : window_.placements) {
    if (source[place.snapshot] < 0) continue;
    states_.col(place.node).segment(place.block * d, d) =
        posterior.states.col(source[place.snapshot]);
  }
  for (Index n = 0; n < moments_.cols(); ++n) {
    const RealVector before = forces_at(posterior.force_path, window_.origin + times[n]);
    const RealVector after = forces_at(posterior.force_path, window_.origin + times[n + 1]);
    for (Index r = 0; r < model_->forces(); ++r) {
      moments_(r * count, n) = (after[r] + before[r]) / 2;
      moments_(r * count + 1, n) = (after[r] - before[r]) / 2;
    }
  }
  // The flow fills in the other nodes: forwards from known states, then backwards.
  const auto flow = Flow::of(model_->generators(posterior.kernels.front().coefficients), count);
  const auto carry = [&](const Track& track, Index from, Index to) {
    const Index first = track.block * d;
    if (!is_gap(states_(first, to)) || is_gap(states_(first, from))) return;
    RealVector moments = moments_.col(std::min(from, to));
    for (Index i = 0; i < moments.size() && to < from; ++i) moments[i] *= i % count % 2 ? -1 : 1;
    const RealMatrix& move = flow->propagator(times[to] - times[from], moments.data());
    for (Index i = 0; i < d; ++i)
      states_(first + i, to) = row_times(move, i, &states_(first, from), d);
  };
  for (const Track& track : window_.tracks) {
    for (Index n = track.first_node; n < track.last_node; ++n) carry(track, n, n + 1);
    for (Index n = track.last_node; n > track.first_node; --n) carry(track, n, n - 1);
  }
  states_ = given_part(states_);
}

void Path::linearise_into(gp::DrivenSystem& system, const Parameters& parameters) const {
  Lineariser lineariser(*model_, window_, parameters, bridged_, system);
  for (Index n = 0; n < moments_.cols(); ++n)
    lineariser.set_step(n, &states_(0, n), &moments_(0, n), &states_(0, n + 1));
}

RealVector Path::defect(Index step) const {
  const Index d = model_->states();
  const Index states = states_.rows();
  RealVector result = system().shifts.col(step) - states_.col(step + 1);
  for (Index m = 0; m < moments_.rows(); ++m) {
    result += moments_(m, step) * system().inputs.col(step).segment(m * states, states);
  }
  const Index columns = system().transitions.rows() / d;
  for (Index i = 0; i < states; ++i) {
    result.segment(i - i % d, d) +=
        states_(i, step) * system().transitions.col(step).segment(i % columns * d, d);
  }
  for (Index i = 0; i < states; ++i) result[i] = window_.runs(i / d, step) ? result[i] : 0;
  return result;
}

RealVector Path::unexplained() const {
  const Index states = states_.rows();
  const RealVector size = model_->scales().spread.replicate(system().blocks(), 1);
  RealVector sums = RealVector::Zero(1 + model_->forces());
  for (Index n = 0; n < moments_.cols(); ++n) {
    sums[0] += defect(n).cwiseQuotient(size).squaredNorm();
    for (Index r = 0; r < model_->forces(); ++r) {
      const auto input = system().inputs.col(n).segment(r * model_->moments() * states, states);
      sums[r + 1] += input.cwiseQuotient(size).squaredNorm();
    }
  }
  return sums;
}

void Path::loosen() {
  const Index d = model_->states();
  const RealVector& size = model_->scales().size;
  RealMatrix& slack = window_.system.slack;
  if (slack.rows() == 0) slack.setZero(states_.rows(), moments_.cols());
  for (Index n = 0; n < moments_.cols(); ++n) {
    const RealVector defects = defect(n);
    for (Index first = 0; first < states_.rows(); first += d) {
      const double relative =
          defects.segment(first, d).cwiseQuotient(size).squaredNorm() / double(d);
      slack.col(n).segment(first, d) += looseness * looseness * relative * size.cwiseAbs2();
    }
  }
}

void Path::adopt(const gp::Smoothed& solution, const Parameters& parameters) {
  const Index d = model_->states();
  RealMatrix move = solution.states - states_;
  if (!move.allFinite()) {
    change_ = infinity;
    return;
  }
  const RealVector unit =
      parameters.prior.noise + 0.1 * parameters.prior.disturbance * model_->scales().spread;
  for (Index i = 0; i < move.rows(); ++i) move.row(i) /= unit[i % d];
  change_ = model_->is_linear() ? 0 : move.cwiseAbs().maxCoeff();
  // Aitken's relaxation damps an iteration that overshoots back and forth.
  if (last_move_.size() > 0 && !model_->is_linear()) {
    const double ratio = move.cwiseProduct(last_move_).sum() / last_move_.squaredNorm();
    relaxation_ = ratio < 1 ? std::clamp(relaxation_ / (1 - ratio), 0.1, 1.0) : 1;
    if (relaxation_ > 0.8) relaxation_ = 1;
  } else {
    relaxation_ = 1;
  }
  states_ += relaxation_ * (solution.states - states_);
  if (!model_->is_linear()) moments_ += relaxation_ * (solution.moments - moments_);
  last_move_ = std::move(move);
}

void Path::settle(const Parameters& parameters, double tolerance, Index max_steps, bool loosely) {
  if (model_->is_linear()) {
    change_ = 0;
    return;
  }
  Index loose_steps = loosely ? max_loose_steps : 0;
  for (Index step = 0; step < max_steps; ++step) {
    linearise(parameters);
    if (step < loose_steps) loosen();
    if (step <= loose_steps) last_move_.resize(0, 0);
    adopt(smooth(system(), parameters.prior), parameters);
    if (step < loose_steps && change_ < 5) loose_steps = step + 1;
    if (step >= loose_steps && !(change_ >= tolerance && change_ < infinity)) break;
  }
  last_move_.resize(0, 0);
}

}  // namespace bayesdyn::lfm
