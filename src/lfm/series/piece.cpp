#include "lfm/series/piece.hpp"

#include "bayesdyn/gp/kernel.hpp"
#include "bayesdyn/linalg/dense.hpp"

namespace bayesdyn::lfm::series {
namespace {

// These keep Eigen's expression templates, and with them the time to compile, small.
RealMatrix times(const RealMatrix& a, const RealMatrix& b) { return a * b; }
RealMatrix transposed_times(const RealMatrix& a, const RealMatrix& b) { return a.transpose() * b; }
RealMatrix times_transposed(const RealMatrix& a, const RealMatrix& b) { return a * b.transpose(); }

// A Kalman update by y = H z + N(0, diag(variance)). With S = H P Hᵀ + diag(variance) = L Lᵀ, it
// holds L⁻¹, L⁻¹ H, and the gain P Hᵀ L⁻ᵀ.
struct Update {
  Update(const RealMatrix& design, const RealVector& variance, const RealMatrix& covariance) {
    RealMatrix predicted = times(design, times_transposed(covariance, design));
    predicted.diagonal() += variance;
    const auto lower = cholesky(predicted);
    whitener = lower ? lower_inverse(*lower) : RealMatrix(gap * predicted);
    whitened = times(whitener, design);
    gain = times_transposed(covariance, whitened);
  }

  RealMatrix whitener;
  RealMatrix whitened;
  RealMatrix gain;
  RealMatrix errors;  // L⁻¹ (y − H mean), once the means are known.
};

Update observation(const Group& group, const RealMatrix& covariance) {
  RealMatrix design = RealMatrix::Zero(group.variance.size(), covariance.rows());
  for (Index i = 0; i < design.rows(); ++i) design(i, group.entries[i]) = 1;
  return {design, group.variance, covariance};
}

}  // namespace

// The Kalman filter over one group's iterates, and then the Bryson–Frazier smoother back down them.
// A penalty |C z|²/2 on the iterates before the last enters as the observation C z = 0.
class Piece::Chain {
 public:
  Chain(const Piece& piece, const Group& group, const RealMatrix& map, const RealMatrix& penalty)
      : map_(map), count_(double(group.values.cols())) {
    RealMatrix mean = piece.start_mean_.replicate(1, group.values.cols());
    RealMatrix covariance = piece.start_covariance_;
    for (Index i = 0; i < piece.settings_->order; ++i) {
      if (penalty.size() > 0) {
        Update update(penalty, RealVector::Ones(penalty.rows()), covariance);
        covariance -= times_transposed(update.gain, update.gain);
        observe(std::move(update), RealMatrix::Zero(penalty.rows(), mean.cols()), mean);
      }
      means_.push_back(mean);
      covariances_.push_back(covariance);
      carried_.push_back(times(map, covariance));
      mean = times(map, mean);
      covariance = times_transposed(carried_.back(), map);
      covariance.diagonal() += piece.noise_;
    }
    last_covariance = covariance;
    observe(observation(group, covariance), group.values, mean);
  }

  [[nodiscard]] const Update& last_update() const { return updates_.back(); }

  // Returns the smoothed means of z_0 … z_(M−1). Adds Σ E z_(i−1) z_(i−1)ᵀ to `second` and
  // β Σ E (z_i − K z_(i−1)) z_(i−1)ᵀ to `cross`, unless those are empty.
  std::vector<RealMatrix> smooth(RealMatrix& second, RealMatrix& cross) const {
    std::vector<RealMatrix> smoothed(means_.size());
    RealMatrix score = transposed_times(last_update().whitened, last_update().errors);
    RealMatrix information = transposed_times(last_update().whitened, last_update().whitened);
    for (Index i = std::ssize(means_) - 1; i >= 0; --i) {
      smoothed[i] = means_[i] + transposed_times(carried_[i], score);
      if (second.size() > 0) {
        const RealMatrix pulled = times(information, carried_[i]);
        cross += times_transposed(score, smoothed[i]) - count_ * pulled;
        second += times_transposed(smoothed[i], smoothed[i]) +
                  count_ * (covariances_[i] - transposed_times(carried_[i], pulled));
        information = transposed_times(map_, times(information, map_));
      }
      score = transposed_times(map_, score);
      if (updates_.size() == 1) continue;
      const Update& update = updates_[i];
      score +=
          transposed_times(update.whitened, update.errors - transposed_times(update.gain, score));
      RealMatrix kept = -times(update.gain, update.whitened);
      kept.diagonal().array() += 1;
      information = transposed_times(kept, times(information, kept)) +
                    transposed_times(update.whitened, update.whitened);
    }
    return smoothed;
  }

