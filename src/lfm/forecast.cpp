#include "lfm/forecast.hpp"

#include <algorithm>

#include "bayesdyn/core/random.hpp"
#include "bayesdyn/linalg/dense.hpp"

namespace bayesdyn::lfm {
namespace {

constexpr Index draws = 999;
constexpr Index tail = 24;  // The 25th of 999 draws has 2.5% of the distribution below it.

// The states' units may differ by many orders, so the root is taken of the correlations.
RealMatrix root_of(const RealMatrix& covariance) {
  const RealVector sd = covariance.diagonal().cwiseMax(1e-300).cwiseSqrt();
  const RealMatrix correlation =
      covariance.cwiseQuotient(sd * sd.transpose()).cwiseMin(1).cwiseMax(-1);
  return sd.asDiagonal() * hermitian_power<double>(correlation, 0.5, 0);
}

// Draws are columns: the forces' states, then the system's.
class Ensemble {
 public:
  Ensemble(const Model& model, const gp::DrivenSystem& system, const Parameters& parameters,
           Index node)
      : model_(model),
        system_(system),
        prior_(parameters.prior),
        generators_(model.generators(parameters.coefficients)),
        flow_(Flow::of(generators_, model.moments())) {
    const gp::JointState start = filtered_state(system, prior_, node);
    members_ = root_of(start.covariance) * random_.normal_matrix(start.mean.size(), draws);
    members_.colwise() += start.mean;
  }

  [[nodiscard]] RealMatrix states() const { return members_.bottomRows(system_.states()); }

  void advance(Index step) {
    const double length = system_.grid.times[step + 1] - system_.grid.times[step];
    const RealMatrix moments = advance_forces(length);
    const Index d = model_.states();
    const Index first = members_.rows() - system_.states();
    const RealVector scale = model_.stray_scale(generators_[0], length);
    RealVector x = RealVector::Ones(d + 1);
    RealMatrix shared;
    for (Index draw = 0; draw < draws; ++draw) {
      const RealMatrix& move = flow_->propagator(length, &moments(0, draw));
      if (prior_.disturbance > 0) shared = random_stray(prior_.shared_disturbance, scale);
      for (Index row = first; row < members_.rows(); row += d) {
        auto state = members_.col(draw).segment(row, d);
        x.head(d) = state;
        for (Index i = 0; i < d; ++i) state[i] = move.row(i).dot(x.head(move.cols()));
        if (prior_.disturbance == 0) continue;
        x.head(d) = state;
        turn(x, shared + random_stray(prior_.disturbance, scale));
        state = x.head(d);
      }
    }
    for (const gp::Restart& start : system_.restarts) {
      if (start.node != step + 1) continue;
      auto block = members_.middleRows(first + start.block * d, d);
      block = start.sd.asDiagonal() * random_.normal_matrix(d, draws);
      block.colwise() += start.mean;
    }
  }

 private:
  RealMatrix advance_forces(double length) {
    const Index count = model_.moments();
    RealMatrix moments(model_.forces() * count, draws);
    for (Index r = 0, first = 0; r < model_.forces(); ++r) {
      const auto& form = gp::StateSpace::of(prior_.forces[r].kernel, system_.accuracy);
      const gp::Step step = form.step(prior_.forces[r], length);
      RealMatrix moved = root_of(step.noise) * random_.normal_matrix(step.noise.rows(), draws);
      moved.noalias() += step.transition * members_.middleRows(first, form.order());
      members_.middleRows(first, form.order()) = moved.topRows(form.order());
      moments.middleRows(r * count, count) = moved.bottomRows(count);
      first += form.order();
    }
    return moments;
  }

  RealMatrix random_stray(double sd, const RealVector& scale) {
    RealMatrix sum = 0 * model_.strays().front();
    for (const RealMatrix& stray : model_.strays()) sum += sd * random_.normal() * stray;
    for (Index i = 0; i < scale.size(); ++i) sum.row(i) *= scale[i];
    return sum;
  }

  // x ← exp(W) x, for a small W.
  static void turn(RealVector& x, const RealMatrix& generator) {
    RealVector term = x.head(generator.rows());
    for (int k = 1; k <= 6; ++k) {
      term = generator * term;
      x.head(term.size()) += term /= k;
    }
  }

  const Model& model_;
  const gp::DrivenSystem& system_;
  const gp::Hyperparameters& prior_;
  Generators generators_;
  std::unique_ptr<Flow> flow_;
  Random random_{0};
  RealMatrix members_;
};

}  // namespace

std::array<Reach, 2> forecast(const Model& model, const Path& path, const Parameters& parameters,
                              Index node, const RealMatrix& mean) {
  const gp::DrivenSystem& system = path.system();
  Ensemble ensemble(model, system, parameters, node);
  const RealMatrix empty(system.states(), system.grid.steps() - node);
  std::array<Reach, 2> reach{Reach{empty, empty}, Reach{empty, empty}};
  const RealVector noise = Random(0, 1).normal_matrix(draws, 1);
  for (Index k = 0; k < empty.cols(); ++k) {
    ensemble.advance(node + k);
    const RealMatrix states = ensemble.states().transpose();
    for (Index i = 0; i < system.states(); ++i) {
      for (int noisy = 0; noisy < 2; ++noisy) {
        RealVector values =
            states.col(i) + noisy * parameters.prior.noise[i % model.states()] * noise;
        values = values.array().isNaN().select(infinity, values);
        double* first = values.data();
        std::nth_element(first, first + tail, first + draws);
        std::nth_element(first + tail + 1, first + draws - 1 - tail, first + draws);
        reach[noisy].below(i, k) = std::max(mean(i, node + k + 1) - values[tail], 0.0);
        reach[noisy].above(i, k) = std::max(values[draws - 1 - tail] - mean(i, node + k + 1), 0.0);
      }
    }
  }
  return reach;
}

}  // namespace bayesdyn::lfm
