#include "lfm/starter.hpp"

#include <algorithm>

#include "bayesdyn/core/random.hpp"
#include "lfm/segments.hpp"

namespace bayesdyn::lfm {
namespace {

double given_or(const std::vector<double>& given, Index i, double fallback) {
  return given.empty() ? fallback : given[given.size() == 1 ? 0 : i];
}

}  // namespace

// Along the forces' own matrices, a shared discrepancy would just be rougher forces.
Starter::Starter(const Model& model, const Options& options)
    : model_(model),
      options_(options),
      shared_discrepancy_(concurrent_trajectories(model.data().timeline) > 1 &&
                          !model.keeps_manifold()) {}

void Starter::set_discrepancy(Guess& guess, double size) const {
  guess.parameters.prior.disturbance = size;
  guess.parameters.prior.shared_disturbance = shared_discrepancy_ ? size : 0;
}

Guess Starter::first_guess(Index restart) const {
  const Scales& scales = model_.scales();
  const bool learning = !model_.unknowns().empty();
  Random random(options_.seed, 0, restart);
  Guess guess;
  gp::Hyperparameters& prior = guess.parameters.prior;
  const double jitter = restart == 0 ? 1 : std::exp(0.5 * random.normal());
  for (Index r = 0; r < model_.forces(); ++r) {
    prior.forces.push_back({options_.kernel.value_or(gp::Kernel::rbf),
                            given_or(options_.length_scale, r, 2 * scales.step * jitter),
                            given_or(options_.amplitude, r, 1)});
  }
  const RealVector seen = scales.noise(scales.seen);
  guess.channel_noise = seen.maxCoeff() > 4 * seen.minCoeff();
  prior.noise = scales.noise;
  if (!guess.channel_noise) prior.noise.setConstant(seen.mean());
  for (Index c = 0; c < model_.data().values.rows() && !options_.noise.empty(); ++c) {
    const Index state = model_.system().state_of(c);
    prior.noise[state] = std::max(given_or(options_.noise, c, 0), scales.noise_floor(state));
  }
  // Unknown matrices start out wrong, and a discrepancy takes up the difference.
  set_discrepancy(guess, options_.discrepancy.value_or(learning) ? 0.1 : 0);

  guess.parameters.coefficients.resize(std::ssize(model_.unknowns()));
  for (Index k = 0; k < std::ssize(model_.unknowns()); ++k) {
    const Unknown& entry = model_.unknowns()[k];
    const bool plain = restart == 0 && model_.is_linear() && model_.forces() == 1;
    const double draw = plain ? 1 : random.normal();
    guess.parameters.coefficients[k] = entry.is_decay         ? draw / 2 - 1.5
                                       : entry.generator == 0 ? 0
                                                              : draw / 2;
  }
  return guess;
}

// Amplitudes start at the size of what the drift leaves unexplained. Length-scales start short,
// so that the paths can follow the data, and then grow for as long as that pays.
Learner Starter::begin(const Comm& comm, std::vector<Window> windows, Index restart) const {
  Guess guess = first_guess(restart);
  std::vector<gp::Process>& forces = guess.parameters.prior.forces;
  std::vector<Path> paths;
  RealMatrix sums(1 + model_.forces(), windows.size());
  for (Index i = 0; i < sums.cols(); ++i) {
    paths.emplace_back(model_, std::move(windows[i])).start(guess.parameters);
    sums.col(i) = paths.back().unexplained();
  }
  const RealVector total = ordered_sum(comm, sums);
  guess.amplitude_centre.resize(model_.forces());
  for (Index r = 0; r < model_.forces(); ++r) {
    const double needed = std::sqrt(total[0] / total[r + 1]);
    if (options_.amplitude.empty() && model_.has_amplitude(r) && std::isnormal(needed)) {
      forces[r].amplitude = needed;
    }
    guess.amplitude_centre[r] = forces[r].amplitude;
  }
  for (Path& path : paths) path.settle(guess.parameters, 2, 30, true);
  Learner learner(comm, model_, options_, std::move(paths), guess);

  double best = learner.log_likelihood(guess.parameters);
  while (options_.length_scale.empty() && forces.front().length_scale < model_.scales().span / 2) {
    Parameters longer = guess.parameters;
    for (gp::Process& force : longer.prior.forces) force.length_scale *= 2;
    const double value = learner.log_likelihood(longer);
    if (!(value > best)) break;
    best = value;
    forces = longer.prior.forces;
  }
  learner = learner.with(guess);
  const bool apart = comm.any(std::ranges::any_of(learner.paths(), &Path::is_apart));
  if (model_.is_linear() || !(model_.has_gaps() || apart)) return learner;

  // Gaps leave room for wrong paths, which in turn mislead the parameters. So a second start
  // competes with this one, and the winner's parameters get a start of their own.
  Learner rival = tracked(learner, best_for_tracking(comm, learner.paths(), guess));
  const auto finish = [&](Learner& one) {
    one.run(max_steps() / 5);
    for (Path& path : one.paths()) path.join(one.parameters());
    one = one.with(one.guess());
    one.run(max_steps() / 10);
  };
  finish(learner);
  for (int round = 0; round < 2; ++round) {
    if (round > 0) rival = tracked(learner, learner.guess());
    finish(rival);
    const bool agree = std::abs(rival.merit() - learner.merit()) < 1;
    if (rival.merit() > learner.merit()) std::swap(learner, rival);
    if (agree) break;
  }
  return learner.with(learner.guess());
}

Learner Starter::tracked(const Learner& other, const Guess& guess) {
  Learner learner = other.with(guess);
  for (Path& path : learner.paths()) {
    path.track(guess.parameters);
    path.settle(guess.parameters, 2, 30, true);
  }
  return learner;
}

// Climbs the extended filter's likelihood by doubling or halving the length-scales, the
// amplitudes and the noise in turn.
Guess Starter::best_for_tracking(const Comm& comm, std::vector<Path> paths, Guess guess) const {
  const auto value_of = [&](const Parameters& parameters) {
    RealMatrix values(1, paths.size());
    for (Index i = 0; i < values.cols(); ++i) values(0, i) = paths[i].track(parameters);
    return ordered_sum(comm, values)[0];
  };
  double best = value_of(guess.parameters);
  const auto improves = [&](int kind, double factor) {
    Parameters trial = guess.parameters;
    for (Index r = 0; r < model_.forces(); ++r) {
      gp::Process& force = trial.prior.forces[r];
      if (kind == 0 && options_.length_scale.empty()) force.length_scale *= factor;
      if (kind == 1 && options_.amplitude.empty() && model_.has_amplitude(r))
        force.amplitude *= factor;
    }
    if (kind == 2 && options_.noise.empty()) trial.prior.noise *= factor;
    const double value = value_of(trial);
    if (!(value > best + 0.5)) return false;
    best = value;
    guess.parameters = trial;
    return true;
  };
  for (int kind = 0, failures = 0, tries = 0; failures < 3 && tries < 12;
       kind = (kind + 1) % 3, ++tries) {
    failures = improves(kind, 2) || improves(kind, 0.5) ? 0 : failures + 1;
  }
  return guess;
}

void Starter::orient(RealVector& coefficients) const {
  RealVector cubes = RealVector::Zero(model_.forces() + 1);
  for (Index k = 0; k < coefficients.size(); ++k) {
    cubes[model_.unknowns()[k].generator] += std::pow(coefficients[k], 3);
  }
  for (Index k = 0; k < coefficients.size(); ++k) {
    const Index g = model_.unknowns()[k].generator;
    if (g > 0 && !model_.has_amplitude(g - 1) && cubes[g] < 0) coefficients[k] *= -1;
  }
}

std::vector<Path> fresh_paths(const Model& model, std::vector<Window> windows,
                              const Parameters& parameters) {
  std::vector<Path> paths;
  for (Window& window : windows) {
    Path& path = paths.emplace_back(model, std::move(window));
    if (model.is_linear()) continue;
    const auto finish = [&](Path& one) {
      one.settle(parameters, 2, 40, true);
      one.join(parameters);
    };
    path.track(parameters);
    finish(path);
    if (!model.has_gaps()) continue;
    Path rival = path;
    rival.start(parameters);
    finish(rival);
    if (rival.evidence(parameters) > path.evidence(parameters)) path = std::move(rival);
  }
  return paths;
}

}  // namespace bayesdyn::lfm
