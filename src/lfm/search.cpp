#include "lfm/search.hpp"

#include <algorithm>

#include "bayesdyn/core/checkpoint.hpp"
#include "lfm/segments.hpp"

namespace bayesdyn::lfm {
namespace {

constexpr double decisive = 8;  // A lead in log evidence that ends a comparison.

constexpr Index pilot_stretches = 4;
constexpr Index batch_states = 24;

// Length-scales at which the kernels describe sampled data alike.
double stretch_of(gp::Kernel kernel) {
  return std::array{1.0, 1.5, 2.2, 6.0}.at(static_cast<std::size_t>(kernel));
}

class Explorer {
 public:
  Explorer(const Comm& comm, const Model& model, const Options& options, const Progress& progress)
      : comm_(comm),
        model_(model),
        options_(options),
        progress_(progress),
        starter_(model, options) {
    const Index running = concurrent_trajectories(model.data().timeline);
    const Index per_batch = std::max<Index>(batch_states / model.states(), 2);
    batches_ = running > 2 * per_batch ? (running + per_batch - 1) / per_batch : 1;
  }

  [[nodiscard]] bool batched() const { return batches_ > 1; }
  [[nodiscard]] Index& steps() { return steps_; }

  // Continues from the guesses of an earlier stage, if there are any.
  std::vector<Learner> explore(const std::vector<Segment>& segments, std::vector<Guess> guesses) {
    const Index restarts = options_.restarts.value_or(model_.unknowns().empty() ? 1 : 4);
    const bool open = guesses.empty();
    if (open && (restarts > 1 || !model_.unknowns().empty()))
      guesses = {best_restart(segments, restarts)};
    auto windows = deal_windows(comm_, model_, model_.data(), segments, batches_);
    std::vector<Learner> learners;
    if (guesses.empty()) {
      learners.push_back(learned(starter_.begin(comm_, std::move(windows), 0)));
    } else {
      auto paths = fresh_paths(model_, std::move(windows), guesses.front().parameters);
      learners.push_back(learned({comm_, model_, options_, std::move(paths), guesses.front()}));
    }
    for (std::size_t i = 1; i < guesses.size(); ++i) {
      learners.push_back(learned(learners.front().with(guesses[i])));
    }
    if (open) compare_kernels(learners);
    rank(learners);
    for (int round = 0; round < 3; ++round) {
      std::optional<Learner> better;
      for (const auto vary :
           {&Explorer::other_lengths, &Explorer::other_noise, &Explorer::other_discrepancy}) {
        // What the stretches could not tell apart does not matter, but a misfit may lie elsewhere.
        if (!open && vary != &Explorer::other_discrepancy) continue;
        if (auto other = (this->*vary)(better ? *better : learners.front()))
          better = std::move(other);
      }
      if (!better) break;
      learners = {};
      learners.push_back(std::move(*better));
      compare_kernels(learners);
      rank(learners);
    }
    return learners;
  }

 private:
  static void rank(std::vector<Learner>& learners) {
    std::ranges::stable_sort(learners, std::greater{}, &Learner::merit);
  }

  Learner learned(Learner learner) {
    learner.run(starter_.max_steps());
    steps_ += learner.steps();
    return learner;
  }

