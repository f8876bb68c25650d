#include "gp/filter.hpp"

#include <algorithm>
#include <numbers>

#include "core/order.hpp"
#include "gp/small_product.hpp"

namespace bayesdyn::gp {
namespace {

Columns<double> target(RealMatrix& matrix, Index row, Index col) {
  return Columns<double>{matrix.data(), matrix.rows()}.from(row, col);
}

Columns<const double> source(const RealMatrix& matrix, Index row, Index col) {
  return Columns<const double>{matrix.data(), matrix.rows()}.from(row, col);
}

// The matrix of `rows` rows that is stored in one step's column.
Columns<const double> of_step(const RealMatrix& steps, Index step, Index rows) {
  return {steps.data() + step * steps.rows(), rows};
}

}  // namespace

Grid::Grid(RealVector rising_times) : times(std::move(rising_times)), length_class(steps()) {
  const auto length_of = [&](Index step) { return times[step + 1] - times[step]; };
  const std::vector<Index> order = order_by(steps(), length_of);
  for (const Index step : order) {
    if (lengths.empty() || length_of(step) > lengths.back() * (1 + 1e-9)) {
      lengths.push_back(length_of(step));
    }
    length_class[step] = std::ssize(lengths) - 1;
  }
}

double Innovations::log_likelihood(Index first, Index count) const {
  double sum = double(count) * std::log(2 * std::numbers::pi) / 2;
  for (Index i = first; i < first + count; ++i) {
    sum += std::log(sd[i]) + error[i] * error[i] / (2 * sd[i] * sd[i]);
  }
  return -sum;
}

Filter::Filter(const DrivenSystem& system, const Hyperparameters& prior)
    : system_(system), prior_(prior), moments_(moments_per_step(system.accuracy)) {
  for (const Process& process : prior.forces) {
    Force force{&StateSpace::of(process.kernel, system.accuracy), first_state_, {}};
    for (const double length : system.grid.lengths) {
      force.steps.push_back(force.form->step(process, length));
    }
    first_state_ += force.form->order();
    forces_.push_back(std::move(force));
  }
  size_ = first_state_ + system.states();
  const Index rows = (size_ / lanes + 1) * lanes;
  state_ = RealMatrix::Zero(rows, size_);
  state_.diagonal().head(first_state_).setOnes();
  moved_ = RealMatrix::Zero(rows, size_);
  with_moments_ = RealMatrix::Zero(rows, moments_ * std::ssize(forces_));
  inputs_ = RealMatrix::Zero(rows, moments_);
  gains_ = RealMatrix::Zero(rows, system.states());
  const Index count = system.observations.size() - system.observations.array().isNaN().count();
  innovations_ = {RealVector(count), RealVector(count)};
}

void Filter::advance_to(Index node) {
  if (node > 0) predict(node - 1);
  const std::vector<Restart>& restarts = system_.restarts;
  for (; next_restart_ < restarts.size() && restarts[next_restart_].node == node; ++next_restart_) {
    restart(restarts[next_restart_]);
  }
  update(node);
}

// moved = state · Tᵀ, for the step's transition T.
void Filter::transform_columns(Index step, bool with_noise) {
  const Index rows = state_.rows();
  for (Index r = 0; r < std::ssize(forces_); ++r) {
    const Force& force = forces_[r];
    const Step& move = force.steps[system_.grid.length_class[step]];
    const Index order = force.form->order();
    multiply<Into::set>(target(moved_, 0, force.first), source(state_, 0, force.first),
                        source(move.transition, 0, 0), rows, order, order);
    multiply<Into::set>(target(with_moments_, 0, r * moments_), source(state_, 0, force.first),
                        source(move.transition, order, 0), rows, moments_, order);
    if (with_noise) add_force_noise(r, move, step);
  }
  const Index d = system_.block_size;
  for (Index first = first_state_; first < size_; first += d) {
    const Index own = system_.transitions.rows() > d * d ? first - first_state_ : 0;
    multiply<Into::set>(target(moved_, 0, first), source(state_, 0, first),
                        of_step(system_.transitions, step, d).from(0, own), rows, d, d);
  }
  multiply<Into::add>(target(moved_, 0, first_state_), source(with_moments_, 0, 0),
                      of_step(system_.inputs, step, system_.states()), rows, system_.states(),
                      with_moments_.cols());
}

// Adds the covariance of the new state with the noise on one force's states and moments. The
// system's states take that noise through the moments.
void Filter::add_force_noise(Index force, const Step& move, Index step) {
  const Index first = forces_[force].first;
  const Index order = forces_[force].form->order();
  const Index states = system_.states();
  const auto input = of_step(system_.inputs, step, states).from(0, force * moments_);
  for (Index k = 0; k < moments_; ++k)
    std::copy_n(input.from(0, k).data, states, &inputs_(first_state_, k));
  const Index top = first_state_ / lanes * lanes;
  const Index rows = state_.rows() - top;
  multiply<Into::add>(target(moved_, top, first), source(inputs_, top, 0),
                      source(move.noise, 0, order), rows, order, moments_);
  multiply<Into::add>(target(with_moments_, top, force * moments_), source(inputs_, top, 0),
                      source(move.noise, order, order), rows, moments_, moments_);
  moved_.block(first, first, order, order) += move.noise.topLeftCorner(order, order);
  with_moments_.block(first, force * moments_, order, moments_) +=
      move.noise.topRightCorner(order, moments_);
}

void Filter::predict(Index step) {
  // P Tᵀ is transposed and multiplied again, this time together with the mean.
  transform_columns(step, false);
  state_.topRows(size_) = moved_.topRows(size_).transpose();
  transform_columns(step, true);
  state_.swap(moved_);

  for (Index i = 0; i < system_.states(); ++i) {
    const Index state = first_state_ + i;
    state_(size_, state) += system_.shifts(i, step);
    if (system_.slack.size() > 0) state_(state, state) += system_.slack(i, step);
  }
  if (prior_.disturbance > 0) disturb(step);
}

void Filter::disturb(Index step) {
  const Index d = system_.block_size;
  const Index states = system_.states();
  const double own = prior_.disturbance * prior_.disturbance;
  const double shared = prior_.shared_disturbance * prior_.shared_disturbance;
  for (Index first = 0; first < system_.disturbances.rows(); first += states) {
    const double* direction = &system_.disturbances(first, step);
    for (Index j = 0; j < states; ++j) {
      if (direction[j] == 0) continue;
      double* column = &state_(first_state_, first_state_ + j);
      for (Index i = 0; i < states; ++i) column[i] += shared * direction[j] * direction[i];
      for (Index i = j - j % d; i < j - j % d + d; ++i)
        column[i] += own * direction[j] * direction[i];
    }
  }
}

void Filter::restart(const Restart& start) {
  const Index d = system_.block_size;
  const Index first = first_state_ + start.block * d;
  state_.middleRows(first, d).setZero();
  state_.middleCols(first, d).setZero();
  for (Index i = 0; i < d; ++i) {
    state_(first + i, first + i) = start.sd[i] * start.sd[i];
    state_(size_, first + i) = start.mean[i];
  }
}

// The observations are taken one by one, but their changes to the state are applied together.
void Filter::update(Index node) {
  const Index rows = state_.rows();
  const double factor = system_.noise_factors.size() > 0 ? system_.noise_factors[node] : 1;
  Index count = 0;
  for (Index i = 0; i < system_.states(); ++i) {
    const double value = system_.observations(i, node);
    if (is_gap(value)) continue;
    const Index state = first_state_ + i;
    std::copy_n(&state_(0, state), rows, &gains_(0, count));
    multiply<Into::subtract>(target(gains_, 0, count), source(gains_, 0, 0),
                             source(gains_, state, 0), rows, 1, count);
    const double noise = factor * prior_.noise[i % system_.block_size];
    const double sd = std::sqrt(std::max(gains_(state, count), 0.0) + noise * noise);
    gains_(size_, count) -= value;
    innovations_.error[observed_] = -gains_(size_, count);
    innovations_.sd[observed_++] = sd;
    gains_.col(count++) *= 1 / sd;
  }
  // Only the lower triangle is updated. Mirroring it stops rounding errors from building up.
  for (Index j = 0; j < size_ && count > 0; j += lanes) {
    multiply<Into::subtract>(target(state_, j, j), source(gains_, j, 0), source(gains_, j, 0),
                             rows - j, std::min(lanes, size_ - j), count);
  }
  for (Index j = 1; j < size_; ++j) {
    for (Index i = 0; i < j; ++i) state_(i, j) = state_(j, i);
  }
}

Belief Filter::belief(Index step) const {
  const Index states = system_.states();
  Belief belief{state_.row(size_).tail(states), state_.diagonal().tail(states),
                RealVector(with_moments_.cols()), RealVector(forces_.size())};
  for (Index r = 0; r < std::ssize(forces_); ++r) {
    const Index first = forces_[r].first;
    const Index order = forces_[r].form->order();
    const Step& move = forces_[r].steps[system_.grid.length_class[step]];
    for (Index k = 0; k < moments_; ++k) {
      belief.moments[r * moments_ + k] =
          move.transition.row(order + k).dot(state_.row(size_).segment(first, order));
    }
    const auto level = move.transition.row(order);
    belief.level_variance[r] = move.noise(order, order);
    for (Index i = 0; i < order; ++i) {
      belief.level_variance[r] += level[i] * level.dot(state_.col(first + i).segment(first, order));
    }
  }
  return belief;
}

Innovations filter(const DrivenSystem& system, const Hyperparameters& prior,
                   const BeforeStep& before_step) {
  Filter forward(system, prior);
  for (Index node = 0; node < system.grid.nodes(); ++node) {
    if (node > 0 && before_step) before_step(node - 1, forward.belief(node - 1));
    forward.advance_to(node);
  }
  return std::move(forward.innovations());
}

JointState filtered_state(const DrivenSystem& system, const Hyperparameters& prior, Index node) {
  Filter forward(system, prior);
  for (Index next = 0; next <= node; ++next) forward.advance_to(next);
  return {forward.state().row(forward.size()), forward.state().topRows(forward.size())};
}

}  // namespace bayesdyn::gp
