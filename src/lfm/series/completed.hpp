#pragma once

#include <memory>

#include "bayesdyn/lfm/fit.hpp"
#include "lfm/series/piece.hpp"
#include "lfm/window.hpp"

namespace bayesdyn::lfm::series {

/// The completed model of one window: pieces that share their end nodes, on a grid that divides
/// each step into panels. The forces on that grid are L u, with u standard normal.
///
/// Functions that take a communicator deal the pieces out to it, and are collective.
class Completed {
 public:
  /// Throws InputError if a piece or the grid is too large for dense matrices.
  Completed(const Model& model, const Parameters& parameters, const SeriesOptions& options,
            const Window& window);

  /// The length of u.
  [[nodiscard]] Index size() const { return factor_.cols(); }

  /// The log posterior of u with its gradient, and the M-step's precision. Given a covariance of u,
  /// the value leaves out that covariance's part of the variational bound.
  [[nodiscard]] Quadratic expect(const Comm& comm, const RealVector& u,
                                 const RealMatrix& covariance = {}) const;
  /// The Laplace precision of u.
  [[nodiscard]] RealMatrix information(const Comm& comm, const RealVector& u) const;

  /// Draws the iterates, and returns u's conditional gradient and precision. `values` gets the
  /// forces above the states, by node of the window; a state that no piece holds is a gap.
  Quadratic draw(const RealVector& u, double carried, std::vector<Iterates>& iterates,
                 Random& random, RealMatrix& values) const;
  /// Laplace bands, laid out like `values`.
  [[nodiscard]] Bands bands(const RealVector& u, const RealMatrix& covariance) const;

  /// The u that best gives these forces at the window's nodes.
  [[nodiscard]] RealVector nearest(const RealMatrix& forces) const;

 private:
  struct Placed {
    Piece piece;
    Index first_node = 0;     ///< Of the window.
    std::vector<Index> rows;  ///< Its force values, among the rows of L.
  };

  void add_piece(const RealVector& fine_times, Index first, Index last);
  [[nodiscard]] Quadratic combine(const std::vector<Quadratic>& parts, const RealVector& u) const;
  template <class Work>
  [[nodiscard]] std::vector<Quadratic> dealt(const Comm& comm, const Work& work) const;
  [[nodiscard]] RealMatrix with_forces(const RealVector& fine_values) const;
  void enter_states(const Placed& placed, const RealMatrix& states, RealMatrix& values) const;
  [[nodiscard]] RealMatrix covariance_in(const Placed& placed, const RealMatrix& covariance) const;

  const Window& window_;
  Index forces_;
  Index panels_ = 2;
  RealVector unit_;  // Of each state.
  std::unique_ptr<Settings> settings_;
  RealMatrix factor_;  // L, with a diagonal block for each force.
  std::vector<Placed> pieces_;
};

}  // namespace bayesdyn::lfm::series
