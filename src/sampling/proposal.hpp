#pragma once

#include <array>

#include "bayesdyn/core/random.hpp"
#include "bayesdyn/sampling/sampler.hpp"

namespace bayesdyn {

struct Proposed {
  RealVector point;
  double log_ratio = 0;  ///< log q(from | to) − log q(to | from).
};

/// Metropolis proposals shaped by a density's peaks. At temperature T, spreads grow by √T.
class Proposal {
 public:
  explicit Proposal(std::vector<Peak> peaks);

  [[nodiscard]] Index dimension() const { return peaks_.front().centre.size(); }
  [[nodiscard]] const RealVector& best_centre() const;

  /// An independent draw from a mixture of Student t densities, two at each peak.
  Proposed jump(const RealVector& from, double temperature, Random& random) const;
  /// A Gaussian random walk.
  Proposed walk(const RealVector& from, double temperature, double step, Random& random) const;
  /// A Crank–Nicolson step that leaves one peak's t density unchanged. Unlike a walk, it need not
  /// shrink as the dimension grows. The step is in (0, 1].
  Proposed slide(const RealVector& from, double temperature, double step, Random& random) const;

  /// Moves the peaks and their weights to where `draws`, worth `effective` independent ones, show
  /// them to be wrong.
  void refit(const RealMatrix& draws, double effective);
  /// Adds narrower components that follow `draws` along curved ridges and into long tails. They
  /// last until the next `refit`.
  void add_local_components(const RealMatrix& draws);

 private:
  [[nodiscard]] Index pick(Random& random) const;
  [[nodiscard]] double squared_distance(Index peak, const RealVector& point) const;
  [[nodiscard]] RealVector log_components(const RealVector& point, double temperature) const;
  [[nodiscard]] std::vector<std::vector<Index>> assign_draws(const RealMatrix& draws) const;
  void prepare();

  std::vector<Peak> peaks_;  // The density's own peaks, and then any local components.
  std::size_t own_peak_count_;
  std::vector<RealMatrix> whiteners_;
  RealVector weights_;
  RealVector log_heights_;
  std::array<double, 2> log_normalizers_{};  // With their shares, of the two t densities.
};

}  // namespace bayesdyn
