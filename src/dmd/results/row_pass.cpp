#include "dmd/results/row_pass.hpp"

#include "bayesdyn/parallel/sum_together.hpp"
#include "core/huge_pages.hpp"
#include "core/tuning.hpp"
#include "dmd/modes/dynamics.hpp"
#include "dmd/results/noise_cycle.hpp"
#include "dmd/results/row_noise.hpp"
#include "screening/row_sample.hpp"

namespace bayesdyn {
namespace {

// What the data say of some series, before the noise levels are known.
template <class S>
struct Slab {
  RowPosterior<S> rows;
  Moments<S> amplitudes;  // Of each column of Φ, in the fit's units.
  RealVector energies;    // Of the residuals.
  RealVector lengths;
  RealVector degrees_of_freedom;
  RealVector slopes;
  Index first = 0;  // Of this rank's series.
};

// For the modes' mean square amplitudes, and their uncertainty.
struct ModeSums {
  RealVector squares;
  RealVector scatter;
  double observed_count = 0;
  // Modes × sums over the series, with e = E|a|² and v = Var a in the fit's units and u a series'
  // unit: e, u² v, u² v e, u² v², u² v² e.
  RealMatrix prior_terms;

  // All series have one prior variance P in the fit's units, which biases a series' e by
  // (1 − g²)(P − |a|²), with g = 1 − v / P. Among unequal units, those biases do not cancel.
  void remove_prior_bias() {
    for (Index k = 0; k < squares.size(); ++k) {
      const auto sums = prior_terms.row(k);
      const double prior = sums[0] / observed_count;
      const double bias = 2 * sums[1] - (2 * sums[2] + sums[3] - sums[4] / prior) / prior;
      if (prior > 0) squares[k] = std::clamp(squares[k] - bias, squares[k] / 4, 4 * squares[k]);
    }
  }
};

// For each variable, in its own unit.
struct VariableSums {
  explicit VariableSums(Index count)
      : squared_errors(RealVector::Zero(count)),
        entry_counts(squared_errors),
        noise_variances(squared_errors),
        series_counts(squared_errors) {}

  // The slab's noise levels must have been set.
  template <class S>
  void add(const Series<S>& series, const Slab<S>& slab) {
    for (Index s = 0; s < slab.energies.size(); ++s) {
      if (slab.lengths[s] == 0) continue;
      const Index v = series.get_variable_index(slab.first + s);
      squared_errors[v] +=
          slab.energies[s] / (slab.rows.scale.size() > 0 ? std::norm(slab.rows.scale[s]) : 1);
      entry_counts[v] += slab.lengths[s];
      noise_variances[v] += std::norm(slab.rows.noise[s]);
      ++series_counts[v];
    }
  }

  RealVector squared_errors;
  RealVector entry_counts;
  RealVector noise_variances;
  RealVector series_counts;
};

// Holds copies of all that it needs but the data, so that it can outlive the fit.
template <class S>
class RowSolver {
 public:
  RowSolver(const Series<S>& series, const RowModel<S>& model, bool any_gaps, bool is_scaled)
      : levels(model.noise * model.noise, model.noise_correlation),
        series_(series),
        model_(model),
        any_gaps_(any_gaps),
        is_scaled_(is_scaled) {}

  [[nodiscard]] double bytes_per_series() const {
    const Index columns = model_.modes.columns();
    return (model_.functions + columns + 2 + (model_.corrects_fills ? series_.times() : 0)) *
               sizeof(S) +
           (2 * columns + 14) * sizeof(double) + 3 * (model_.modes.modes() + 1) * sizeof(double) +
           series_.times() / 8.0;
  }

  [[nodiscard]] Slab<S> read(Index first, Index count, const Progress& progress = {}) const;
  // Sets the rows' noise levels, and adds to the sums.
  SpatialModes describe(Slab<S>& slab, ModeSums& sums) const;

  NoiseLevels levels;
  bool keeps_noise_harmonics = true;

