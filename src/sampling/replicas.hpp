#pragma once

#include <array>

#include "sampling/proposal.hpp"

namespace bayesdyn {

/// Draws at temperature 1 in columns, chain after chain. The last row is the log density.
struct Trace {
  RealMatrix values;
  Index chains = 0;

  [[nodiscard]] Index per_chain() const { return values.cols() / chains; }
};

/// All chains at all temperatures. Every rank holds the same state between calls of `run`.
class Replicas {
 public:
  Replicas(const Comm& comm, const Target& target, const std::vector<Peak>& peaks,
           const SamplerOptions& options, const Progress& progress);

  /// Makes draws · thinning sweeps, as a resumable phase of this name. Collective.
  Trace run(std::string_view phase, Index draws, Index thinning);

  /// Tunes steps, the mix of moves and the ladder to the acceptance since the last call.
  void adapt();
  void refit_proposal(const Trace& trace, double effective, bool adds_components);
  /// Lengthens the ladder; the new rungs start from the hottest one's state.
  void add_rungs(Index rungs);

  [[nodiscard]] Index rungs() const { return std::ssize(ladder_); }
  [[nodiscard]] double jump_acceptance() const;
  [[nodiscard]] double acceptance() const;
  [[nodiscard]] std::vector<double> temperatures() const;
  [[nodiscard]] std::vector<double> swap_rates() const;

 private:
  enum Move : Index { jump, walk, slide, swap, move_count };

  struct Stream {
    Index slot = 0;
    Random random{0};
  };

  struct Rung {
    double temperature = 1;
    double jump_share = 1;
    double walk_step = 1;
    double slide_step = 0.5;
  };

  [[nodiscard]] Index slot(Index chain, Index rung) const { return rung * options_.chains + chain; }
  [[nodiscard]] double rate(Move move, Index rung) const;
  [[nodiscard]] RealVector evaluate(const std::vector<Proposed>& proposals) const;
  void move_all(std::vector<Stream>& streams, RealMatrix& counts);
  void exchange(Index parity, std::vector<Stream>& streams, RealMatrix& counts);
  void share(RealMatrix& values, Index columns_per_chain) const;
  void share(std::vector<Stream>& streams) const;

  const Comm& comm_;
  const Target& target_;
  SamplerOptions options_;
  const Progress& progress_;
  Index teams_;
  Comm team_;                  // The ranks that advance the same chains.
  std::vector<Index> chains_;  // This team's.
  Proposal proposal_;
  std::vector<Rung> ladder_;
  RealMatrix states_;  // A column per slot: the point, then its log density.
  RealMatrix counts_;  // A column per slot: tries of each move, then successes.
  std::uint64_t runs_ = 0;
  Index stretch_ = 1;  // Sweeps from one checkpoint to the next.
};

}  // namespace bayesdyn
