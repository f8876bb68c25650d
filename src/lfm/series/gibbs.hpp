#pragma once

#include "bayesdyn/sampling/diagnostics.hpp"
#include "lfm/series/completed.hpp"

namespace bayesdyn::lfm::series {

/// Gibbs chains that alternate between the iterates and the forces. Both draws are overrelaxed
/// (Adler 1981), because the two hold each other tightly. Chains are dealt out. Collective.
class Gibbs {
 public:
  /// The chains start spread around a Gaussian. `stream` tells windows apart.
  Gibbs(const Comm& comm, const Completed& model, const Options& options, Index stream,
        const RealVector& mean, const RealMatrix& covariance);
  /// Goes on from what `saved` gave, on any number of ranks.
  Gibbs(const Comm& comm, const Completed& model, std::string_view saved);

  /// Takes one sweep in every chain. Does not communicate.
  void step();
  [[nodiscard]] std::string saved();

  /// Negative during warm-up.
  [[nodiscard]] Index sweeps() const { return sweeps_; }
  /// The worst over the first `forces` rows, at nodes [first, end).
  [[nodiscard]] Convergence convergence(Index forces, Index first, Index end) const;
  /// Means and quantiles, laid out as by `Completed::draw`.
  [[nodiscard]] Bands bands() const;

 private:
  struct Chain {
    Random random{0};
    RealVector u;
    std::vector<Iterates> iterates;
    RealMatrix values;
    std::vector<RealMatrix> kept;  ///< Of every `thinning_`th sweep.

    auto fields() { return std::tie(random, u, iterates, values, kept); }
  };

  void sweep(Chain& chain) const;
  /// Entries of `values` by draws, chain after chain.
  [[nodiscard]] RealMatrix draws() const;

  const Comm& comm_;
  const Completed& model_;
  Index chain_count_ = 0;
  std::vector<Chain> chains_;  // This rank's.
  Index rows_ = 0;
  Index nodes_ = 0;
  Index sweeps_ = 0;
  Index thinning_ = 1;
};

}  // namespace bayesdyn::lfm::series