  Guess best_restart(const std::vector<Segment>& segments, Index restarts) {
    const Comm alone;
    const auto windows = all_or_throw(
        comm_, [&] { return deal_windows(alone, model_, model_.data(), segments, batches_); });
    Guess best = starter_.first_guess(0);
    const Index size = best.parameters.packed().size();
    RealMatrix results(2 + model_.forces() + size, 0);
    const Checkpoint checkpoint(progress_, "restarts", results);
    while (results.cols() < restarts) {
      const Index mine = results.cols() + comm_.rank();
      RealMatrix round(results.rows(), mine < restarts ? 1 : 0);
      if (mine < restarts) {
        Learner learner = starter_.begin(alone, windows, mine);
        learner.run(starter_.max_steps() / 4);
        round.col(0) << learner.merit(), double(learner.steps()), learner.guess().amplitude_centre,
            learner.parameters().packed();
      }
      round = comm_.gather_columns(round);
      results.conservativeResize(Eigen::NoChange, results.cols() + round.cols());
      results.rightCols(round.cols()) = round;
      checkpoint.offer();
    }
    Index winner = 0;
    results.row(0).maxCoeff(&winner);
    steps_ += static_cast<Index>(results.row(1).sum());
    best.amplitude_centre = results.col(winner).segment(2, model_.forces());
    best.parameters = Parameters::unpacked(results.col(winner).tail(size), best.parameters.kernel(),
                                           model_.system());
    starter_.orient(best.parameters.coefficients);
    return best;
  }

  // Walks from the one learner's kernel to rougher ones, then to smoother ones, each starting from
  // its neighbour, until the evidence has fallen decisively.
  void compare_kernels(std::vector<Learner>& learners) {
    if (options_.kernel) return;
    const auto first = static_cast<Index>(learners.front().parameters().kernel());
    double best = learners.front().merit();
    for (const Index direction : {1, -1}) {
      std::size_t last = 0;
      for (Index k = first + direction; k >= 0 && k < std::ssize(gp::all_kernels); k += direction) {
        Guess guess = learners[last].guess();
        const gp::Kernel kernel = gp::all_kernels.at(k);
        for (gp::Process& force : guess.parameters.prior.forces) {
          if (options_.length_scale.empty()) {
            force.length_scale *= stretch_of(kernel) / stretch_of(force.kernel);
          }
          force.kernel = kernel;
        }
        learners.push_back(learned(learners[last].with(std::move(guess))));
        last = learners.size() - 1;
        best = std::max(best, learners.back().merit());
        if (learners.back().merit() < best - decisive) break;
      }
    }
  }

  // The rival is dropped after one step if even its promised gain leaves it well behind.
  std::optional<Learner> if_better(const Learner& present, Guess guess) {
    Learner rival = present.with(std::move(guess));
    rival.step();
    if (rival.merit() + 2 * rival.expected_gain() + 1 < present.merit()) return {};
    rival = learned(std::move(rival));
    if (rival.merit() > present.merit()) return rival;
    return {};
  }

  std::optional<Learner> other_lengths(const Learner& present) {
    Guess guess = present.guess();
    if (!options_.length_scale.empty() || model_.forces() < 2 || guess.force_lengths) return {};
    guess.force_lengths = true;
    return if_better(present, std::move(guess));
  }

  std::optional<Learner> other_noise(const Learner& present) {
    if (!options_.noise.empty() || model_.scales().seen.size() < 2) return {};
    Guess guess = present.guess();
    RealVector& noise = guess.parameters.prior.noise;
    const RealVector seen = noise(model_.scales().seen);
    if (guess.channel_noise && seen.maxCoeff() > 10 * seen.minCoeff()) return {};
    noise.setConstant(seen.mean());
    guess.channel_noise = !guess.channel_noise;
    return if_better(present, std::move(guess));
  }

  std::optional<Learner> other_discrepancy(const Learner& present) {
    if (options_.discrepancy) return {};
    Guess guess = present.guess();
    if (guess.parameters.prior.disturbance > 0) {
      starter_.set_discrepancy(guess, 0);
      return if_better(present, std::move(guess));
    }
    // Without a discrepancy the noise takes up any misfit, which therefore sets the scale to try.
    const Scales& scales = model_.scales();
    const RealVector relative = guess.parameters.prior.noise.cwiseQuotient(
        model_.is_affine() ? scales.spread : scales.size);
    const double base = present.log_likelihood(present.parameters());
    double best = base + 1;
    double chosen = 0;
    for (const double share : {0.03, 0.3}) {
      const double discrepancy = share * RealVector(relative(scales.seen)).mean();
      starter_.set_discrepancy(guess, discrepancy);
      const double value = present.log_likelihood(guess.parameters);
      if (value < base - 1) break;
      if (value > best) std::tie(best, chosen) = std::pair(value, discrepancy);
    }
    if (chosen == 0) return {};
    starter_.set_discrepancy(guess, chosen);
    return if_better(present, std::move(guess));
  }

