#pragma once

#include "bayesdyn/parallel/comm.hpp"

namespace bayesdyn {

/// F with orthogonal columns, longest first, and F Fᴴ = Σ y yᴴ over some set of columns y. Of a
/// very wide F, only the leading columns are so (see leading.hpp).
template <class S>
struct Spectrum {
  Matrix<S> factor;
  RealVector energies;  ///< The squared lengths of F's columns: squared singular values.
  Index count = 0;      ///< How many columns y there were.

  /// Whether what lies beyond the leading `rank` directions is too weak to have survived a Gram
  /// matrix, which squares the condition number.
  [[nodiscard]] bool needs_qr(Index rank) const {
    const Index rest = std::max<Index>(energies.size() - rank, std::min<Index>(energies.size(), 1));
    return rest > 0 && energies.tail(rest).sum() < 1e-11 * energies[0];
  }
};

enum class Route {
  gram,  ///< Fastest; resolves singular values down to 1e-8 of the largest.
  qr,    ///< Resolves them down to rounding error, at several times the cost.
};

/// Accumulates Σ y yᴴ over columns y of length T. With n columns it takes O(T · min(n, T)) memory
/// and O(nT · min(n, T)) time, by working on the smaller side.
template <class S>
class ColumnSum {
 public:
  ColumnSum(Index length, Route route) : length_(length), route_(route) {}

  void add(const MatrixView<S>& columns);

  /// The sum over all ranks. Collective: one reduction of T² entries, or a gather of fewer.
  [[nodiscard]] Spectrum<S> spectrum(const Comm& comm) &&;

 private:
  Matrix<S> take_pending();
  void start_gram();

  Index length_;
  Route route_;
  Index count_ = 0;
  Matrix<S> pending_;  // With room to spare.
  Index pending_columns_ = 0;
  Matrix<S> gram_;  // Empty until there are more than T columns.
};

}  // namespace bayesdyn
