#include "dmd/exponential/ensemble.hpp"

#include <algorithm>
#include <utility>

#include "bayesdyn/linalg/dense.hpp"

namespace bayesdyn {
namespace {

constexpr Index largest_ensemble = 256;
constexpr double ensemble_flops = 5e8;

// Under the centred prior H is set to its optimum, where directions that no series shows get no
// variance at all. Raising each by its own uncertainty keeps amplitudes from being overconfident:
// r directions fitted to D series leave a share r / D of the noise in the others.
template <class S>
Matrix<S> with_uncertainty(const Matrix<S>& loadings, double variance, double series) {
  const Svd<S> svd = thin_svd(loadings);
  const auto shown = static_cast<double>((svd.values.array().square() > variance).count());
  const double raise = std::max(shown / std::max(series - shown, 0.01), std::sqrt(2 / series));
  return svd.u * (svd.values.array().square() + raise * variance).sqrt().matrix().asDiagonal();
}

// Gives the leading rows of `few` the mean and covariance that they have in `all`.
void match_moments(RealMatrix& few, const RealMatrix& all, Index rows) {
  const RealVector mean = all.topRows(rows).rowwise().mean();
  const RealMatrix centred = all.topRows(rows).colwise() - mean;
  const RealMatrix own = few.topRows(rows).colwise() - few.topRows(rows).rowwise().mean().eval();
  const RealMatrix target = thin_qr<double>(centred.transpose()).r.transpose();
  const RealMatrix round = thin_qr<double>(own.transpose()).q.transpose();
  const double scale = std::sqrt(static_cast<double>(few.cols()) / static_cast<double>(all.cols()));
  few.topRows(rows) = RealMatrix(scale * target * round).colwise() + mean;
}

// Appends to orthonormal `basis` the directions of `columns` that it misses by more than
// `tolerance`.
template <class S>
void extend(Matrix<S>& basis, Matrix<S> columns, double tolerance) {
  const auto project_out = [&](Matrix<S>& vectors) {
    const Matrix<S> along = basis.adjoint() * vectors;
    vectors.noalias() -= basis * along;
  };
  project_out(columns);
  if (columns.norm() <= tolerance) return;
  const Svd<S> svd = thin_svd(std::move(columns));
  const Index count =
      std::min((svd.values.array() > tolerance).count(), basis.rows() - basis.cols());
  Matrix<S> added = svd.u.leftCols(count);
  project_out(added);
  project_out(added);
  basis.conservativeResize(Eigen::NoChange, basis.cols() + count);
  basis.rightCols(count) = thin_qr(std::move(added)).q;
}

}  // namespace

template <class S>
std::optional<EnsembleMember<S>> make_ensemble_member(const Problem<S>& problem,
                                                      const LocalOptimum<S>& optimum,
                                                      const RealVector& point) {
  const Dynamics dynamics = optimum.dynamics.at(point);
  const auto basis_qr = BasisQr<S>::of(dynamics, problem.grid, problem.weights);
  if (!basis_qr) return {};
  const double noise = std::exp(point[optimum.rates()]);
  Matrix<S> loadings = optimum.likelihood->loadings(point, *basis_qr);
  if (problem.factor_prior.is_standard()) {
    loadings = with_uncertainty(loadings, noise * noise, static_cast<double>(problem.data.series));
  }
  return EnsembleMember<S>{dynamics.rates / problem.grid.span, basis_qr->r_inverse * loadings,
                           noise};
}

template <class S>
std::vector<EnsembleMember<S>> choose_ensemble(const Problem<S>& problem,
                                               const Posterior<S>& posterior,
                                               const RealMatrix& draws) {
  const std::vector<LocalOptimum<S>>& optima = posterior.get_optima();
  const Index matched_rows = optima[0].rates() + 1;
  const auto columns = static_cast<double>(optima[0].dynamics.modes.columns());
  const auto gappy = static_cast<double>(problem.data.series - problem.data.complete.count);
  const double cost =
      optima[0].likelihood->flops() + gappy * problem.data.times() * columns * columns;
  // Where the posterior is Gaussian, matching its moments does what more members would.
  const Index largest =
      posterior.uses_surrogate() ? std::max<Index>(2 * matched_rows, 32) : largest_ensemble;
  const Index fewest = optima.size() > 1 ? 100 : matched_rows + 1;
  const Index size = std::min(
      std::max(std::min(static_cast<Index>(ensemble_flops / cost), largest), fewest), draws.cols());

  std::vector<std::vector<Index>> by_optimum(optima.size());
  for (Index i = 0; i < draws.cols(); ++i) {
    by_optimum[posterior.nearest(posterior.transform_to_constrained(draws.col(i)))].push_back(i);
  }
  std::vector<EnsembleMember<S>> ensemble;
  for (std::size_t k = 0; k < optima.size(); ++k) {
    const RealMatrix all = draws(Eigen::indexing::all, by_optimum[k]);
    const Index count = (2 * size * all.cols() + draws.cols()) / (2 * draws.cols());
    RealMatrix few(draws.rows(), count);
    for (Index i = 0; i < count; ++i) few.col(i) = all.col((2 * i + 1) * all.cols() / (2 * count));
    if (count > matched_rows) match_moments(few, all, matched_rows);
    for (Index i = 0; i < count; ++i) {
      const RealVector point =
          posterior.box().nearest(posterior.transform_to_constrained(few.col(i)));
      if (auto member = make_ensemble_member(problem, optima[k], point))
        ensemble.push_back(std::move(*member));
    }
  }
  return ensemble;
}

template <class S>
RealVector compute_mode_energies(const SharedPosterior<S>& shared, const TimeGrid& grid) {
  const std::vector<ModeOffsets> snapshot_indices = compute_mode_offsets(shared.modes);
  RealVector energies = RealVector::Zero(shared.modes.modes());
  for (const EnsembleMember<S>& member : shared.ensemble) {
    Matrix<S> basis = evaluate_basis<S>(get_member_dynamics(shared.modes, member, grid), grid);
    if (shared.modes.offset) basis.rowwise() -= Matrix<S>(basis.colwise().mean()).row(0);
    for (Index k = 0; k < energies.size(); ++k) {
      const Index width = get_column_count(snapshot_indices[k].kind);
      const Matrix<S> own = basis.middleCols(snapshot_indices[k].column, width);
      const Matrix<S> loadings = member.loadings.middleRows(snapshot_indices[k].column, width);
      energies[k] +=
          std::real(Matrix<S>(own.adjoint() * own)
                        .cwiseProduct(Matrix<S>(loadings * loadings.adjoint()).transpose())
                        .sum());
    }
  }
  return energies / static_cast<double>(shared.ensemble.size());
}

template <class S>
void reorder_modes(SharedPosterior<S>& shared, const std::vector<Index>& order) {
  const std::vector<ModeOffsets> snapshot_indices = compute_mode_offsets(shared.modes);
  std::vector<Index> columns(shared.modes.offset ? 1 : 0, 0);
  for (std::size_t k = 0; k < order.size(); ++k) {
    const ModeOffsets& offsets = snapshot_indices[order[k]];
    shared.modes.kinds[k] = offsets.kind;
    for (Index j = 0; j < get_column_count(offsets.kind); ++j)
      columns.push_back(offsets.column + j);
  }
  shared.amplitude_inflation = shared.amplitude_inflation(columns).eval();
  for (EnsembleMember<S>& member : shared.ensemble) {
    member.rates = member.rates(order).eval();
    member.loadings = member.loadings(columns, Eigen::indexing::all).eval();
  }
}

template <class S>
void set_temporal_basis(SharedPosterior<S>& shared, const Problem<S>& problem) {
  // What the basis misses meets only the residual of a complete series, but the whole signal of a
  // gappy one.
  const Reduced<S>& data = problem.data;
  const double noise_to_signal =
      std::pow(shared.noise(), 2) * static_cast<double>(data.series) / data.centred_energy;
  const double tolerance = data.has_gaps() ? std::clamp(0.01 * noise_to_signal, 1e-13, 1e-3) : 1e-3;
  const TimeGrid& grid = problem.grid;
  shared.basis.resize(grid.size(), 0);
  bool first = true;
  for (const EnsembleMember<S>& member : shared.ensemble) {
    extend(shared.basis,
           thin_qr(evaluate_basis<S>(get_member_dynamics(shared.modes, member, grid), grid)).q,
           tolerance);
    if (std::exchange(first, false) && !shared.prior.is_standard()) {
      extend(shared.basis, thin_qr(shared.prior.shift).q, 1e-13);
    }
  }
}

#define BAYESDYN_INSTANTIATE(S)                                                                   \
  template std::optional<EnsembleMember<S>> make_ensemble_member(                                 \
      const Problem<S>&, const LocalOptimum<S>&, const RealVector&);                              \
  template std::vector<EnsembleMember<S>> choose_ensemble(const Problem<S>&, const Posterior<S>&, \
                                                          const RealMatrix&);                     \
  template RealVector compute_mode_energies(const SharedPosterior<S>&, const TimeGrid&);          \
  template void reorder_modes(SharedPosterior<S>&, const std::vector<Index>&);                    \
  template void set_temporal_basis(SharedPosterior<S>&, const Problem<S>&);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
