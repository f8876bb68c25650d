#include "bayesdyn/lfm/fit.hpp"

#include "lfm/bands.hpp"
#include "lfm/search.hpp"
#include "lfm/segments.hpp"
#include "lfm/series/refit.hpp"

namespace bayesdyn::lfm {
namespace {

void check_count(std::string_view name, const std::vector<double>& values, Index count,
                 std::string_view each) {
  if (values.size() > 1 && std::ssize(values) != count) {
    throw InputError("{} values are given for {}; give one, or one for each of the {} {}",
                     values.size(), name, count, each);
  }
}

// Laplace bounds on each packed parameter; given ones have no width.
std::vector<Interval> intervals_of(const Learner& learner) {
  const RealVector packed = learner.parameters().packed();
  std::vector<Interval> intervals;
  for (const double value : packed) intervals.push_back({value, 0, value, value});
  for (Index k = 0; k < std::ssize(learner.coordinates()); ++k) {
    const Coordinate& c = learner.coordinates()[k];
    const double value = packed[c.first];
    const double sd = learner.covariance_factor().row(k).norm();
    const double reach = normal_quantile_975 * sd;
    std::fill_n(intervals.begin() + c.first, c.count,
                c.logarithmic
                    ? Interval{value, value * sd, value / std::exp(reach), value * std::exp(reach)}
                    : Interval{value, sd, value - reach, value + reach});
  }
  return intervals;
}

RealMatrix deviations_of(const Model& model, const Learner& learner) {
  const RealVector packed = learner.parameters().packed();
  const Index count = std::ssize(learner.coordinates());
  // With this many observations for each, hyperparameters are as good as known.
  if (model.unknowns().empty() && model.scales().entries > 500 * count) return {packed.size(), 0};
  RealMatrix deviations = RealMatrix::Zero(packed.size(), count);
  for (Index k = 0; k < count; ++k) {
    const Coordinate& c = learner.coordinates()[k];
    for (Index row = c.first; row < c.first + c.count; ++row) {
      deviations.row(row) = (c.logarithmic ? packed[row] : 1) * learner.covariance_factor().row(k);
    }
  }
  return deviations;
}

Summary summary_of(const Model& model, const Search& found) {
  const Learner& best = found.learners.front();
  Summary summary;
  double total = 0;
  for (const Learner& learner : found.learners) {
    total += std::exp(learner.merit() - best.merit());
  }
  for (const Learner& learner : found.learners) {
    summary.kernels.push_back({learner.parameters().kernel(), learner.log_evidence(),
                               std::exp(learner.merit() - best.merit()) / total});
  }
  const std::vector<Interval> intervals = intervals_of(best);
  const Index forces = model.forces();
  summary.length_scale.assign(intervals.begin(), intervals.begin() + forces);
  summary.amplitude.assign(intervals.begin() + forces, intervals.begin() + 2 * forces);
  for (Index c = 0; c < model.data().values.rows(); ++c) {
    summary.noise.push_back(intervals[2 * forces + model.system().state_of(c)]);
  }
  Index next = 2 * forces + model.states();
  if (best.parameters().prior.disturbance > 0) summary.discrepancy = intervals[next];
  ++next;
  if (best.parameters().prior.shared_disturbance > 0) summary.shared_discrepancy = intervals[next];
  for (const Unknown& entry : model.unknowns()) {
    const Interval& raw = intervals[++next];
    const double value = entry.value(raw.mean);
    summary.unknowns.push_back({entry.name,
                                {value, raw.sd * (entry.is_decay ? value : entry.unit),
                                 entry.value(raw.lower), entry.value(raw.upper)}});
  }
  summary.system = model.completed(best.parameters().coefficients);
  summary.observed_entries = model.scales().entries;
  summary.converged = best.converged();
  summary.steps = found.steps;
  if (!best.converged())
    summary.notes.emplace_back("The search for the parameters did not converge.");
  return summary;
}

Posterior posterior_of(const Model& model, const Search& found, const Summary& summary) {
  Posterior posterior;
  posterior.system = model.system();
  posterior.data = model.data();
  posterior.segments = found.segments;
  posterior.deviations = deviations_of(model, found.learners.front());
  // Kernels within a Bayes factor of 3 share in the bands; more would widen those of smooth forces
  // too much. Learned matrices fix each force's sign and scale anew under every kernel.
  Index count = 1;
  while (model.unknowns().empty() && count < std::ssize(summary.kernels) &&
         summary.kernels[count].probability > summary.kernels[0].probability / 3) {
    ++count;
  }
  posterior.weights.resize(count);
  for (Index k = 0; k < count; ++k) {
    posterior.kernels.push_back(found.learners[k].parameters());
    posterior.weights[k] = summary.kernels[k].probability;
  }
  posterior.weights /= posterior.weights.sum();
  return posterior;
}

void judge(const Model& model, const Bands& states, Summary& summary) {
  const Scales& scales = model.scales();
  double squares = 0;
  double unexplained = 0;
  for (Index c = 0; c < model.data().values.rows(); ++c) {
    const Index state = model.system().state_of(c);
    const double sum =
        given_part(model.data().values.row(c) - states.mean.row(state)).squaredNorm();
    squares += sum;
    unexplained += sum / std::pow(scales.spread[state], 2) / double(scales.entries);
  }
  summary.rmse = std::sqrt(squares / double(scales.entries));
  if (unexplained > 0.5) {
    summary.notes.push_back(fmt::format(
        "The fit is poor: it leaves {:.0f}% of the variance unexplained.", 100 * unexplained));
  }
  if (summary.discrepancy) {
    summary.notes.emplace_back(
        "The forces do not explain everything, so trajectories may stray from the model.");
  }
}

}  // namespace

Fit fit(const Comm& comm, const System& system, const Observations& data, const Options& options,
        const Progress& progress) {
  options.validate();
  const Model model(system, data, options.substeps);
  check_count("the length-scale", options.length_scale, model.forces(), "forces");
  check_count("the amplitude", options.amplitude, model.forces(), "forces");
  check_count("the noise", options.noise, data.values.rows(), "channels");

  Search found = search(comm, model, options, progress);
  if (found.learners.front().log_evidence() == -infinity) {
    throw InputError(
        "the system's solutions overflow on these data; check the units of its matrices{}",
        options.amplitude.empty() ? "" : " and of the amplitude");
  }
  Fit result;
  Summary& summary = result.summary = summary_of(model, found);
  Posterior& posterior = result.posterior = posterior_of(model, found, summary);
  summary.method = options.method;
  posterior.substeps = options.substeps;
  for (std::size_t c = 0; c < summary.noise.size() && !options.noise.empty(); ++c) {
    if (summary.noise[c].mean <= options.noise[c % options.noise.size()]) continue;
    summary.notes.emplace_back("The given noise was raised to the least that rounding allows.");
    break;
  }

  progress("bands", 0);
  std::vector<Path> paths = std::move(found.learners.front().paths());
  found.learners.clear();
  if (!found.paths_final) {
    paths =
        fresh_paths(model, deal_windows(comm, model, data, found.segments), posterior.kernels[0]);
  }
  Evaluation laplace = evaluate(comm, model, posterior, std::move(paths), data.timeline.size());
  progress("bands", 1);
  if (!laplace.settled) {
    summary.converged = false;
    summary.notes.emplace_back(
        "Gauss-Newton did not settle on a path; the system may not suit the data.");
  }
  posterior.states = laplace.prediction.states.mean;
  posterior.force_path = std::move(laplace.force_path);
  const std::vector<Index> distinct = distinct_snapshots(data.timeline);
  result.times = data.timeline.times(distinct);
  result.forces = laplace.prediction.forces.columns(distinct);
  result.states = std::move(laplace.prediction.states);
  if (options.method != Method::laplace) series::refit(comm, model, options, progress, result);
  judge(model, result.states, summary);
  return result;
}

}  // namespace bayesdyn::lfm
