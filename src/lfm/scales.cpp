#include "lfm/scales.hpp"

#include <algorithm>

#include "bayesdyn/core/error.hpp"
#include "bayesdyn/linalg/dense.hpp"

namespace bayesdyn::lfm {
namespace {

struct Sample {
  double time;
  double value;
};

class RootMeanSquare {
 public:
  void add(double value) {
    sum_ += value * value;
    ++count_;
  }
  [[nodiscard]] double value_or(double fallback) const {
    return sum_ > 0 ? std::sqrt(sum_ / double(count_)) : fallback;
  }

 private:
  double sum_ = 0;
  Index count_ = 0;
};

// The third divided difference of four samples, scaled so that white noise keeps its variance.
double third_difference(const Sample* samples) {
  const double width = samples[3].time - samples[0].time;
  double sum = 0;
  double norm = 0;
  for (int i = 0; i < 4; ++i) {
    double weight = 1;
    for (int j = 0; j < 4; ++j) {
      if (j != i) weight *= width / (samples[i].time - samples[j].time);
    }
    sum += weight * (samples[i].value - samples[0].value);
    norm += weight * weight;
  }
  return sum / std::sqrt(norm);
}

void measure_times(const Observations& data, Scales& scales) {
  const Timeline& timeline = data.timeline;
  std::vector<double> times;
  std::vector<double> steps;
  for (Index j = 0; j < timeline.trajectories(); ++j) {
    const std::size_t before = times.size();
    for (Index t = timeline.starts[j]; t < timeline.starts[j] + timeline.length(j); ++t) {
      if (data.values.col(t).array().isNaN().all()) continue;
      if (times.size() > before) steps.push_back(timeline.times[t] - times.back());
      times.push_back(timeline.times[t]);
    }
    if (times.size() == before) throw InputError("trajectory {} has no observed value", j + 1);
  }
  if (steps.size() < 2) {
    throw InputError("a latent force model needs a trajectory observed at three times or more");
  }
  const auto typical = steps.begin() + 4 * (std::ssize(steps) - 1) / 5;
  std::ranges::nth_element(steps, typical);
  scales.step = *typical;
  if (timeline.trajectories() > 1) std::ranges::stable_sort(times);
  times.erase(std::unique(times.begin(), times.end()), times.end());
  scales.times = Eigen::Map<RealVector>(times.data(), std::ssize(times));
  scales.span = times.back() - times.front();
}

void measure_channel(const Observations& data, Index channel, Index state, Scales& scales) {
  const auto values = data.values.row(channel).array();
  const Index count = values.size() - values.isNaN().count();
  if (count == 0) return;
  const double centre = values.isNaN().select(0.0, values).sum() / double(count);
  RootMeanSquare spread;
  RootMeanSquare speed;
  RootMeanSquare noise;
  const Timeline& timeline = data.timeline;
  std::vector<Sample> run;
  for (Index j = 0; j < timeline.trajectories(); ++j) {
    run.clear();
    for (Index t = timeline.starts[j]; t < timeline.starts[j] + timeline.length(j); ++t) {
      if (is_gap(values[t])) continue;
      const Sample next{timeline.times[t], values[t]};
      spread.add(next.value - centre);
      if (!run.empty()) {
        speed.add((next.value - run.back().value) /
                  std::max(next.time - run.back().time, scales.step));
      }
      run.push_back(next);
      if (run.size() >= 4) noise.add(third_difference(&run[run.size() - 4]));
    }
  }
  scales.entries += count;
  scales.seen.push_back(state);
  scales.centre[state] = centre;
  const double deviation = spread.value_or(0);
  scales.size[state] = std::hypot(centre, deviation);
  scales.spread[state] = deviation > 1e-13 * scales.size[state] ? deviation : scales.size[state];
  scales.speed[state] = speed.value_or(0);
  scales.noise[state] = noise.value_or(0);
}

// A state that drives a measured one must be able to explain its speed, and one that a measured
// state drives must have room for that.
double coupled_size(const System& system, const Scales& scales, Index hidden) {
  const double rate = std::max(scales.rate, 1 / scales.span);
  double size = 0;
  for (Index i = 0; i < system.states(); ++i) {
    if (scales.size[i] == 0) continue;
    for (Index r = 0; r <= std::ssize(system.multiplicative); ++r) {
      const RealMatrix& matrix = r == 0 ? system.drift : system.multiplicative[r - 1];
      const double drives = std::abs(matrix(i, hidden));
      const double driven = std::abs(matrix(hidden, i));
      if (drives > 0 && driven > 0)
        size = std::max(size, scales.size[i] * std::sqrt(driven / drives));
      if (r > 0) continue;
      if (drives > 0)
        size = std::max(size, std::max(scales.speed[i], scales.spread[i] * rate) / drives);
      if (driven > 0) size = std::max(size, scales.size[i] * driven / rate);
    }
  }
  return size;
}

}  // namespace

RealMatrix given_part(const RealMatrix& matrix) {
  return matrix.array().isNaN().select(0.0, matrix);
}

Scales::Scales(const System& system, const Observations& data) {
  if (data.values.array().isInf().any()) throw InputError("the data hold an infinite value");
  measure_times(data, *this);
  const ComplexVector eigenvalues = general_eigen(given_part(system.drift)).values;
  for (const Complex eigenvalue : eigenvalues) {
    rate = std::max(rate, std::abs(eigenvalue));
    decay = std::max(decay, -eigenvalue.real());
  }
  const Index d = system.states();
  centre = spread = size = speed = noise = RealVector::Zero(d);
  for (Index c = 0; c < data.values.rows(); ++c)
    measure_channel(data, c, system.state_of(c), *this);
  const double largest = size.maxCoeff();
  if (largest == 0) throw InputError("every observed value is zero");
  if (!std::isfinite(largest * largest * 1e20) || largest < 1e-100) {
    throw InputError("values of size {:.1e} cannot be squared safely; rescale the data", largest);
  }
  for (Index pass = 0; pass < d && size.minCoeff() == 0; ++pass) {
    for (Index i = 0; i < d; ++i) {
      if (size[i] == 0) size[i] = spread[i] = coupled_size(system, *this, i);
    }
  }
  for (Index i = 0; i < d; ++i) {
    if (size[i] == 0) size[i] = spread[i] = largest;
    speed[i] = std::max(speed[i], spread[i] / span);
    noise[i] = noise[i] > 0 ? std::clamp(noise[i], 1e-4 * spread[i], spread[i]) : 0.03 * spread[i];
  }
}

}  // namespace bayesdyn::lfm
