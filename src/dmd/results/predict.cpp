#include "bayesdyn/dmd/predict.hpp"

#include "bayesdyn/core/error.hpp"
#include "dmd/results/forecaster.hpp"
#include "dmd/results/noise_cycle.hpp"
#include "screening/transformed_rows.hpp"

namespace bayesdyn {
namespace {

// Entries of the reader for one piece of the time axis, and in all that are kept between
// calls.
constexpr Index piece_entries = 1 << 22;
constexpr Index kept_entries = 1 << 25;
constexpr double alarming_growth = 10;

// The index of each time among those of the grid, or −1.
std::vector<Index> match_fitted_times(const TimeGrid& grid, const RealVector& times) {
  const double tolerance = 1e-6 * grid.step;
  std::vector<Index> indices;
  for (const double time : times) {
    const auto match = std::ranges::lower_bound(grid.times, time - tolerance);
    indices.push_back(
        match != grid.times.end() && *match <= time + tolerance ? match - grid.times.begin() : -1);
  }
  return indices;
}

void invert_band(Transform transform, const RealVector& censoring_limits, Band<double>& band) {
  for (RealMatrix* field : {&band.mean, &band.lower, &band.upper}) {
    for (Index d = 0; d < field->cols(); ++d) {
      for (double& value : field->col(d))
        value = invert_transform(transform, value, censoring_limits[d]);
    }
  }
}

}  // namespace

template <class S>
struct Predictor<S>::State {
  struct Piece {
    Index trajectory;
    Index first;       // Of the output's times.
    RealVector times;  // In the grid's unit.
    std::vector<Index> fitted_indices;
    NoiseCycle noise_cycle;
    typename Forecaster<S>::Reader reader{};
  };

  State(const SharedPosterior<S>& posterior, const Timeline& at)
      : shared(posterior),
        model(shared.forced ? make_forced_forecaster(shared) : make_exponential_forecaster(shared)),
        times(at.size()) {
    if (at.trajectories() != shared.timeline.trajectories()) {
      throw InputError("there are times for {} trajectories, but the fit has {}", at.trajectories(),
                       shared.timeline.trajectories());
    }
    if (!at.times.allFinite()) throw InputError("the times to predict must be finite");
    const TimeGrid grid(shared.elapsed);
    const Index length = std::max<Index>(piece_entries / model->entries_per_time(), 1);
    for (Index j = 0; j < at.trajectories(); ++j) {
      const double start = shared.timeline.times[shared.timeline.starts[j]];
      const RealVector elapsed = grid.normalize_times(at.times_of(j).array() - start);
      for (Index first = 0; first < elapsed.size(); first += length) {
        const RealVector part = elapsed.segment(first, std::min(length, elapsed.size() - first));
        pieces.push_back({j,
                          at.starts[j] + first,
                          part,
                          match_fitted_times(grid, part),
                          {shared.noise_cycle_rate * grid.span, part}});
        measure_growth(pieces.back());
      }
    }
    if (times * model->entries_per_time() > kept_entries) return;
    for (Piece& piece : pieces) piece.reader = model->at(piece.trajectory, piece.times);
  }

  void measure_growth(const Piece& piece) {
    for (const double time : {piece.times.minCoeff(), piece.times.maxCoeff()}) {
      e_folds = std::max(e_folds, model->compute_max_log_growth(piece.trajectory, time));
    }
    if (e_folds > 100) {
      throw InputError(
          "a mode may grow by a factor of e^{:.0f} between the record and the times asked for; "
          "predict nearer to the record, or fit with the stability constraint",
          e_folds);
    }
  }

  const SharedPosterior<S>& shared;
  std::unique_ptr<Forecaster<S>> model;
  Index times;
  std::vector<Piece> pieces;
  double e_folds = 0;  // The most that any member's mode exceeds its peak within the record.
};

template <class S>
Predictor<S>::Predictor(const SharedPosterior<S>& shared, const Timeline& at)
    : state_(std::make_unique<State>(shared, at)) {}

template <class S>
Predictor<S>::~Predictor() = default;

template <class S>
Band<S> Predictor<S>::operator()(const RowPosterior<S>& rows, Index first, Index count) const {
  const SharedPosterior<S>& shared = state_->shared;
  const Index trajectories = shared.timeline.trajectories();
  const double inflation =
      shared.amplitude_inflation.size() > 0 ? shared.amplitude_inflation.mean() : 1;
  const double pooled = shared.noise();
  // Each part of a complex value has half of its variance.
  S quantile = normal_quantile_975;
  if constexpr (is_complex<S>) quantile *= Complex(1, 1) / std::numbers::sqrt2;

  Band<S> band{Matrix<S>(state_->times, count), Matrix<S>(state_->times, count),
               Matrix<S>(state_->times, count)};
  for (const auto& piece : state_->pieces) {
    const Index length = piece.times.size();
    const auto reader =
        piece.reader ? piece.reader : state_->model->at(piece.trajectory, piece.times);
    const Index step = std::max<Index>((1 << 15) / length, 128);
    Eigen::ArrayXd variance;
    for (Index done = 0; done < count; done += step) {
      const Index n = std::min(step, count - done);
      const Moments<S> moments = reader(rows, first + done, n);
      for (Index i = 0; i < n; ++i) {
        const Index s = (first + done + i) * trajectories + piece.trajectory;
        const double unit = rows.scale.size() > 0 ? 1 / rows.scale[s] : 1;
        const double noise = rows.noise[s];
        const S shift = is_gap(noise)           ? quantile * gap
                        : rows.shift.size() > 0 ? rows.shift[s]
                                                : S{0};
        const double own =
            moments.within_factor(i, inflation * std::pow(noise / (unit * pooled), 2));
        variance = unit * unit *
                       (moments.between_member_variance.col(i) +
                        own * moments.within_member_variance.col(i))
                           .array() +
                   noise * noise;
        auto mean = band.mean.col(done + i).segment(piece.first, length).array();
        mean = unit * moments.mean.col(i).array() + shift;
        if (rows.noise_harmonics.rows() > 0 && piece.noise_cycle.is_present())
          variance *=
              piece.noise_cycle.compute_variance_factors(rows.noise_harmonics.col(s)).array();
        for (Index t = 0; t < length && rows.fill_corrections.rows() > 0; ++t) {
          const Index fitted = piece.fitted_indices[t];
          if (fitted < 0 || is_gap(rows.fill_corrections(fitted, s))) continue;
          mean[t] += unit * rows.fill_corrections(fitted, s);
          variance[t] *= shared.fill_variance_factor;
        }
        const Eigen::ArrayXd sd = variance.sqrt();
        band.lower.col(done + i).segment(piece.first, length) = mean - quantile * sd;
        band.upper.col(done + i).segment(piece.first, length) = mean + quantile * sd;
      }
    }
  }
  if constexpr (!is_complex<S>) {
    if (shared.transform != Transform::none)
      invert_band(shared.transform,
                  rows.censoring_limits(Eigen::seqN(first * trajectories, count, trajectories)),
                  band);
  }
  return band;
}

template <class S>
std::vector<std::string> Predictor<S>::notes() const {
  if (state_->e_folds < std::log(alarming_growth)) return {};
  return {fmt::format(
      "At the times asked for, a mode may be {:.3g} times as large as it ever was in the record; "
      "do not trust the prediction that far.",
      std::exp(state_->e_folds))};
}

template class Predictor<double>;
template class Predictor<Complex>;

}  // namespace bayesdyn
