#pragma once

#include <exception>

#include "bayesdyn/core/archive.hpp"
#include "bayesdyn/core/progress.hpp"

namespace bayesdyn {

/// Thrown on every rank when a run ends early, with its state saved.
class Stopped : public std::exception {
 public:
  [[nodiscard]] const char* what() const noexcept override { return "stopped at a checkpoint"; }
};

/// Keeps the states of a run's phases, in the order in which they began. Collective.
class CheckpointStore {
 public:
  struct Slot {
    std::size_t place = 0;
    std::string_view saved;  ///< By an earlier run; empty if the phase starts afresh.
  };

  virtual ~CheckpointStore() = default;

  /// Gives a phase the next place.
  virtual Slot open(std::string_view phase) = 0;
  /// Replaces the state at `place`, and forgets the phases that began after it. May throw Stopped.
  virtual void offer(std::size_t place, const std::function<std::string()>& state) = 0;
};

/// Makes a loop resumable. Its variables must be the same on every rank:
///
///     Checkpoint checkpoint(progress, "em", state.mean, state.covariance, steps, converged);
///     while (!converged) {
///       converged = step(state, ++steps);
///       checkpoint.offer();
///     }
///
/// A resumed run starts from the top, so the variables must also tell that the loop has ended.
/// Loops may repeat, and may nest within one step of another. Collective over all of the job's
/// ranks; without a store it does nothing.
class Checkpoint {
 public:
  /// Sets the variables to what an earlier run last offered, if it did. See `Archive` for types.
  template <class... Variables>
  Checkpoint(const Progress& progress, std::string_view phase, Variables&... variables)
      : store_(progress.store()),
        transfer_([&variables...](Archive& archive) { archive(variables...); }) {
    restore(phase);
  }

  [[nodiscard]] bool restored() const { return restored_; }

  /// Call after each step. Costs a copy of the variables and one small reduction. May throw
  /// Stopped.
  void offer() const;

 private:
  void restore(std::string_view phase);

  CheckpointStore* store_;
  std::function<void(Archive&)> transfer_;
  std::size_t place_ = 0;
  bool restored_ = false;
};

}  // namespace bayesdyn
