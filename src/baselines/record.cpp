#include "baselines/record.hpp"

#include "bayesdyn/data/series.hpp"

namespace bayesdyn {
namespace {

constexpr Index most_sweeps = 1'000'000;
// Calendar months count as even.
constexpr double step_tolerance = 0.1;

std::vector<Index> followers_of(const Timeline& timeline, Index lags) {
  const double usual = timeline.step();
  std::vector<Index> followers;
  for (Index j = 0; j < timeline.trajectories(); ++j) {
    if (timeline.length(j) <= lags) {
      throw InputError("each trajectory needs more than {} snapshots, but number {} has {}", lags,
                       j + 1, timeline.length(j));
    }
    for (Index i = 1; i < timeline.length(j); ++i) {
      const Index t = timeline.starts[j] + i;
      const double step = timeline.times[t] - timeline.times[t - 1];
      if (std::abs(step / usual - 1) > step_tolerance) {
        throw InputError(
            "the baselines need even steps, but the step to snapshot {} is {:g} and the usual one "
            "{:g}; give an absent snapshot as gaps, or use fit",
            t + 1, step, usual);
      }
      if (i >= lags) followers.push_back(t);
    }
  }
  return followers;
}

// Applies a function to the real and the imaginary part separately.
template <class Function>
double on_parts(double value, Function function) {
  return function(value);
}
template <class Function>
Complex on_parts(Complex value, Function function) {
  return {function(value.real()), function(value.imag())};
}

}  // namespace

void GibbsOptions::validate() const {
  if (warmup < 0 || warmup > most_sweeps)
    throw InputError("the warm-up must be from 0 to {} sweeps, not {}", most_sweeps, warmup);
  if (draws < 4 || draws > most_sweeps)
    throw InputError("the draws must number from 4 to {}, not {}", most_sweeps, draws);
}

template <class S>
Record<S>::Record(const Comm& comm, const Snapshots<S>& data, Index lags) {
  const Series<S> checked(comm, data, RowScaling::none);
  followers = followers_of(data.timeline, lags);
  values.resize(data.timeline.size(), data.range.count);
  all_or_throw(comm, [&] {
    for_each_block(*data.source, [&](Index first, const MatrixView<S>& block) {
      for (Index d = 0; d < block.cols(); ++d) {
        const Eigen::ArrayXd sizes = block.col(d).array().abs2();
        if ((sizes > 1e200).any()) {
          throw InputError("row {} has a value that is infinite or above the limit of 1e100",
                           data.range.first + first + d + 1);
        }
        if (sizes.isNaN().all()) continue;
        values.col(std::ssize(rows)) = block.col(d);
        rows.push_back(first + d);
      }
    });
  });
  values.conservativeResize(Eigen::NoChange, std::ssize(rows));
  if (!comm.any(!rows.empty())) throw InputError("the data have no observed values");
  if (!comm.any((values.array().abs2() >= 1e-200).any()))
    throw InputError("every observed value is zero or below the limit of 1e-100");
}

// Welford's recurrence.
template <class S>
void Predictive<S>::add(Index row, const Vector<S>& mean, const RealVector& variance) {
  const double share = 1 / ++counts_[row];
  for (Index t = 0; t < mean.size(); ++t) {
    const S deviation = mean[t] - mean_(t, row);
    const double each = variance[t] / (2 * gaussian_factor<S>);
    mean_(t, row) += share * deviation;
    spread_(t, row) +=
        on_parts(deviation, [&](double part) { return (1 - share) * part * part + each; });
  }
}

template <class S>
Baseline<S> Predictive<S>::finish(const Comm& comm, const Snapshots<S>& data,
                                  const Record<S>& record, const std::vector<Index>& scored,
                                  const RealVector& noise) const {
  Baseline<S> result;
  result.mean = Matrix<S>::Constant(mean_.rows(), data.range.count, S{1} * gap);
  result.lower = result.upper = result.mean;
  double squares = 0;
  Index entries = 0;
  for (Index d = 0; d < mean_.cols(); ++d) {
    const Vector<S> reach = spread_.col(d).unaryExpr([&](S sum) {
      return normal_quantile_975 *
             on_parts(sum / counts_[d], [](double variance) { return std::sqrt(variance); });
    });
    result.mean.col(record.rows[d]) = mean_.col(d);
    result.lower.col(record.rows[d]) = mean_.col(d) - reach;
    result.upper.col(record.rows[d]) = mean_.col(d) + reach;
    for (const Index t : scored) {
      if (is_gap(record.values(t, d))) continue;
      squares += std::norm(record.values(t, d) - mean_(t, d));
      ++entries;
    }
  }
  BaselineSummary& summary = result.summary;
  summary.rmse = std::sqrt(comm.sum(squares) / static_cast<double>(comm.sum(entries)));
  summary.noise = summarise(noise);
  summary.convergence = diagnose(noise, 1);
  if (comm.any(data.weights.size() > 0))
    summary.notes.emplace_back("The baselines do not use the rows' weights.");
  return result;
}

template struct Record<double>;
template struct Record<Complex>;
template class Predictive<double>;
template class Predictive<Complex>;

}  // namespace bayesdyn
