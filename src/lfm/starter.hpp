#pragma once

#include "lfm/learner.hpp"

namespace bayesdyn::lfm {

/// Finds first parameters and paths from the data alone.
class Starter {
 public:
  Starter(const Model& model, const Options& options);

  /// How long one learner may run.
  [[nodiscard]] Index max_steps() const { return model_.unknowns().empty() ? 50 : 200; }

  [[nodiscard]] Guess first_guess(Index restart) const;
  /// A learner on this rank's windows, ready to run. Collective.
  [[nodiscard]] Learner begin(const Comm& comm, std::vector<Window> windows, Index restart) const;

  void set_discrepancy(Guess& guess, double size) const;
  /// A force whose matrix is wholly learned has no sign of its own. Large coefficients go positive.
  void orient(RealVector& coefficients) const;

 private:
  [[nodiscard]] static Learner tracked(const Learner& other, const Guess& guess);
  [[nodiscard]] Guess best_for_tracking(const Comm& comm, std::vector<Path> paths,
                                        Guess guess) const;

  const Model& model_;
  const Options& options_;
  bool shared_discrepancy_;
};

/// Paths from nothing, under known parameters.
std::vector<Path> fresh_paths(const Model& model, std::vector<Window> windows,
                              const Parameters& parameters);

}  // namespace bayesdyn::lfm
