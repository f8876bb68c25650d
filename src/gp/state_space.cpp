#include "bayesdyn/gp/state_space.hpp"

#include <mutex>
#include <optional>
#include <vector>

#include "bayesdyn/linalg/dense.hpp"

namespace bayesdyn::gp {
namespace {

constexpr Index series_terms = 24;

// Polynomials are held lowest power first.
RealVector monic_with_roots(const ComplexVector& roots) {
  std::vector<Complex> product{1};
  for (const Complex root : roots) {
    product.insert(product.begin(), 0);
    for (std::size_t k = 0; k + 1 < product.size(); ++k) product[k] -= root * product[k + 1];
  }
  return Eigen::Map<ComplexVector>(product.data(), std::ssize(product)).real();
}

// One half of the Padé approximant of exp(−z), at z = ω²/2 − centre, is |p(iω)|² for the stable p
// returned here. `sign` is −1 for the numerator and 1 for the denominator.
RealVector pade_factor(Index degree, Index both_degrees, double sign, double centre) {
  RealVector terms = RealVector::Ones(degree + 1);
  for (Index j = 0; j < degree; ++j) {
    terms[j + 1] = terms[j] * sign * double(degree - j) / double((both_degrees - j) * (j + 1));
  }
  RealMatrix companion = RealMatrix::Zero(degree, degree);
  for (Index j = 0; j < degree; ++j) {
    companion(0, j) = -terms[degree - 1 - j] / terms[degree];
    if (j > 0) companion(j, j - 1) = 1;
  }
  ComplexVector roots = general_eigen(companion).values;
  for (Complex& root : roots) root = -std::sqrt(-2.0 * (root + centre));
  return monic_with_roots(roots);
}

// White noise through numerator(s) / denominator(s) has the kernel's spectrum.
struct Transfer {
  RealVector numerator;
  RealVector denominator;
};

Transfer transfer_of(Kernel kernel, Accuracy accuracy) {
  if (kernel == Kernel::rbf) {
    // The centres minimise the largest error of the kernel.
    const bool high = accuracy == Accuracy::high;
    const Index zeros = high ? 6 : 2;
    const Index poles = high ? 16 : 8;
    const double centre = high ? 5.5 : 2.5;
    return {pade_factor(zeros, zeros + poles, -1, centre),
            pade_factor(poles, zeros + poles, 1, centre)};
  }
  const Index order = kernel == Kernel::matern52 ? 3 : kernel == Kernel::matern32 ? 2 : 1;
  return {RealVector::Ones(1),
          monic_with_roots(ComplexVector::Constant(order, -std::sqrt(2.0 * double(order) - 1)))};
}

// df = drift f dt + √(2 damping) e_last dW, where drift is skew and tridiagonal but for −damping in
// its last corner. Then drift + driftᵀ balances the noise, and f has unit covariance.
struct Ladder {
  RealMatrix drift;
  RealVector output;
};

// Routh's recursion π_(k+1) = s π_k + b_(k−1)² π_(k−1) gives the couplings b. State k is the noise
// through π_k / (denominator · b_0 ⋯ b_(k−1)).
Ladder ladder_of(const Transfer& transfer) {
  const Index order = transfer.denominator.size() - 1;
  const double damping = transfer.denominator[order - 1];
  RealMatrix routh = RealMatrix::Zero(order + 1, order + 1);
  for (Index j = 0; j <= order; ++j) {
    const bool leading = (order - j) % 2 == 0;
    routh(j, leading ? order : order - 1) = transfer.denominator[j] / (leading ? 1 : damping);
  }
  Ladder ladder{RealMatrix::Zero(order, order), RealVector::Zero(order)};
  ladder.drift(order - 1, order - 1) = -damping;
  for (Index k = order - 1; k > 0; --k) {
    const double square = routh(k - 1, k + 1) - (k > 1 ? routh(k - 2, k) : 0);
    for (Index j = 0; j < k; ++j) {
      routh(j, k - 1) = (routh(j, k + 1) - (j > 0 ? routh(j - 1, k) : 0)) / square;
    }
    ladder.drift(k - 1, k) = std::sqrt(square);
    ladder.drift(k, k - 1) = -std::sqrt(square);
  }
  RealVector rest = transfer.numerator;
  for (Index k = rest.size() - 1; k >= 0; --k) {
    const double weight = rest[k];
    rest -= weight * routh.col(k).head(rest.size());
    ladder.output[k] = weight * ladder.drift.diagonal(1).head(k).prod();
  }
  ladder.output.normalize();
  return ladder;
}

// The jth repeated integral over a unit step is ∫ g (1 − t)^j / j! dt, and
// P_k(2t − 1) = Σ_j (−1)^j (k + j)! / ((k − j)! j!²) (1 − t)^j.
RealMatrix legendre_of_integrals(Index moments) {
  RealMatrix map = RealMatrix::Zero(moments, moments);
  for (Index k = 0; k < moments; ++k) {
    map(k, 0) = double(2 * k + 1);
    for (Index j = 1; j <= k; ++j)
      map(k, j) = -map(k, j - 1) * double((k + j) * (k - j + 1)) / double(j);
  }
  return map;
}

}  // namespace

const StateSpace& StateSpace::of(Kernel kernel, Accuracy accuracy) {
  static std::array<std::optional<StateSpace>, 2 * all_kernels.size()> forms;
  static std::array<std::once_flag, forms.size()> built;
  const std::size_t slot = 2 * static_cast<std::size_t>(kernel) + (accuracy == Accuracy::high);
  std::call_once(built.at(slot), [&] { forms.at(slot) = StateSpace(kernel, accuracy); });
  return *forms.at(slot);
}

StateSpace::StateSpace(Kernel kernel, Accuracy accuracy)
    : moments_of_integrals_(legendre_of_integrals(moments_per_step(accuracy))) {
  const Ladder ladder = ladder_of(transfer_of(kernel, accuracy));
  output_ = ladder.output;
  const Index size = order() + moments_per_step(accuracy);
  RealMatrix drift = RealMatrix::Zero(size, size);
  drift.topLeftCorner(order(), order()) = ladder.drift;
  drift.row(order()).head(order()) = output_;
  for (Index k = order() + 1; k < size; ++k) drift(k, k - 1) = 1;
  reach_ = 1 / drift.cwiseAbs().rowwise().sum().maxCoeff();

  // T′ = drift T, and Q′ = drift Q + Q driftᵀ + the noise's intensity.
  RealMatrix transition = RealMatrix::Identity(size, size);
  RealMatrix noise = RealMatrix::Zero(size, size);
  series_.resize(2 * size * size, series_terms);
  for (Index k = 0; k < series_terms; ++k) {
    series_.col(k) << transition.reshaped(), noise.reshaped();
    const RealMatrix rate = drift / double(k + 1);
    transition = rate * transition;
    const RealMatrix half = rate * noise;
    noise = half + half.transpose();
    if (k == 0) noise(order() - 1, order() - 1) = -2 * drift(order() - 1, order() - 1);
  }
}

Step StateSpace::step(const Process& process, double length) const {
  const Index moments = moments_of_integrals_.rows();
  const Index size = order() + moments;
  const double lag = length / process.length_scale;
  const int doublings = lag > reach_ ? std::ilogb(lag / reach_) + 1 : 0;
  const double short_lag = std::ldexp(lag, -doublings);
  RealVector powers = RealVector::Ones(series_terms);
  for (Index k = 1; k < series_terms; ++k) powers[k] = powers[k - 1] * short_lag;
  const RealVector sums = series_ * powers;
  RealMatrix transition = sums.head(size * size).reshaped(size, size);
  RealMatrix noise = sums.tail(size * size).reshaped(size, size);
  RealMatrix product;
  for (int i = 0; i < doublings; ++i) {
    product.noalias() = transition * noise;
    noise.noalias() += product * transition.transpose();
    product.noalias() = transition * transition;
    transition.swap(product);
  }

  RealMatrix map = RealMatrix::Identity(size, size);
  double scale = process.amplitude;
  for (Index j = 0; j < moments; ++j) {
    scale /= lag;
    map.col(order() + j).tail(moments) = scale * moments_of_integrals_.col(j);
  }
  product.noalias() = map * noise;
  return {map * transition.leftCols(order()), product * map.transpose()};
}

}  // namespace bayesdyn::gp
