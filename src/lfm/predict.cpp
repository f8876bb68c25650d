#include <algorithm>

#include "lfm/bands.hpp"
#include "lfm/segments.hpp"

namespace bayesdyn::lfm {
namespace {

constexpr Index max_forecast_steps = 20'000;  // Each carries a thousand draws.

// The data with an empty snapshot at each new time.
struct Merged {
  Observations data;
  std::vector<Index> source;  // Each snapshot's place in the data, or −1.
  std::vector<Index> asked;   // The snapshot of each time that was asked for.
};

Merged merge(const Observations& data, const Timeline& at) {
  const Timeline& known = data.timeline;
  Merged merged;
  std::vector<double> times;
  merged.data.timeline.starts.clear();
  for (Index j = 0; j < known.trajectories(); ++j) {
    const Index start = std::ssize(times);
    merged.data.timeline.starts.push_back(start);
    const RealVector fitted = known.times_of(j);
    const RealVector asked = at.times_of(j);
    times.insert(times.end(), fitted.begin(), fitted.end());
    times.insert(times.end(), asked.begin(), asked.end());
    std::stable_sort(times.begin() + start, times.end());
    times.erase(std::unique(times.begin() + start, times.end()), times.end());
    const auto place = [&](double time) {
      return std::lower_bound(times.begin() + start, times.end(), time) - times.begin();
    };
    merged.source.resize(times.size(), -1);
    for (Index t = 0; t < fitted.size(); ++t) merged.source[place(fitted[t])] = known.starts[j] + t;
    for (const double time : asked) merged.asked.push_back(place(time));
  }
  merged.data.timeline.times = Eigen::Map<RealVector>(times.data(), std::ssize(times));
  merged.data.values.setConstant(data.values.rows(), std::ssize(times), gap);
  for (Index t = 0; t < std::ssize(times); ++t) {
    if (merged.source[t] >= 0) merged.data.values.col(t) = data.values.col(merged.source[t]);
  }
  return merged;
}

void check(const Model& model, const Posterior& posterior) {
  bool sound = !posterior.kernels.empty() && !posterior.segments.empty() &&
               posterior.weights.size() == std::ssize(posterior.kernels) &&
               posterior.states.rows() == model.states() &&
               posterior.states.cols() == posterior.data.timeline.size() &&
               posterior.force_path.rows() == 1 + model.forces() && posterior.force_path.cols() > 0;
  for (const Parameters& parameters : posterior.kernels) {
    const RealVector packed = parameters.packed();
    sound = sound && parameters.coefficients.size() == std::ssize(model.unknowns()) &&
            packed.allFinite() && packed.head(2 * model.forces() + model.states()).minCoeff() > 0 &&
            (posterior.deviations.size() == 0 || posterior.deviations.rows() == packed.size());
  }
  if (!sound) throw InputError("the parts of the fitted latent force model do not fit each other");
}

}  // namespace

Prediction predict(const Comm& comm, const Posterior& posterior, const Timeline& at) {
  const Model model(posterior.system, posterior.data, std::max<Index>(posterior.substeps, 1));
  check(model, posterior);
  if (!at.times.allFinite()) throw InputError("the times to predict at must be finite");
  if (at.trajectories() != posterior.data.timeline.trajectories()) {
    throw InputError("times are asked for {} trajectories, but the fit has {}", at.trajectories(),
                     posterior.data.timeline.trajectories());
  }
  const Merged merged = merge(posterior.data, at);
  std::vector<Path> paths;
  std::vector<Window> windows = deal_windows(comm, model, merged.data, posterior.segments);
  all_or_throw(comm, [&] {
    for (Window& window : windows) {
      const Index ahead = window.own_end - 1 - window.last_observed();
      if (!model.is_linear() && ahead > max_forecast_steps) {
        throw InputError("a time lies {} steps beyond the observations before it; the limit is {}",
                         ahead, max_forecast_steps);
      }
      paths.emplace_back(model, std::move(window)).resume(posterior, merged.source);
    }
  });
  const Prediction all =
      evaluate(comm, model, posterior, std::move(paths), merged.data.timeline.size()).prediction;
  Prediction asked{all.forces.columns(merged.asked), all.states.columns(merged.asked),
                   all.channels.columns(merged.asked)};
  if (!asked.states.lower.allFinite() || !asked.states.upper.allFinite()) {
    throw InputError(
        "the prediction overflows: the system is unstable, and the times reach too far");
  }
  return asked;
}

}  // namespace bayesdyn::lfm
