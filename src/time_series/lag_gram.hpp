#pragma once

#include "time_series/lattice.hpp"

/// Products of the lag matrix L of a nodes × c matrix X. Its row t is [X_t, X_{t−1}, ..., X_{t−p}],
/// for each t in the response spans, whose first nodes are at least p.
namespace bayesdyn {

/// How the columns of X enter a lag regression.
enum class Coupling {
  joint,   ///< As the channels of one vector series.
  pooled,  ///< As replicates of one scalar series.
};

/// Yᴴ L, for Y with one row for each response.
template <class S>
Matrix<S> compute_lag_products(const Matrix<S>& y, const Matrix<S>& x,
                               const std::vector<Span>& responses, Index order);

/// Lᴴ L: of order c (p + 1) if joint, and summed over the columns, of order p + 1, if pooled. The
/// Hankel structure reduces the cost to O(nodes · c² · p) or O(nodes · c · p).
template <class S>
Matrix<S> compute_lag_gram(const Matrix<S>& x, const std::vector<Span>& responses, Index order,
                           Coupling coupling = Coupling::joint);

/// The same, divided by time among the lattice's ranks. Collective over them.
template <class S>
Matrix<S> compute_lag_gram(const Lattice& lattice, const Matrix<S>& x,
                           const std::vector<Span>& responses, Index order,
                           Coupling coupling = Coupling::joint);

/// Aᴴ A, for A with the columns of L, in the layout that `compute_lag_gram` gives.
template <class S>
Matrix<S> compute_coupled_gram(const Matrix<S>& a, Index order, Coupling coupling);

/// L F, for F with c (p + 1) rows.
template <class S>
Matrix<S> multiply_lag_matrix(const Matrix<S>& x, const std::vector<Span>& responses,
                              const Matrix<S>& f);

}  // namespace bayesdyn
