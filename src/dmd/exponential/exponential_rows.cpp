#include "dmd/exponential/exponential_rows.hpp"

#include "dmd/exponential/ensemble.hpp"
#include "dmd/results/noise_cycle.hpp"
#include "linalg/products.hpp"

namespace bayesdyn {
namespace {

// Each member's map from a series' factors to its amplitudes at the first time, and then to its
// fit in the coordinates of the shared basis.
template <class S>
std::vector<Matrix<S>> make_output_maps(const SharedPosterior<S>& shared, const TimeGrid& grid,
                                        const std::vector<MemberTerms<S>>& terms) {
  std::vector<Matrix<S>> maps;
  for (std::size_t s = 0; s < terms.size(); ++s) {
    const EnsembleMember<S>& member = shared.ensemble[s];
    Matrix<S>& map =
        maps.emplace_back(member.loadings.rows() + shared.basis.cols(), member.loadings.cols());
    map.topRows(member.loadings.rows()) = member.loadings;
    map.bottomRows(shared.basis.cols()) = multiply_adjoint(shared.basis, terms[s].basis);
    Index mode = 0;
    for (const ModeOffsets& offsets : compute_mode_offsets(shared.modes)) {
      const Complex rate = member.rates[mode++] * grid.span;
      map.middleRows(offsets.column, get_column_count(offsets.kind)) *=
          std::exp(std::min(-rate.real() * get_peak_time(grid, rate), 100.0));
    }
  }
  return maps;
}

// How many of its values each series has to spare, after its amplitudes and its share of the rates.
template <class S>
RealVector compute_degrees_of_freedom(const RealVector& lengths, const SharedPosterior<S>& shared,
                                      const MemberTerms<S>& terms, double series) {
  const Eigen::ArrayXd signal_per_value =
      terms.basis.colwise().squaredNorm() / (terms.basis.rows() * std::pow(shared.noise(), 2));
  const double inflation =
      shared.amplitude_inflation.size() > 0 ? shared.amplitude_inflation.mean() : 1;
  const double rates = static_cast<double>(shared.modes.rank()) / series;
  RealVector degrees_of_freedom(lengths.size());
  for (Index s = 0; s < lengths.size(); ++s) {
    const double n = lengths[s];
    if (s > 0 && n == lengths[s - 1]) {
      degrees_of_freedom[s] = degrees_of_freedom[s - 1];
      continue;
    }
    // Correlated noise loses more to each amplitude, but never all of itself.
    const double spent = (1 - 1 / (1 + n * signal_per_value)).sum() + rates;
    degrees_of_freedom[s] =
        n > spent ? (n - spent) / (1 + std::max(inflation - 1, 0.0) * spent / n) : 0;
  }
  return degrees_of_freedom;
}

// Holds copies of all that it needs, so that it can outlive the fit.
template <class S>
class BlockFitter {
 public:
  BlockFitter(const Problem<S>& problem, const SharedPosterior<S>& shared, const RealVector& bounds)
      : shared_(shared),
        terms_(compute_member_terms(shared, problem.grid)),
        adjoint_basis_(shared.basis.adjoint()),
        predictor_(shared_, terms_, make_output_maps(shared, problem.grid, terms_),
                   shared.modes.columns(), bounds),
        all_series_(static_cast<double>(problem.data.series)),
        noise_cycle_(shared.noise_cycle_rate, shared.elapsed) {}
  BlockFitter(const BlockFitter&) = delete;
  BlockFitter& operator=(const BlockFitter&) = delete;

  BlockFit<S> operator()(const MatrixView<S>& values, const Mask& mask,
                         bool estimates_noise_cycle) const {
    const Index times = values.rows();
    BlockFit<S> fit{
        multiply(adjoint_basis_, values),
        {},
        RealVector(values.cols()),
        compute_degrees_of_freedom(mask.lengths(times), shared_, terms_[0], all_series_)};
    fit.amplitudes = predictor_(fit.coefficients, mask);
    Matrix<S>& means = fit.amplitudes.mean;
    const Matrix<S> fitted = means.bottomRows(shared_.basis.cols());
    means = means.topRows(shared_.modes.columns()).eval();
    if (mask.is_complete() && !estimates_noise_cycle) {
      const RealVector explained = fit.coefficients.colwise().squaredNorm() -
                                   (fit.coefficients - fitted).colwise().squaredNorm();
      if (auto energies = subtract_energies(values, explained)) {
        fit.energies = std::move(*energies);
        return fit;
      }
    }
    RealMatrix squares = (values - multiply(shared_.basis, fitted)).cwiseAbs2();
    mask.zero_gaps(squares);
    fit.energies = squares.colwise().sum();
    if (estimates_noise_cycle)
      fit.noise_harmonics = noise_cycle_.estimate_harmonics(std::move(squares), mask);
    return fit;
  }

 private:
  SharedPosterior<S> shared_;
  std::vector<MemberTerms<S>> terms_;
  Matrix<S> adjoint_basis_;
  EnsemblePredictor<S> predictor_;
  double all_series_;
  NoiseCycle noise_cycle_;
};

}  // namespace

template <class S>
RowPass<S> run_exponential_row_pass(const Comm& comm, const Series<S>& series,
                                    const Problem<S>& problem, SharedPosterior<S>& shared,
                                    double noise_correlation, const Progress& progress,
                                    double memory) {
  const Reduced<S>& data = problem.data;
  const bool many = data.complete.count > 8 * shared.basis.cols() + 100;
  // No one series has more of a basis vector than all the complete ones together.
  const RealVector loose_bounds =
      many ? Matrix<S>(shared.basis.adjoint() * data.complete.factor).rowwise().norm().eval()
           : RealVector();
  const auto fitter = std::make_shared<BlockFitter<S>>(problem, shared, loose_bounds);
  const RowModel<S> model{
      [fitter](const MatrixView<S>& values, const Mask& mask, const Indices& /*variable_indices*/,
               bool estimates_noise_cycle) {
        return (*fitter)(values, mask, estimates_noise_cycle);
      },
      shared.modes,
      shared.basis.cols(),
      shared.noise(),
      noise_correlation,
      shared.amplitude_inflation,
      data.has_gaps()};
  RowPass<S> pass = run_row_pass(comm, series, data, model, progress, memory);
  shared.coefficient_bounds = many ? pass.coefficient_bounds : RealVector();
  return pass;
}

#define BAYESDYN_INSTANTIATE(S)                                                                  \
  template RowPass<S> run_exponential_row_pass(const Comm&, const Series<S>&, const Problem<S>&, \
                                               SharedPosterior<S>&, double, const Progress&,     \
                                               double);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
