#include "bayesdyn/gp/smoother.hpp"

#include "gp/filter.hpp"

namespace bayesdyn::gp {
namespace {

using ConstMap = Eigen::Map<const RealMatrix>;

// The Bryson–Frazier backward pass, which inverts nothing. With the filter's mean a and covariance
// P at a node, the posterior is N(a + P r, P − P N P); r and N sum up the later observations.
class Smoother {
 public:
  Smoother(const DrivenSystem& system, const Hyperparameters& prior, Variances variances)
      : system_(system),
        prior_(prior),
        filter_(system, prior),
        size_(filter_.size()),
        moments_(moments_per_step(system.accuracy)),
        score_(RealVector::Zero(size_)),
        pulled_(size_) {
    const Index nodes = system.grid.nodes();
    const Index forces = std::ssize(prior.forces);
    result_.states.resize(system.states(), nodes);
    result_.forces.resize(forces, nodes);
    result_.moments.resize(forces * moments_, nodes - 1);
    if (variances == Variances::skip) return;
    result_.state_variance.resize(system.states(), nodes);
    result_.force_variance.resize(forces, nodes);
    information_ = RealMatrix::Zero(size_, size_);
  }

  Smoothed run() {
    const Index nodes = system_.grid.nodes();
    filtered_.resize(filter_.state().rows(), size_ * nodes);
    gains_.resize(filter_.state().rows(), filter_.innovations().sd.size());
    for (Index node = 0; node < nodes; ++node) {
      const Index before = filter_.observed();
      filter_.advance_to(node);
      const Index count = filter_.observed() - before;
      std::copy_n(filter_.state().data(), filter_.state().size(), &filtered_(0, node * size_));
      gains_.middleCols(before, count) = filter_.gains().leftCols(count);
    }
    observation_ = filter_.observed();
    result_.innovations = std::move(filter_.innovations());
    auto restart = system_.restarts.rbegin();
    for (Index node = nodes - 1; node >= 0; --node) {
      if (node + 1 < nodes) undo_step(node);
      record_means(node);
      if (with_variances()) record_variances(node);
      undo_update(node);
      for (; restart != system_.restarts.rend() && restart->node == node; ++restart) {
        forget(restart->block);
      }
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool with_variances() const { return information_.size() > 0; }

  // r ← Tᵀ r and N ← Tᵀ N T. The moments get the part of their mean that the step's noise holds.
  void undo_step(Index step) {
    const Index d = system_.block_size;
    const Index states = system_.states();
    const Index first = filter_.first_state();
    const ConstMap input(system_.inputs.col(step).data(), states, result_.moments.rows());
    if (with_variances()) transition_.setZero(size_, size_);
    for (Index r = 0; r < result_.forces.rows(); ++r) {
      const Filter::Force& force = filter_.forces()[r];
      const Step& move = force.steps[system_.grid.length_class[step]];
      const Index order = force.form->order();
      joint_.resize(order + moments_);
      joint_.head(order) = score_.segment(force.first, order);
      for (Index k = 0; k < moments_; ++k) {
        joint_[order + k] = input.col(r * moments_ + k).dot(score_.tail(states));
      }
      for (Index k = 0; k < moments_; ++k) {
        result_.moments(r * moments_ + k, step) = move.noise.col(order + k).dot(joint_);
      }
      for (Index i = 0; i < order; ++i)
        pulled_[force.first + i] = move.transition.col(i).dot(joint_);
      if (!with_variances()) continue;
      transition_.block(force.first, force.first, order, order) = move.transition.topRows(order);
      transition_.block(first, force.first, states, order).noalias() =
          input.middleCols(r * moments_, moments_) * move.transition.bottomRows(moments_);
    }
    for (Index block = first; block < size_; block += d) {
      const Index own = system_.transitions.rows() > d * d ? block - first : 0;
      const ConstMap flow(&system_.transitions(own * d, step), d, d);
      for (Index i = 0; i < d; ++i) pulled_[block + i] = flow.col(i).dot(score_.segment(block, d));
      if (with_variances()) transition_.block(block, block, d, d) = flow;
    }
    score_.swap(pulled_);
    if (!with_variances()) return;
    product_.noalias() = information_ * transition_;
    information_.noalias() = transition_.transpose() * product_;
    product_ = information_.transpose();
    information_ = (information_ + product_) / 2;
  }

  void record_means(Index node) {
    RealVector& mean = pulled_;
    for (Index i = 0; i < size_; ++i) {
      const auto column = filtered_.col(node * size_ + i);
      mean[i] = column[size_] + column.head(size_).dot(score_);
    }
    result_.states.col(node) = mean.tail(system_.states());
    for (Index r = 0; r < result_.forces.rows(); ++r) {
      const Filter::Force& force = filter_.forces()[r];
      const Index order = force.form->order();
      const auto own = mean.segment(force.first, order);
      result_.forces(r, node) = prior_.forces[r].amplitude * force.form->output().dot(own);
      if (node == system_.grid.steps()) continue;
      const Step& move = force.steps[system_.grid.length_class[node]];
      for (Index k = 0; k < moments_; ++k) {
        result_.moments(r * moments_ + k, node) += move.transition.row(order + k).dot(own);
      }
    }
  }

  void record_variances(Index node) {
    const Index forces = result_.forces.rows();
    const Index states = system_.states();
    const auto covariance = filtered_.block(0, node * size_, size_, size_);
    RealMatrix across(size_, forces + states);  // With each force and state.
    RealVector variance(forces + states);
    across.rightCols(states) = covariance.rightCols(states);
    variance.tail(states) = covariance.diagonal().tail(states);
    for (Index r = 0; r < forces; ++r) {
      const Filter::Force& force = filter_.forces()[r];
      const RealVector output = prior_.forces[r].amplitude * force.form->output();
      across.col(r).noalias() = covariance.middleCols(force.first, output.size()) * output;
      variance[r] = across.col(r).segment(force.first, output.size()).dot(output);
    }
    const RealMatrix weighted = information_ * across;
    const RealVector root = information_.diagonal().cwiseAbs().cwiseSqrt();
    for (Index i = 0; i < forces + states; ++i) {
      // Under a vague prior the difference can drown in rounding, which is then reported instead.
      const double rounding = 1e-15 * std::pow(across.col(i).cwiseAbs().dot(root), 2);
      variance[i] = std::max(variance[i] - across.col(i).dot(weighted.col(i)), rounding);
    }
    result_.force_variance.col(node) = variance.head(forces);
    result_.state_variance.col(node) = variance.tail(states);
  }

  void undo_update(Index node) {
    for (Index i = system_.states() - 1; i >= 0; --i) {
      if (is_gap(system_.observations(i, node))) continue;
      const Index state = filter_.first_state() + i;
      const auto gain = gains_.col(--observation_).head(size_);
      const double sd = result_.innovations.sd[observation_];
      score_[state] += (result_.innovations.error[observation_] / sd - gain.dot(score_)) / sd;
      if (!with_variances()) continue;
      pulled_.noalias() = information_ * gain;
      information_.col(state) -= pulled_ / sd;
      information_.row(state) -= pulled_.transpose() / sd;
      information_(state, state) += (gain.dot(pulled_) + 1) / (sd * sd);
    }
  }

  void forget(Index block) {
    const Index d = system_.block_size;
    const Index first = filter_.first_state() + block * d;
    score_.segment(first, d).setZero();
    if (!with_variances()) return;
    information_.middleRows(first, d).setZero();
    information_.middleCols(first, d).setZero();
  }

  const DrivenSystem& system_;
  const Hyperparameters& prior_;
  Filter filter_;
  Index size_;
  Index moments_;
  Index observation_ = 0;
  RealMatrix filtered_;  // The filter's state at each node, side by side.
  RealMatrix gains_;
  RealVector score_;        // r
  RealMatrix information_;  // N
  RealVector pulled_;
  RealVector joint_;
  RealMatrix transition_;
  RealMatrix product_;
  Smoothed result_;
};

}  // namespace

Smoothed smooth(const DrivenSystem& system, const Hyperparameters& prior, Variances variances) {
  return Smoother(system, prior, variances).run();
}

}  // namespace bayesdyn::gp
