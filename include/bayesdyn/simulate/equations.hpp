#pragma once

#include "bayesdyn/data/timeline.hpp"

/// The two partial differential equations of Kawashima, Shouno and Hino (2021), each on 256 points
/// of the periodic interval [−15, 15).
namespace bayesdyn {

template <class S>
struct Solution {
  RealVector x;
  Timeline timeline;
  Matrix<S> values;  ///< Times × points.
};

/// iψ_t + ψ_xx / 2 + |ψ|²ψ = 0 from ψ = 2 sech x, at 256 times in [0, 2π). The solution is a
/// breather with angular frequencies 0.5 + 4n. Fourth-order split-step Fourier, accurate to 1e-6.
Solution<Complex> schrodinger_breather();

/// u_t + u u_x = 0.1 u_xx from u = exp(−(x + 2)²), at t = 0, 1, ..., 30. One linearised
/// Crank–Nicolson step per snapshot, with central differences.
Solution<double> burgers_pulse();

}  // namespace bayesdyn