 private:
  Series<S> series_;
  RowModel<S> model_;
  bool any_gaps_;
  bool is_scaled_;
};

template <class S>
Slab<S> RowSolver<S>::read(Index first, Index count, const Progress& progress) const {
  const Index times = series_.times();
  const Index columns = model_.modes.columns();
  Slab<S> slab{{},
               {Matrix<S>(columns, count), RealMatrix(columns, count), RealMatrix(columns, count),
                RealVector(count)},
               RealVector(count),
               RealVector(count),
               RealVector(count),
               RealVector::Zero(count),
               first};
  RowPosterior<S>& rows = slab.rows;
  rows.coefficients.resize(model_.functions, count);
  rows.observed.resize(model_.keeps_masks ? (times + 7) / 8 : 0, count);
  rows.fill_corrections.resize(model_.corrects_fills ? times : 0, count);
  prefer_huge_pages_for(rows.coefficients, rows.fill_corrections, slab.amplitudes.mean,
                        slab.amplitudes.between_member_variance,
                        slab.amplitudes.within_member_variance);
  if (is_scaled_) {
    rows.shift = Vector<S>::Zero(count);
    if (series_.shift().size() > 0) rows.shift = series_.shift().segment(first, count);
    rows.scale = series_.get_scales(first, count);
  }
  Matrix<S> buffer;
  Matrix<S> zeroed;
  for (Index at = 0; at < count; at += series_.block_rows()) {
    const Index n = std::min(series_.block_rows(), count - at);
    const MatrixView<S> block = series_.read(first + at, n, buffer);
    if (any_gaps_) zeroed = block;
    const Mask mask = any_gaps_ ? Mask::take_from(zeroed) : Mask(n);
    const MatrixView<S> values = any_gaps_ ? MatrixView<S>(zeroed) : block;
    const Indices variable_indices = Indices::NullaryExpr(n / series_.trajectories(), [&](Index d) {
      return series_.get_variable_index(first + at + d * series_.trajectories());
    });
    const BlockFit<S> fit = model_.fit(values, mask, variable_indices, keeps_noise_harmonics);
    const Moments<S>& moments = fit.amplitudes;
    slab.energies.segment(at, n) = fit.energies;
    slab.degrees_of_freedom.segment(at, n) = fit.degrees_of_freedom;
    if (fit.slopes.size() > 0) slab.slopes.segment(at, n) = fit.slopes;
    slab.lengths.segment(at, n) = mask.lengths(times);
    rows.coefficients.middleCols(at, n) = fit.coefficients;
    if (model_.keeps_masks) rows.observed.middleCols(at, n) = mask.packed(times);
    if (model_.corrects_fills) rows.fill_corrections.middleCols(at, n) = fit.fill_corrections;
    if (keeps_noise_harmonics && !fit.noise_harmonics.isZero(0)) {
      if (rows.noise_harmonics.size() == 0)
        rows.noise_harmonics.setZero(NoiseCycle::harmonic_count, count);
      rows.noise_harmonics.middleCols(at, n) = fit.noise_harmonics;
    }
    slab.amplitudes.mean.middleCols(at, n) = moments.mean;
    slab.amplitudes.between_member_variance.middleCols(at, n) = moments.between_member_variance;
    slab.amplitudes.within_member_variance.middleCols(at, n) = moments.within_member_variance;
    slab.amplitudes.prior_share.segment(at, n) = moments.prior_share;
    progress("modes", static_cast<double>(first + at + n) / static_cast<double>(series_.rows()));
  }
  return slab;
}

template <class S>
SpatialModes RowSolver<S>::describe(Slab<S>& slab, ModeSums& sums) const {
  RowPosterior<S>& rows = slab.rows;
  const Moments<S>& columns = slab.amplitudes;
  const Index modes = model_.modes.modes();
  std::vector<ModeOffsets> mode_offsets = compute_mode_offsets(model_.modes);
  if (model_.modes.offset)
    mode_offsets.push_back({is_complex<S> ? ModeKind::complex : ModeKind::real, 0, 0});
  rows.noise = levels(slab.energies, slab.degrees_of_freedom);
  if (!keeps_noise_harmonics || rows.noise_harmonics.size() == 0)
    rows.noise_harmonics.setZero(keeps_noise_harmonics ? NoiseCycle::harmonic_count : 0,
                                 rows.noise.size());
  SpatialModes spatial{ComplexMatrix(mode_offsets.size(), rows.noise.size()),
                       RealMatrix(mode_offsets.size(), rows.noise.size())};
  prefer_huge_pages_for(spatial.mean, spatial.sd);
  if (sums.squares.size() == 0) {
    sums.squares = sums.scatter.setZero(std::ssize(mode_offsets));
    sums.prior_terms.setZero(sums.squares.size(), 5);
  }
  const double pooled = model_.noise;
  for (Index s = 0; s < rows.noise.size(); ++s) {
    if (slab.lengths[s] == 0) {
      rows.noise[s] = gap;
      spatial.mean.col(s).setConstant(Complex(gap, gap));
      spatial.sd.col(s).setConstant(gap);
      continue;
    }
    ++sums.observed_count;
    const double unit = rows.scale.size() > 0 ? 1 / rows.scale[s] : 1;
    const double own_noise =
        unit * unit * columns.within_factor(s, std::pow(rows.noise[s] / pooled, 2));
    rows.noise[s] *= unit;
    for (Index k = 0; k < std::ssize(mode_offsets); ++k) {
      Complex mean = 0;
      double between_member_variance = 0;
      double within_member_variance = 0;
      for (Index j = 0; j < get_column_count(mode_offsets[k].kind); ++j) {
        const Index column = mode_offsets[k].column + j;
        mean += (j == 0 ? Complex(unit, 0) : Complex(0, -unit)) * columns.mean(column, s);
        between_member_variance += unit * unit * columns.between_member_variance(column, s);
        within_member_variance += own_noise * model_.amplitude_inflation[column] *
                                  columns.within_member_variance(column, s);
      }
      if (k == modes && rows.shift.size() > 0) mean += rows.shift[s];
      spatial.mean(k, s) = mean;
      spatial.sd(k, s) = std::sqrt(between_member_variance + within_member_variance);
      sums.squares[k] += std::norm(mean) + between_member_variance + within_member_variance;
      if (is_scaled_) {
        const double square = (std::norm(mean) + within_member_variance) / (unit * unit);
        const double variance = within_member_variance / (unit * unit);
        sums.prior_terms(k, 0) += square;
        sums.prior_terms.row(k).tail<4>() +=
            within_member_variance * Eigen::RowVector4d(1, square, variance, variance * square);
      }
      sums.scatter[k] += (std::norm(mean) + within_member_variance / 2) * within_member_variance /
                         (has_free_frequency(mode_offsets[k].kind) ? 2 : 1);
    }
  }
  return spatial;
}

// False if a sample of very many rows has hardly more significant harmonics than chance gives, so
// that the others need not be tested. Collective.
template <class S>
bool may_have_noise_cycle(const Comm& comm, const Series<S>& series, const RowModel<S>& model) {
  constexpr Index sample_size = 2048;
  constexpr Index run_count = 256;
  const RowRange range = series.get_snapshots().range;
  if (range.total < 8 * sample_size || series.trajectories() > 1 || model.corrects_fills)
    return true;
  Index test_count = 0;
  Index harmonic_count = 0;
  all_or_throw(comm, [&] {
    Matrix<S> values = sample_local_rows(series, range, sample_size, run_count).values;
    if (values.cols() == 0) return;
    const Mask mask = values.hasNaN() ? Mask::take_from(values) : Mask(values.cols());
    test_count = NoiseCycle::harmonic_count * values.cols();
    harmonic_count =
        (model.fit(values, mask, Indices::Zero(values.cols()), true).noise_harmonics.array() != 0.0)
            .count();
  });
  const double chance = tuning.false_alarm_level * static_cast<double>(comm.sum(test_count));
  // All rows must have twice the chance count, of which this is three standard deviations short.
  return static_cast<double>(comm.sum(harmonic_count)) >= 2 * chance - 3 * std::sqrt(2 * chance);
}

}  // namespace

template <class S>
RowPass<S> run_row_pass(const Comm& comm, const Series<S>& series, const Reduced<S>& data,
                        const RowModel<S>& model, const Progress& progress, double memory) {
  const Index count = series.rows();
  const Index trajectory_count = series.trajectories();
  const auto solver = std::make_shared<RowSolver<S>>(
      series, model, data.has_gaps() || data.series < comm.sum(count),
      comm.any(series.is_scaled()));

  solver->keeps_noise_harmonics = may_have_noise_cycle(comm, series, model);
  if (std::isinf(memory))
    progress.claim_memory("the rows' results", 0, count * solver->bytes_per_series());
  const double affordable = memory / solver->bytes_per_series();
  const bool in_slabs = comm.any(static_cast<double>(count) > affordable);
  // One slab may still be held while the next is computed.
  const Index block = series.block_rows();
  const Index step =
      in_slabs
          ? std::max<Index>(static_cast<Index>(std::min(affordable / 2, 1e5)) / block, 1) * block
          : std::max<Index>(count, 1);
  const auto for_each_slab = [&](const auto& visit) {
    all_or_throw(comm, [&] {
      for (Index first = 0; first == 0 || first < count; first += step) {
        visit(solver->read(first, std::min(step, count - first), progress));
      }
    });
  };

  RowPass<S> pass;
  RealVector bounds = RealVector::Zero(model.functions);
  double observed_rows = 0;
  Index harmonic_count = 0;
  Slab<S> held;
  for_each_slab([&](Slab<S> slab) {
    solver->levels.add(slab.energies, slab.degrees_of_freedom);
    for (Index s = 0; s < slab.energies.size(); ++s) {
      bounds = bounds.cwiseMax(slab.rows.coefficients.col(s).cwiseAbs2());
      const double scale = slab.rows.scale.size() > 0 ? slab.rows.scale[s] : 1;
      pass.residual_energy += slab.energies[s];
      pass.mean_slope += slab.slopes[s] / scale / static_cast<double>(data.series);
      if (s % trajectory_count == 0 && slab.lengths.segment(s, trajectory_count).sum() > 0)
        ++observed_rows;
    }
    harmonic_count += (slab.rows.noise_harmonics.array() != 0.0).count();
    if (!in_slabs) held = std::move(slab);
  });
  solver->levels.pool(comm);
  // The noise follows the cycle if twice as many harmonics are significant as by chance.
  solver->keeps_noise_harmonics =
      static_cast<double>(comm.sum(harmonic_count)) >
      2 * tuning.false_alarm_level * static_cast<double>(NoiseCycle::harmonic_count * data.series);
  comm.max_in_place(bounds);
  pass.coefficient_bounds = bounds.cwiseSqrt();

  ModeSums sums;
  VariableSums variables(series.get_snapshots().get_variable_count());
  if (in_slabs) {
    for_each_slab([&](Slab<S> slab) {
      solver->describe(slab, sums);
      variables.add(series, slab);
    });
    const auto compute = [solver, trajectory_count](Index first, Index rows,
                                                    RowPosterior<S>& posterior,
                                                    SpatialModes& spatial) {
      Slab<S> slab = solver->read(first * trajectory_count, rows * trajectory_count);
      ModeSums unused;
      spatial = solver->describe(slab, unused);
      posterior = std::move(slab.rows);
    };
    pass.slabs = {step / trajectory_count, compute};
  } else {
    pass.spatial = solver->describe(held, sums);
    variables.add(series, held);
    pass.rows = std::move(held.rows);
  }
  sum_together(comm, sums.squares, sums.scatter, sums.prior_terms, sums.observed_count,
               pass.residual_energy, pass.mean_slope, observed_rows, variables.squared_errors,
               variables.entry_counts, variables.noise_variances, variables.series_counts);
  for (Index v = 0; v < variables.series_counts.size(); ++v) {
    pass.variables.push_back(
        {std::sqrt(variables.squared_errors[v] / variables.entry_counts[v]),
         std::sqrt(variables.noise_variances[v] / variables.series_counts[v])});
  }
  sums.remove_prior_bias();
  const Index modes = model.modes.modes();
  pass.observed_rows = static_cast<Index>(observed_rows);
  pass.rmse = std::sqrt(variables.squared_errors.sum() / data.entries());
  pass.mean_square_amplitude = sums.squares.head(modes) / sums.observed_count;
  pass.amplitude_variance =
      sums.scatter.cwiseQuotient(sums.squares.cwiseAbs2().cwiseMax(1e-300)).head(modes);
  return pass;
}

#define BAYESDYN_INSTANTIATE(S)                                                      \
  template RowPass<S> run_row_pass(const Comm&, const Series<S>&, const Reduced<S>&, \
                                   const RowModel<S>&, const Progress&, double);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
