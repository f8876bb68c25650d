#include "vmf/variational.hpp"

#include <numbers>

#include "bayesdyn/core/checkpoint.hpp"
#include "bayesdyn/linalg/dense.hpp"
#include "bayesdyn/parallel/sum_together.hpp"
#include "vmf/analytic.hpp"
#include "vmf/row_factors.hpp"

namespace bayesdyn {
namespace {

template <class S>
double log_normaliser() {
  return std::log(std::numbers::pi / gaussian_factor<S>);
}

// Sums over the series of their posterior moments; "by time" is over those observed at that time.
template <class S>
struct SpatialMoments {
  Matrix<S> cross;         // Σ r ūᴴ
  RealMatrix means;        // Σ ū ūᴴ, by time
  RealMatrix covariances;  // Σ Cov u, by time
  RealVector second;       // Σ E u uᴴ
  double residual = 0;     // Σ ‖r‖²
  double log_determinants = 0;
};

template <class S>
SpatialMoments<S> spatial_moments(const Reduced<S>& data, const VmfState<S>& state) {
  const Index size = packed_size<S>(state.rank());
  SpatialMoments<S> sums{Matrix<S>::Zero(data.times(), state.rank()),
                         RealMatrix::Zero(data.times(), size), RealMatrix::Zero(data.times(), size),
                         RealVector::Zero(size)};
  const FactorPrior<S> posterior = state.spatial_posterior();
  data.for_each_block([&](const ObservedBlock<S>& block) {
    const RowFactors<S> factors(block, posterior);
    const Matrix<S> residual = factors.residual(block, state.temporal);
    const RealMatrix outer = packed_outer(factors.means);
    const RealMatrix covariances = block.counts.asDiagonal() * factors.precision.covariances();
    sums.cross.noalias() += residual * factors.means.conjugate();
    block.mask.add_over_series(outer, sums.means);
    block.mask.add_over_series(covariances, sums.covariances);
    sums.second += (outer + covariances).colwise().sum().transpose();
    sums.residual += residual.squaredNorm();
    sums.log_determinants += block.counts.dot(factors.precision.log_determinants());
  });
  sum_together(data.holders, sums.cross, sums.means, sums.covariances, sums.second, sums.residual,
               sums.log_determinants);
  return sums;
}

// q(V) in the coordinates u′ = change · u, from each time's Σ E u uᴴ and Σ conj(y) u.
template <class S>
void update_temporal(VmfState<S>& state, const RealMatrix& second, const Matrix<S>& projections,
                     const Matrix<S>& change) {
  const Matrix<S> prior_sd = state.prior_variances.cwiseSqrt().template cast<S>().asDiagonal();
  const Matrix<S> whitening = prior_sd * change;
  const PrecisionBatch<S> precision(packed_congruence(second, whitening) / state.variance,
                                    change.rows());
  const Matrix<S> whitened = precision.solve(projections * whitening.transpose() / state.variance);
  state.temporal = whitened.conjugate() * prior_sd;
  state.covariances = packed_congruence(precision.covariances(), prior_sd);
  state.log_determinants = second.rows() * state.prior_variances.array().log().sum() -
                           precision.log_determinants().sum();
}

template <class S>
Matrix<S> temporal_second_moment(const VmfState<S>& state) {
  return state.temporal.adjoint() * state.temporal +
         unpack<S>(state.covariances.colwise().sum().transpose(), state.rank());
}

// The change of coordinates that makes E u uᴴ the identity and E vᴴv diagonal, which is optimal for
// the prior scales and spares many iterations. It sets those scales, and leaves out dead
// components.
template <class S>
Matrix<S> best_rotation(VmfState<S>& state, const Matrix<S>& spatial_second) {
  const auto times = static_cast<double>(state.temporal.rows());
  const auto spatial_root = cholesky(spatial_second);
  const auto temporal_root = cholesky(temporal_second_moment(state));
  if (!spatial_root || !temporal_root) return Matrix<S>::Identity(state.rank(), state.rank());
  const Svd<S> svd = thin_svd<S>(temporal_root->adjoint() * *spatial_root);
  const Matrix<S> rotated = state.temporal * *spatial_root * svd.v;
  std::vector<Index> alive;
  for (Index k = 0; k < state.rank(); ++k) {
    if (rotated.col(k).norm() > 0.1 * svd.values[k]) alive.push_back(k);
  }
  state.prior_variances = svd.values(alive).cwiseAbs2() / times;
  return Matrix<S>(svd.v(Eigen::indexing::all, alive)).adjoint() * lower_inverse(*spatial_root);
}

// Unfilled gaps act as noise that follows the signal. With many rows, its unevenness passes for
// dozens of weak components, which are dear to iterate on.
Index clear_components(const RealVector& energies) {
  constexpr Index cheap = 8;
  return std::max((energies.array() > 4 * energies[energies.size() / 2]).count(), cheap);
}

// With zeros in it, a hole in rows that have a large mean would start as a component of its own,
// which no observed value constrains.
template <class S>
ImputedData<S> impute_row_means(const Reduced<S>& data) {
  const double mean_square = data.energy / data.entries();
  const Matrix<S> constant = Matrix<S>::Constant(data.times(), 1, std::sqrt(mean_square));
  return impute_data(
      data, constant,
      with_likelihood<S>({}, constant,
                         data.centred_energy / data.entries() + 1e-12 * mean_square + 1e-270));
}

}  // namespace

template <class S>
FactorPrior<S> VmfState<S>::spatial_posterior() const {
  FactorPrior<S> terms = with_likelihood<S>({}, temporal, variance);
  terms.precision += covariances / variance;
  return terms;
}

template <class S>
std::pair<VmfState<S>, double> analytic_state(const ImputedData<S>& data, Index max_rank) {
  const Index times = data.weights.size();
  const auto rows = static_cast<double>(data.spectrum.count);
  const AnalyticVmf optimum = analytic_vmf(data.spectrum.energies, data.spectrum.count, times,
                                           max_rank, data.variance_floor);
  const Index rank = optimum.strengths.size();
  VmfState<S> state{data.weights.cwiseInverse().asDiagonal() * data.spectrum.factor.leftCols(rank),
                    RealMatrix::Zero(times, packed_size<S>(rank)), 0,
                    optimum.strengths / (rows * times), optimum.variance};
  for (Index k = 0; k < rank; ++k) {
    const double prior = state.prior_variances[k];
    const double spread = 1 / (1 / prior + rows / state.variance);
    state.temporal.col(k) *= std::sqrt(times * (prior - spread) / data.spectrum.energies[k]);
    state.covariances.col(packed_index(k, k)).setConstant(spread);
    state.log_determinants += times * std::log(spread);
  }
  return {std::move(state),
          gaussian_factor<S> * (optimum.scaled_free_energy + rows * times * log_normaliser<S>())};
}

template <class S>
double vmf_step(const Reduced<S>& data, VmfState<S>& state) {
  const Index rank = state.rank();
  const auto series = static_cast<double>(data.series);
  const SpatialMoments<S> sums = spatial_moments(data, state);
  const RealMatrix second = sums.means + sums.covariances;
  const Matrix<S> spatial_second = unpack<S>(sums.second, rank);
  const Matrix<S> adjoints = state.temporal.conjugate();

  const double error =
      sums.residual + data.entries() * data.variance_floor() +
      packed_dual<S>(packed_outer(adjoints), rank).cwiseProduct(sums.covariances).sum() +
      packed_dual<S>(state.covariances, rank).cwiseProduct(second).sum();
  const double spatial_divergence =
      std::real(spatial_second.trace()) - series * rank + sums.log_determinants;
  const Eigen::ArrayXd prior = state.prior_variances;
  const double temporal_divergence =
      (temporal_second_moment(state).diagonal().real().array() / prior).sum() +
      data.times() * (prior.log() - 1).sum() - state.log_determinants;
  const double free_energy =
      gaussian_factor<S> * (data.entries() * (log_normaliser<S>() + std::log(state.variance)) +
                            error / state.variance + spatial_divergence + temporal_divergence);

  state.variance = error / data.entries();
  if (rank == 0) return free_energy;
  const Matrix<S> projections = sums.cross.conjugate() + packed_apply(sums.means, adjoints);
  update_temporal<S>(state, second, projections, Matrix<S>::Identity(rank, rank));
  const Matrix<S> rotation = best_rotation<S>(state, spatial_second / series);
  update_temporal(state, second, projections, rotation);
  return free_energy;
}

template <class S>
VmfSolution<S> solve_vmf(const Reduced<S>& data, const VmfOptions& options,
                         const Progress& progress) {
  VmfSolution<S> solution;
  const auto start_from = [&](const Matrix<S>& basis, const FactorPrior<S>& posterior) {
    solution.imputed = impute_data<S>(data, basis, posterior);
    return analytic_state(solution.imputed, options.max_rank);
  };
  if (!data.has_gaps()) {
    auto [optimum, free_energy] = start_from(Matrix<S>(data.times(), 0), {});
    return {std::move(optimum), std::move(solution.imputed), {free_energy}};
  }

  VmfState<S>& state = solution.state;
  std::vector<double>& history = solution.free_energy;
  Index tried = 0;
  const auto begin = [&](VmfState<S> start) {
    state = std::move(start);
    tried = state.rank();
    history.clear();
    solution.converged = false;
  };
  const Checkpoint checkpoint(progress, "factorising", state.temporal, state.covariances,
                              state.log_determinants, state.prior_variances, state.variance,
                              history, tried, solution.converged);
  if (!checkpoint.restored()) {
    const ImputedData<S> imputed = impute_row_means(data);
    const Index rank = std::min(options.max_rank, clear_components(imputed.spectrum.energies));
    begin(analytic_state(imputed, rank).first);
  }
  while (true) {
    while (!solution.converged && std::ssize(history) < options.max_iterations) {
      history.push_back(vmf_step(data, state));
      const double fall = history.size() > 1 ? history.end()[-2] - history.back() : infinity;
      solution.converged = fall < options.tolerance * data.entries();
      const double digits = std::log(std::abs(fall) / data.entries()) / std::log(options.tolerance);
      progress("factorising", std::clamp(digits, 0.0, 1.0));
      checkpoint.offer();
    }
    // Unfilled gaps act as noise and hide weak components, so fill, and look again for more.
    VmfState<S> next = start_from(state.temporal, state.spatial_posterior()).first;
    if (next.rank() <= tried) return solution;
    begin(std::move(next));
  }
}

#define BAYESDYN_INSTANTIATE(S)                                                         \
  template struct VmfState<S>;                                                          \
  template std::pair<VmfState<S>, double> analytic_state(const ImputedData<S>&, Index); \
  template double vmf_step(const Reduced<S>&, VmfState<S>&);                            \
  template VmfSolution<S> solve_vmf(const Reduced<S>&, const VmfOptions&, const Progress&);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
