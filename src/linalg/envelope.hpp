#pragma once

#include <vector>

#include "bayesdyn/core/types.hpp"

namespace bayesdyn {

/// The lower triangle of a Hermitian matrix whose row i is zero before `first_columns[i]`. That
/// *envelope* holds its Cholesky factor too, so the cost is the sum of the rows' squared widths.
template <class S>
class EnvelopeMatrix {
 public:
  /// `first_columns` must not fall. The entries are left unset.
  explicit EnvelopeMatrix(std::vector<Index> first_columns);

  S& operator[](Index row, Index column) { return entries_[origins_[row] + column]; }

  /// Replaces the matrix P by L, with P = L Lᴴ. P must be positive definite.
  void factorize();
  /// Replace x by L⁻¹ x, and by L⁻ᴴ x.
  void solve_lower(Vector<S>& x) const;
  void solve_adjoint(Vector<S>& x) const;

 private:
  [[nodiscard]] auto get_segment(Index row, Index first, Index end) const {
    return entries_.segment(origins_[row] + first, end - first);
  }
  [[nodiscard]] double get_pivot(Index row) const {
    return std::real(entries_[origins_[row] + row]);
  }

  std::vector<Index> first_columns_;
  std::vector<Index> origins_;  // Where each row's column 0 would be.
  Vector<S> entries_;
};

}  // namespace bayesdyn
