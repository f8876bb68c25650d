#include "bayesdyn/simulate/equations.hpp"

#include <numbers>
#include <unsupported/Eigen/FFT>

#include "bayesdyn/linalg/dense.hpp"

namespace bayesdyn {
namespace {

constexpr Index points = 256;
constexpr double domain = 30;
constexpr double spacing = domain / points;

RealVector grid() { return Timeline::regular(points, spacing).times.array() - domain / 2; }

// A Strang step: half the nonlinear rotation, the dispersion in Fourier space, the other half.
class SplitStep {
 public:
  explicit SplitStep(double step) : step_(step), dispersion_(points) {
    for (Index i = 0; i < points; ++i) {
      const double wavenumber = 2 * std::numbers::pi / domain * (i < points / 2 ? i : i - points);
      dispersion_[i] = std::polar(1.0, -0.5 * step * wavenumber * wavenumber);
    }
  }

  void operator()(ComplexVector& psi) {
    rotate(psi);
    fft_.fwd(spectrum_.data(), psi.data(), points);
    spectrum_.array() *= dispersion_.array();
    fft_.inv(psi.data(), spectrum_.data(), points);
    rotate(psi);
  }

 private:
  void rotate(ComplexVector& psi) const {
    for (Complex& value : psi) value *= std::polar(1.0, 0.5 * step_ * std::norm(value));
  }

  double step_;
  ComplexVector dispersion_;
  ComplexVector spectrum_{points};
  Eigen::FFT<double> fft_;
};

}  // namespace

Solution<Complex> schrodinger_breather() {
  constexpr Index times = 256;
  constexpr Index substeps = 32;
  constexpr double step = 2 * std::numbers::pi / times;
  Solution<Complex> solution{grid(), Timeline::regular(times, step), ComplexMatrix(times, points)};

  // Yoshida's composition of three second-order steps.
  const double weight = 1 / (2 - std::cbrt(2.0));
  SplitStep outer(weight * step / substeps);
  SplitStep inner((1 - 2 * weight) * step / substeps);
  ComplexVector psi = (2 / solution.x.array().cosh()).cast<Complex>();
  for (Index t = 0; t < times; ++t) {
    solution.values.row(t) = psi;
    for (Index i = 0; i < substeps; ++i) {
      outer(psi);
      inner(psi);
      outer(psi);
    }
  }
  return solution;
}

Solution<double> burgers_pulse() {
  constexpr Index times = 31;
  constexpr double diffusion = 0.1 / (spacing * spacing);
  Solution<double> solution{grid(), Timeline::regular(times), RealMatrix(times, points)};

  // With u' the next state, u u_x is taken as (u u'_x + u' u_x) / 2, which is linear in u'.
  RealVector u = (-(solution.x.array() + 2).square()).exp();
  for (Index t = 0; t < times; ++t) {
    solution.values.row(t) = u;
    RealMatrix system = RealMatrix::Zero(points, points);
    RealMatrix known(points, 1);
    for (Index i = 0; i < points; ++i) {
      const Index left = (i + points - 1) % points;
      const Index right = (i + 1) % points;
      system(i, left) = -u[i] / (4 * spacing) - diffusion / 2;
      system(i, right) = u[i] / (4 * spacing) - diffusion / 2;
      system(i, i) = 1 + (u[right] - u[left]) / (4 * spacing) + diffusion;
      known(i, 0) = u[i] + diffusion / 2 * (u[left] - 2 * u[i] + u[right]);
    }
    u = least_squares<double>(system, known);
  }
  return solution;
}

}  // namespace bayesdyn
