#pragma once

#include "lfm/series/ascent.hpp"
#include "lfm/series/gibbs.hpp"

namespace bayesdyn::lfm::series {

struct Outcome {
  Bands bands;
  std::vector<double> objective;
  Convergence chains;
  Index steps = 0;
  bool converged = false;

  auto fields() {
    return std::tie(bands.mean, bands.lower, bands.upper, objective, chains, steps, converged);
  }
};

/// One window's series method, step by step: an ascent, and then Gibbs chains if they were asked
/// for. Collective.
class Solver {
 public:
  /// The same on every rank, and for any number of them. By default, nothing has been done.
  struct Saved {
    bool finished = false;
    bool second_climb = false;
    RealVector exact_peak;  ///< It shows in which coordinates the rest is.
    std::string ascent;
    std::string gibbs;
    Index goal = 0;   ///< The sweeps at which the chains are judged next.
    Outcome outcome;  ///< Once finished.

    auto fields() {
      return std::tie(finished, second_climb, exact_peak, ascent, gibbs, goal, outcome);
    }
  };

  /// `stream` tells windows apart.
  Solver(const Comm& comm, const Model& model, const Options& options, const Posterior& posterior,
         const Window& window, Index stream, const Saved& saved);

  /// Returns whether there is more to do.
  bool step();
  [[nodiscard]] Saved saved();

 private:
  void climb();
  void sample();
  void set_goal();

  const Comm& comm_;
  const Options& options_;
  const Window& window_;
  Index stream_;
  Index forces_;
  Completed completed_;
  Ascent ascent_;
  std::optional<Gibbs> gibbs_;
  Saved state_;  // Without the ascent and the chains.
};

}  // namespace bayesdyn::lfm::series