  double log_likelihood = 0;  // Up to a constant.
  RealMatrix last_covariance;

 private:
  void observe(Update update, const RealMatrix& values, RealMatrix& mean) {
    update.errors = times(update.whitener, values) - times(update.whitened, mean);
    mean += times(update.gain, update.errors);
    log_likelihood -= update.errors.squaredNorm() / 2;
    for (const double scale : update.whitener.diagonal())
      log_likelihood += count_ * std::log(scale);
    updates_.push_back(std::move(update));
  }

  const RealMatrix& map_;
  double count_;
  std::vector<RealMatrix> means_;  // Filtered, as are the covariances.
  std::vector<RealMatrix> covariances_;
  std::vector<RealMatrix> carried_;  // K P.
  std::vector<Update> updates_;
};

Piece::Piece(const Settings& settings, const RealVector& nodes, std::vector<Group> groups)
    : settings_(&settings),
      dimension_(settings.centre.size()),
      groups_(std::move(groups)),
      weights_(RealMatrix::Zero(nodes.size(), nodes.size())) {
  const Index count = nodes.size();
  for (const Index direction : {1, -1}) {
    for (Index n = count / 2 + direction; n >= 0 && n < count; n += direction) {
      weights_.row(n) = weights_.row(n - direction);
      for (const Index m : {n, n - direction})
        weights_(n, m) += (nodes[n] - nodes[n - direction]) / 2;
    }
  }
  gram_ = transposed_times(weights_, weights_);
  // z_0 varies smoothly about a level that is vague, since the anchor's value passes to the end.
  const gp::Process shape{gp::Kernel::rbf, nodes[count - 1] - nodes[0], 1};
  const RealMatrix root = hermitian_power<double>(shape.covariance(nodes).array() + 9, 0.5, 0);
  start_mean_ = settings.centre.replicate(count, 1);
  start_root_ = RealMatrix::Zero(size(), size());
  noise_.resize(size());
  for (Index i = 0; i < size(); ++i) {
    const double spread = settings.spread[i % dimension_];
    noise_[i] = spread > 0 ? 1 / settings.precision : 0;
    for (Index m = 0; m < count; ++m) {
      start_root_(i, m * dimension_ + i % dimension_) = spread * root(i / dimension_, m);
    }
  }
  start_covariance_ = times_transposed(start_root_, start_root_);
  for (Index r = 1; r <= forces(); ++r) {
    for (Index s = 1; s <= forces(); ++s) {
      crosses_.push_back(transposed_times(settings.generators[r], settings.generators[s]));
    }
  }
}

Index Piece::trajectories() const {
  Index count = 0;
  for (const Group& group : groups_) count += group.values.cols();
  return count;
}

RealMatrix Piece::picard(const RealVector& values) const {
  const Index d = dimension_;
  RealMatrix map(size(), size());
  RealMatrix matrix;
  for (Index m = 0; m < nodes(); ++m) {
    matrix = settings_->generators[0];
    for (Index r = 0; r < forces(); ++r)
      matrix += values[r * nodes() + m] * settings_->generators[r + 1];
    for (Index n = 0; n < nodes(); ++n) map.block(n * d, m * d, d, d) = weights_(n, m) * matrix;
  }
  for (Index i = 0; i < size(); ++i) map(i, nodes() / 2 * d + i % d) += 1;
  return map;
}

// ∂(K z)/∂(force values).
RealMatrix Piece::picard_slope(const RealVector& iterate) const {
  const Index d = dimension_;
  RealMatrix slope(size(), forces() * nodes());
  for (Index r = 0; r < forces(); ++r) {
    const RealMatrix pushed = times(settings_->generators[r + 1], iterate.reshaped(d, nodes()));
    for (Index m = 0; m < nodes(); ++m) {
      for (Index i = 0; i < size(); ++i)
        slope(i, r * nodes() + m) = weights_(i / d, m) * pushed(i % d, m);
    }
  }
  return slope;
}

// C with CᵀC = β E (K − K̄)ᵀ(K − K̄).
RealMatrix Piece::penalty_root(const RealMatrix& covariance) const {
  const Index d = dimension_;
  RealMatrix penalty = RealMatrix::Zero(size(), size());
  for (Index a = 0; a < covariance.rows(); ++a) {
    for (Index b = 0; b < covariance.cols(); ++b) {
      const Index n = a % nodes();
      const Index m = b % nodes();
      penalty.block(n * d, m * d, d, d) += settings_->precision * gram_(n, m) * covariance(a, b) *
                                           crosses_[a / nodes() * forces() + b / nodes()];
    }
  }
  return hermitian_power(penalty, 0.5, 0);
}

Quadratic Piece::quadratic_of(const RealMatrix& second, const RealMatrix& cross) const {
  const Index d = dimension_;
  const Index count = forces() * nodes();
  const auto overlap = [d](const RealMatrix& small, const RealMatrix& large, Index n, Index m) {
    double sum = 0;
    for (Index j = 0; j < d; ++j) {
      for (Index i = 0; i < d; ++i) sum += small(i, j) * large(n * d + i, m * d + j);
    }
    return sum;
  };
  Quadratic result{0, RealVector::Zero(count), RealMatrix(count, count)};
  for (Index a = 0; a < count; ++a) {
    const Index r = a / nodes();
    const Index n = a % nodes();
    for (Index m = 0; m < nodes(); ++m) {
      result.gradient[a] += weights_(m, n) * overlap(settings_->generators[r + 1], cross, m, n);
      for (Index s = 0; s <= r; ++s) {
        const Index b = s * nodes() + m;
        if (b > a) continue;
        result.curvature(a, b) = result.curvature(b, a) =
            settings_->precision * gram_(n, m) * overlap(crosses_[r * forces() + s], second, n, m);
      }
    }
  }
  return result;
}

Quadratic Piece::expect(const RealVector& values, const RealMatrix& covariance) const {
  const RealMatrix map = picard(values);
  const RealMatrix penalty = covariance.size() > 0 ? penalty_root(covariance) : RealMatrix();
  RealMatrix second = RealMatrix::Zero(size(), size());
  RealMatrix cross = second;
  double value = 0;
  for (const Group& group : groups_) {
    const Chain chain(*this, group, map, penalty);
    chain.smooth(second, cross);
    value += chain.log_likelihood;
  }
  Quadratic result = quadratic_of(second, cross);
  result.value = value;
  return result;
}

RealMatrix Piece::information(const RealVector& values, const RealMatrix& covariance,
                              States* states) const {
  const RealMatrix map = picard(values);
  RealMatrix result = RealMatrix::Zero(values.size(), values.size());
  if (states) *states = {RealMatrix(size(), trajectories()), RealMatrix(size(), trajectories())};
  RealMatrix none;
  Index column = 0;
  for (const Group& group : groups_) {
    const Chain chain(*this, group, map, none);
    const std::vector<RealMatrix> means = chain.smooth(none, none);
    const RealMatrix& whitened = chain.last_update().whitened;
    // The states are K z_(M−1): the last iterate's own noise belongs to the observations.
    RealMatrix prior = chain.last_covariance;
    prior.diagonal() -= noise_;
    const RealMatrix gain = times_transposed(prior, whitened);
    for (Index j = 0; j < group.values.cols(); ++j, ++column) {
      RealMatrix slope = RealMatrix::Zero(size(), values.size());
      for (const RealMatrix& mean : means) slope = times(map, slope) + picard_slope(mean.col(j));
      const RealMatrix seen = times(whitened, slope);
      result += transposed_times(seen, seen);
      if (!states) continue;
      slope -= times(gain, seen);
      states->mean.col(column) = times(map, means.back().col(j));
      states->variance.col(column) = prior.diagonal() - gain.rowwise().squaredNorm() +
                                     times(slope, covariance).cwiseProduct(slope).rowwise().sum();
    }
  }
  return result;
}

// A chain is drawn from the prior with its data, then moved by the smoother of the real data less
// the drawn ones. Scaling the means by 1 − ρ and the noise by √(1 − ρ²) gives what Adler's
// overrelaxation adds to ρ times the last draw.
Quadratic Piece::draw(const RealVector& values, double carried, Iterates& iterates, Random& random,
                      RealMatrix& states) const {
  const Index order = settings_->order;
  const RealMatrix map = picard(values);
  if (iterates.empty()) carried = 0;
  iterates.resize(groups_.size(), std::vector<RealMatrix>(order + 1));
  const double fresh = std::sqrt(1 - carried * carried);
  const RealVector noise_sd = fresh * noise_.cwiseSqrt();
  RealMatrix covariance = start_covariance_;
  for (Index i = 0; i < order; ++i) {
    covariance = times_transposed(times(map, covariance), map);
    covariance.diagonal() += noise_;
  }
  RealMatrix second = RealMatrix::Zero(size(), size());
  RealMatrix cross = second;
  states.resize(size(), trajectories());
  Index column = 0;
  for (std::size_t g = 0; g < groups_.size(); ++g) {
    const Group& group = groups_[g];
    const Index count = group.values.cols();
    std::vector<RealMatrix> inputs{fresh * times(start_root_, random.normal_matrix(size(), count))};
    inputs[0].colwise() += (1 - carried) * start_mean_;
    RealMatrix z = inputs[0];
    for (Index i = 0; i < order; ++i) {
      inputs.emplace_back(noise_sd.asDiagonal() * random.normal_matrix(size(), count));
      z = times(map, z) + inputs.back();
    }
    const Update update = observation(group, covariance);
    const RealVector sd = fresh * group.variance.cwiseSqrt();
    const RealMatrix missed =
        (1 - carried) * group.values - sd.asDiagonal() * random.normal_matrix(sd.size(), count);
    RealMatrix score = transposed_times(update.whitened,
                                        times(update.whitener, missed) - times(update.whitened, z));
    for (Index i = order; i > 0; --i) {
      inputs[i] += noise_.asDiagonal() * score;
      score = transposed_times(map, score);
    }
    z = inputs[0] + times(start_covariance_, score);
    std::vector<RealMatrix>& kept = iterates[g];
    for (Index i = 0; i <= order; ++i) {
      if (i > 0) z = times(map, z) + inputs[i];
      kept[i] = carried == 0 ? z : RealMatrix(z + carried * kept[i]);
      if (i == 0) continue;
      const RealMatrix mapped = times(map, kept[i - 1]);
      second += times_transposed(kept[i - 1], kept[i - 1]);
      cross += times_transposed(settings_->precision * (kept[i] - mapped), kept[i - 1]);
      if (i == order) states.middleCols(column, count) = mapped;
    }
    column += count;
  }
  return quadratic_of(second, cross);
}

}  // namespace bayesdyn::lfm::series
