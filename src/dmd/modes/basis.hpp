#pragma once

#include "dmd/modes/dynamics.hpp"
#include "state_space/time_grid.hpp"

namespace bayesdyn {

/// The time at which a mode is largest within the record. Its columns of Φ are scaled to 1 there,
/// so that fast growth cannot overflow.
inline double get_peak_time(const TimeGrid& grid, Complex rate) {
  return rate.real() > 0 ? 1 : grid.times[0];
}

/// Φ at any times, in the grid's unit.
template <class S>
Matrix<S> evaluate_basis_at(const Dynamics& dynamics, const TimeGrid& grid,
                            const RealVector& times);

/// Φ at the grid's own times.
template <class S>
Matrix<S> evaluate_basis(const Dynamics& dynamics, const TimeGrid& grid);

/// One column for each level shift: 0 before its time, and 1 from then on.
template <class S>
Matrix<S> evaluate_level_shifts(const RealVector& shift_times, const RealVector& times) {
  constexpr double rounding = 1e-12;
  Matrix<S> columns(times.size(), shift_times.size());
  for (Index j = 0; j < columns.cols(); ++j) {
    for (Index t = 0; t < times.size(); ++t)
      columns(t, j) = times[t] > shift_times[j] - rounding ? 1 : 0;
  }
  return columns;
}

/// An orthonormal frame for the modes: diag(weights) Φ = Q R.
template <class S>
struct BasisQr {
  /// Nothing if the modes are linearly dependent to rounding error.
  static std::optional<BasisQr> of(const Dynamics& dynamics, const TimeGrid& grid,
                                   const RealVector& weights);

  /// The part of `slope` that is orthogonal to Q.
  [[nodiscard]] Matrix<S> compute_projected_jacobian() const;
  /// Its Gram matrix, usually without forming it.
  [[nodiscard]] Matrix<S> compute_jacobian_gram() const;

  Matrix<S> q;
  Matrix<S> r_inverse;
  Matrix<S> slope;  ///< Ψ = t Φ, weighted like Φ.
};

}  // namespace bayesdyn