  const Comm& comm_;
  const Model& model_;
  const Options& options_;
  const Progress& progress_;
  Starter starter_;
  Index batches_ = 1;
  Index steps_ = 0;
};

// Evenly spread stretches of `length` observed times, none of which crosses a segment's end.
std::vector<Segment> pilot_segments(const Model& model, Index length) {
  const std::vector<Segment> all = segments_of(model, length, 0);
  std::vector<Segment> chosen;
  chosen.reserve(pilot_stretches);
  for (Index i = 0; i < pilot_stretches; ++i) {
    chosen.push_back(all[(2 * i + 1) * all.size() / (2 * pilot_stretches)]);
  }
  return chosen;
}

// How many observed times the slowest force remembers.
double memory_of(const Model& model, const Parameters& parameters) {
  double longest = 0;
  for (const gp::Process& force : parameters.prior.forces) {
    longest = std::max(longest, force.length_scale / stretch_of(force.kernel));
  }
  const Scales& scales = model.scales();
  return longest / std::min(scales.step, scales.span / double(scales.times.size()));
}

// Long against the forces' memory, but short enough for the smoother to keep every covariance.
std::vector<Segment> final_segments(const Model& model, double memory,
                                    double longest_gap = infinity) {
  const Index order = gp::StateSpace::of(gp::Kernel::rbf, model.accuracy()).order();
  const Index states =
      order * model.forces() + concurrent_trajectories(model.data().timeline) * model.states();
  const double pieces = std::ceil(model.scales().step / model.longest_step());
  const double affordable = std::max(1e8 / (double(states * states) * pieces), 32.0);
  const double length = std::min(std::max(2048.0, 40 * memory), affordable);
  return segments_of(model, static_cast<Index>(length),
                     static_cast<Index>(std::min(std::max(64.0, 4 * memory), length / 2)),
                     longest_gap);
}

}  // namespace

Search search(const Comm& comm, const Model& model, const Options& options,
              const Progress& progress) {
  Explorer explorer(comm, model, options, progress);
  std::vector<Guess> guesses;
  double memory = 0;
  Index length = 80;
  const Index times = model.scales().times.size();
  const Checkpoint checkpoint(progress, "explore", guesses, memory, length, explorer.steps());
  while (2 * pilot_stretches * length <= times && guesses.size() != 1) {
    progress("explore", double(length) / double(times));
    const auto learners =
        explorer.explore(pilot_segments(model, length), std::exchange(guesses, {}));
    memory = memory_of(model, learners.front().parameters());
    const bool telling = 4 * memory <= double(length);
    for (const Learner& learner : learners) {
      if (telling && learner.merit() >= learners.front().merit() - decisive)
        guesses.push_back(learner.guess());
    }
    length *= 8;
    checkpoint.offer();
  }
  progress("learn", 0);
  Search result;
  result.segments = final_segments(model, memory);
  result.learners = explorer.explore(result.segments, std::move(guesses));
  // Where the learned forces lose the state in a gap, the two sides become segments of their own.
  const double bridge = model.longest_bridge(result.learners.front().parameters());
  const RealVector& seen = model.scales().times;
  const bool lost = (seen.tail(times - 1) - seen.head(times - 1)).maxCoeff() > bridge;
  if (lost) result.segments = final_segments(model, memory, bridge);
  result.paths_final = !lost && !explorer.batched() &&
                       std::ranges::all_of(result.learners.front().paths(), [&](const Path& path) {
                         return path.system().slack.rows() == 0;
                       });
  result.paths_final = !comm.any(!result.paths_final);
  result.steps = explorer.steps();
  progress("learn", 1);
  return result;
}

}  // namespace bayesdyn::lfm
