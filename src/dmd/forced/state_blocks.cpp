#include "dmd/forced/state_blocks.hpp"

#include "bayesdyn/linalg/dense.hpp"
#include "core/order.hpp"
#include "core/tuning.hpp"
#include "linalg/products.hpp"
#include "state_space/noise_separation.hpp"
#include "state_space/propagator.hpp"
#include "time_series/lag_gram.hpp"
#include "time_series/observed_regression.hpp"

namespace bayesdyn::forced {
namespace {

// Moves eigenvalues from outside the unit circle onto it: all of them if `stable`, and otherwise
// those that would grow by less than the prior's scale over the record, or so much that the record
// rejects them. The states have unit covariance, which bounds a modal coordinate's last value.
template <class S>
Matrix<S> limit_growth(const SubspaceModel<S>& model, double step_count, bool stable) {
  const Index n = model.states();
  const Eigenbasis basis = Eigenbasis::of(model.transition);
  const ComplexMatrix modal_noise = transform_covariance(
      basis.left, ComplexMatrix(model.noise.bottomRightCorner(n, n).template cast<Complex>()));
  ComplexMatrix change = ComplexMatrix::Zero(n, n);
  for (Index k = 0; k < n; ++k) {
    const double modulus = std::abs(basis.values[k]);
    if (modulus <= 1) continue;
    const double e_folds = std::log(modulus) * step_count;
    const double log_final_sd =
        e_folds + std::log(std::abs(modal_noise(k, k)) / (modulus * modulus - 1)) / 2;
    const double max_final_sd =
        std::sqrt(step_count) * basis.left.row(k).norm() / tuning.false_alarm_level;
    if (!stable && e_folds > tuning.growth_scale && log_final_sd < std::log(max_final_sd)) continue;
    change.row(k) = basis.values[k] * (1 / modulus - 1) * basis.left.row(k);
  }
  return model.transition + cast_to_scalar<S>(multiply(basis.right, change));
}

// Σ F^k Q F^kᴴ over about as many steps as the record has, by doubling. States with unit mean
// square over the record cannot start with a variance above its length, however fast they grow.
template <class S>
Matrix<S> accumulate_covariance(Matrix<S> transition, Matrix<S> covariance, Index step_count) {
  for (Index steps = 1; steps < step_count && transition.squaredNorm() < 1e8; steps *= 2) {
    const Matrix<S> increment = transform_covariance(transition, covariance);
    if (increment.diagonal().real().maxCoeff() > static_cast<double>(step_count)) break;
    covariance += increment;
    transition = multiply(transition, transition);
  }
  return covariance;
}

// The same process with ρ z_{t−1} as further states, so that z depends on the states alone.
template <class S>
OutputModel<S> absorb_persistence(const OutputModel<S>& model, S persistence) {
  const Index c = model.output.rows();
  const Index n = model.transition.rows();
  OutputModel<S> result{Matrix<S>::Zero(c + n, c + n), Matrix<S>::Identity(c, c + n), {}};
  result.output.rightCols(n) = model.output;
  result.transition.topRows(c) = persistence * result.output;
  result.transition.bottomRightCorner(n, n) = model.transition;
  Matrix<S> map = Matrix<S>::Identity(2 * c + n, c + n);
  map.bottomRows(c + n).setIdentity();
  map.middleRows(c, c) *= persistence;
  result.noise = transform_covariance(map, model.noise);
  return result;
}

}  // namespace

template <class S>
StateBlock<S> make_trend_block(const TrendFit& trend, double step) {
  Matrix<S> level = trend.level.col(0).cast<S>();
  if constexpr (is_complex<S>) level.imag() = trend.level.col(1);
  level.array() -= level.mean();
  const double variance = level.squaredNorm() / static_cast<double>(level.size());
  const double scale = static_cast<double>(trend.level.cols()) / variance;
  const RealMatrix transition{{1, step}, {0, 1 - step / tuning.slope_decay_records}};
  RealMatrix noise = (scale * trend.slope_force_variance + 1e-8) * step *
                     RealMatrix{{step * step / 3, step / 2}, {step / 2, 1}};
  noise(0, 0) += scale * trend.level_force_variance * step;
  // A line of unit variance has the squared slope 12. The initial level is left to the data.
  const RealMatrix initial{{1e3, 0}, {0, 12 * trend.slope_probability + 1e-6}};
  return {level / std::sqrt(variance), transition.cast<S>(),   noise.cast<S>(),
          initial.cast<S>(),           RealMatrix::Zero(2, 2), true};
}

template <class S>
std::pair<StateBlock<S>, double> make_coupled_block(const SubspaceFit<S>& fit,
                                                    const Lattice& lattice, double noise_variance,
                                                    bool stable) {
  const Index c = fit.conditional_mean.cols();
  const Index canonical_count = fit.model.states();
  const RealVector variances =
      fit.imputations[0].colwise().squaredNorm().transpose() / static_cast<double>(lattice.size());
  const RealVector scales = (variances.array() + 1e-20 * variances.maxCoeff() + fit.floor).sqrt();
  OutputModel<S> model{limit_growth(fit.model, static_cast<double>(lattice.size()), stable),
                       fit.model.output, fit.model.noise};
  S persistence = fit.model.persistence;
  // Beside further rows, which measure the noise, variational EM separates it at half the states.
  if (persistence != 0.0 && std::isinf(noise_variance))
    model = absorb_persistence(model, std::exchange(persistence, 0));
  SeparatedNoise<S> separated{model.noise, 0};
  if (persistence == 0.0) separated = separate_white_noise(model, noise_variance);

  // The state is [z_t; x_{t+1}].
  const Index size = c + model.transition.rows();
  StateBlock<S> block{fit.conditional_mean(lattice.node_indices, Eigen::indexing::all),
                      Matrix<S>::Zero(size, size),
                      separated.signal_noise,
                      {},
                      RealMatrix::Zero(size, size)};
  block.transition.diagonal().head(c).setConstant(persistence);
  block.transition.topRightCorner(c, size - c) = model.output;
  block.transition.bottomRightCorner(size - c, size - c) = model.transition;
  const Index scaled_count = size - canonical_count;
  for (Index i = 0; i < scaled_count; ++i) {
    const double scale = scales[i % c];
    block.transition.row(i) /= scale;
    block.transition.col(i) *= scale;
    block.process_noise.row(i) /= scale;
    block.process_noise.col(i) /= scale;
    if (i < c) block.observed.col(i) /= scale;
  }
  block.process_noise = hermitian_power(block.process_noise, 1, 1e-10);
  block.initial_covariance =
      accumulate_covariance(block.transition, block.process_noise, lattice.size());
  // Variance that the forces do not explain came from the initial state, as in a ring-down.
  const double variance_ratio =
      static_cast<double>(c) / (block.initial_covariance.diagonal().head(c).real() +
                                separated.variance * scales.cwiseAbs2().cwiseInverse())
                                   .sum();
  block.initial_covariance.diagonal().array() += std::clamp(variance_ratio - 1, 0.0, 1e6);
  block.transition_sd.rightCols(canonical_count).setOnes();
  if (fit.model.persistence != 0.0)
    block.transition_sd.diagonal()
        .segment(scaled_count - c, c)
        .setConstant(1 / std::sqrt(static_cast<double>(c)));
  return {std::move(block), separated.variance};
}

template <class S>
StateBlock<S> make_scalar_block(const Matrix<S>& factor, const Lattice& lattice,
                                double noise_variance) {
  const auto count = static_cast<double>(factor.rows());
  const double total = factor.squaredNorm() / count;
  const double signal_share = std::max(1 - noise_variance / total, 0.1);
  const Matrix<S> by_node = lattice.map_to_nodes(factor);
  double product = 0;
  double pair_count = 0;
  for (const Index node : list_indices(lattice.get_response_spans(1))) {
    const double term = std::real(by_node(node) * Eigen::numext::conj(by_node(node - 1)));
    if (is_gap(term)) continue;
    product += term;
    ++pair_count;
  }
  const double persistence =
      std::clamp(product / (std::max(pair_count, 1.0) * total * signal_share), 0.0, 1 - 1 / count);
  const auto make_scalar = [](double value) { return Matrix<S>::Constant(1, 1, value).eval(); };
  return {factor / std::sqrt(total), make_scalar(persistence),
          make_scalar(signal_share * (1 - persistence * persistence)), make_scalar(signal_share),
          RealMatrix::Ones(1, 1)};
}

template <class S>
JoinedBlocks<S>::JoinedBlocks(const std::vector<StateBlock<S>>& blocks, Index snapshot_count) {
  Index observed_count = 0;
  Index size = 0;
  for (const StateBlock<S>& block : blocks) {
    observed_count += block.observed.cols();
    size += block.transition.rows();
  }
  const Matrix<S> zero = Matrix<S>::Zero(size, size);
  noise_mask.setZero(size, size);
  states = {Matrix<S>(snapshot_count, observed_count), zero, zero, zero, noise_mask,
            !blocks.empty() && blocks[0].is_trend};
  Index next_observed = 0;
  Index next_hidden = observed_count;
  for (const StateBlock<S>& block : blocks) {
    const Index width = block.observed.cols();
    const Index hidden_count = block.transition.rows() - width;
    states.observed.middleCols(next_observed, width) = block.observed;
    std::vector<Index> indices =
        consecutive(width, std::exchange(next_observed, next_observed + width));
    indices.append_range(
        consecutive(hidden_count, std::exchange(next_hidden, next_hidden + hidden_count)));
    for (Index j = 0; j < std::ssize(indices); ++j) {
      for (Index i = 0; i < std::ssize(indices); ++i) {
        states.transition(indices[i], indices[j]) = block.transition(i, j);
        states.process_noise(indices[i], indices[j]) = block.process_noise(i, j);
        states.initial_covariance(indices[i], indices[j]) = block.initial_covariance(i, j);
        states.transition_sd(indices[i], indices[j]) = block.transition_sd(i, j);
        noise_mask(indices[i], indices[j]) = block.is_trend ? 0 : 1;
      }
    }
  }
}

#define BAYESDYN_INSTANTIATE(S)                                                               \
  template StateBlock<S> make_trend_block<S>(const TrendFit&, double);                        \
  template std::pair<StateBlock<S>, double> make_coupled_block(const SubspaceFit<S>&,         \
                                                               const Lattice&, double, bool); \
  template StateBlock<S> make_scalar_block(const Matrix<S>&, const Lattice&, double);         \
  template struct JoinedBlocks<S>;
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn::forced
