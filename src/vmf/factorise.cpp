#include "bayesdyn/vmf/factorise.hpp"

#include "vmf/row_factors.hpp"
#include "vmf/variational.hpp"

namespace bayesdyn {
namespace {

// The square roots of the diagonals of packed matrices, one matrix per row.
RealMatrix deviations(const RealMatrix& covariances, Index order) {
  RealMatrix result(covariances.rows(), order);
  for (Index k = 0; k < order; ++k) result.col(k) = covariances.col(packed_index(k, k)).cwiseSqrt();
  return result;
}

}  // namespace

template <class S>
Factorisation<S> factorise(const Comm& comm, const Snapshots<S>& data, const VmfOptions& options,
                           const Progress& progress) {
  if (options.max_rank < 1) throw InputError("the rank must be at least 1");
  if (options.max_iterations < 1) throw InputError("there must be at least 1 iteration");
  if (!(options.tolerance > 0 && options.tolerance < 1)) {
    throw InputError("the tolerance must be between 0 and 1");
  }
  // A factorisation has no dynamics, so trajectories are simply more snapshots.
  const Snapshots<S> snapshots{data.source, data.range, Timeline::regular(data.timeline.size()),
                               data.weights};
  Series<S> series(comm, snapshots, RowScaling::none);
  const Reduced<S> reduced = reduce(comm, series, options.max_rank, progress);
  const VmfSolution<S> solution = solve_vmf(reduced, options, progress);
  const VmfState<S>& state = solution.state;
  const Index rank = state.rank();

  progress.claim_memory("the spatial factors", 0, (sizeof(S) + 8.0) * rank * series.rows());
  Factorisation<S> result{Matrix<S>::Constant(data.timeline.size(), rank, gap),
                          RealMatrix::Constant(data.timeline.size(), rank, gap),
                          Matrix<S>(rank, series.rows()),
                          RealMatrix(rank, series.rows()),
                          state.prior_variances.cwiseSqrt(),
                          std::sqrt(state.variance),
                          0,
                          solution.free_energy,
                          solution.converged};
  const Vector<Index> kept = series.elapsed().array().round().template cast<Index>();
  result.temporal(kept, Eigen::indexing::all) = state.temporal;
  result.temporal_sd(kept, Eigen::indexing::all) = deviations(state.covariances, rank);

  const FactorPrior<S> posterior = state.spatial_posterior();
  double squared_error = 0;
  all_or_throw(comm, [&] {
    for_each_block(series, [&](Index first, Matrix<S> values) {
      const Mask mask = values.hasNaN() ? Mask::take_from(values) : Mask(values.cols());
      const RealVector counts = RealVector::Ones(values.cols());
      const ObservedBlock<S> block{values, mask, counts};
      const RowFactors<S> factors(block, posterior);
      const Matrix<S> residual = factors.residual(block, state.temporal);
      const RealMatrix sd = deviations(factors.precision.covariances(), rank);
      const RealVector lengths = mask.lengths(values.rows());
      for (Index d = 0; d < values.cols(); ++d) {
        const double unit = series.scale().size() > 0 ? 1 / series.scale()[first + d] : 1;
        const double shown = lengths[d] > 0 ? unit : gap;
        result.spatial.col(first + d) = shown * factors.means.row(d).transpose();
        result.spatial_sd.col(first + d) = shown * sd.row(d).transpose();
        squared_error += unit * unit * residual.col(d).squaredNorm();
      }
    });
  });
  result.rmse = std::sqrt(comm.sum(squared_error) / reduced.entries());
  return result;
}

#define BAYESDYN_INSTANTIATE(S)                                                            \
  template Factorisation<S> factorise(const Comm&, const Snapshots<S>&, const VmfOptions&, \
                                      const Progress&);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
