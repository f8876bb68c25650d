#include "lfm/flow.hpp"

#include <algorithm>
#include <array>
#include <boost/math/special_functions/legendre.hpp>

namespace bayesdyn::lfm {
namespace {

constexpr Index max_terms = 80;

// Row k holds the coefficients of the Legendre polynomial P_k, lowest power first.
RealMatrix legendre_coefficients(Index count) {
  RealMatrix table = RealMatrix::Identity(count, count);
  for (Index k = 2; k < count; ++k) {
    for (Index j = 0; j <= k; ++j) {
      const double raised = j > 0 ? table(k - 1, j - 1) : 0;
      table(k, j) = (double(2 * k - 1) * raised - double(k - 1) * table(k - 2, j)) / double(k);
    }
  }
  return table;
}

struct GaussPoint {
  double place;
  double weight;
};

// The positive half of the Gauss–Legendre rule with an even number of points.
std::vector<GaussPoint> gauss_rule(int points) {
  std::vector<GaussPoint> rule;
  for (const double s : boost::math::legendre_p_zeros<double>(points)) {
    rule.push_back({s, 2 / ((1 - s * s) * std::pow(boost::math::legendre_p_prime(points, s), 2))});
  }
  return rule;
}

// With s from −1 to 1 across the step, U(s) solves U′ = A(s) U from U(0) = I, and V = U⁻¹. Then
// Φ = U(1) V(−1), and ∂Φ/∂m_rk = (h/2) U(1) [∫ P_k V G_r U ds] V(−1). Square is a padded matrix of
// fixed size for small systems.
template <class Square>
class TaylorFlow final : public Flow {
 public:
  TaylorFlow(const Generators& generators, Index moments)
      : size_(generators.front().rows()),
        moments_(moments),
        legendre_(legendre_coefficients(moments)),
        rule_(gauss_rule(moments + 3)),
        zero_(Square::Zero(padded(), padded())),
        powers_(moments, zero_),
        forward_(max_terms, zero_),
        backward_(max_terms, zero_),
        integrals_((generators.size() - 1) * moments, zero_),
        stacked_(size_ * (1 + std::ssize(integrals_)), size_),
        weights_(2 * rule_.size(), moments) {
    for (const RealMatrix& generator : generators) {
      generators_.emplace_back(zero_).topLeftCorner(size_, size_) = generator;
    }
    forward_[0].setIdentity();
    backward_[0].setIdentity();
    for (Index q = 0; q < weights_.rows(); ++q) {
      const GaussPoint point = rule_[q / 2];
      for (unsigned k = 0; k < moments; ++k) {
        weights_(q, k) = point.weight * std::legendre(k, q % 2 == 0 ? point.place : -point.place);
      }
    }
  }

  const RealMatrix& propagator(double length, const double* moments) override {
    expand(length, moments);
    const Square whole = sum(forward_, 1)[0] * sum(backward_, 1)[1];
    alone_ = whole.topLeftCorner(size_, size_);
    return alone_;
  }

  const RealMatrix& with_derivatives(double length, const double* moments) override {
    expand(length, moments);
    std::ranges::fill(integrals_, zero_);
    for (Index q = 0; q < std::ssize(rule_); ++q) {
      const auto u = sum(forward_, rule_[q].place);
      const auto v = sum(backward_, rule_[q].place);
      for (Index r = 0; r + 1 < std::ssize(generators_); ++r) {
        for (int side = 0; side < 2; ++side) {
          const Square pushed = generators_[r + 1] * u[side];
          const Square carried = v[side] * pushed;
          for (Index k = 0; k < moments_; ++k) {
            integrals_[r * moments_ + k] += weights_(2 * q + side, k) * carried;
          }
        }
      }
    }
    const Square to_end = sum(forward_, 1)[0];
    const Square from_start = sum(backward_, 1)[1];
    store(0, to_end * from_start);
    for (Index i = 0; i < std::ssize(integrals_); ++i) {
      const Square pushed = integrals_[i] * from_start;
      const Square scaled = length / 2 * pushed;
      store(i + 1, to_end * scaled);
    }
    return stacked_;
  }

 private:
  [[nodiscard]] Index padded() const { return std::max<Index>(size_, Square::RowsAtCompileTime); }

  void store(Index block, const Square& value) {
    for (Index j = 0; j < size_; ++j) {
      for (Index i = 0; i < size_; ++i) stacked_(block * size_ + i, j) = value(i, j);
    }
  }

  // Each entry is compared with its own earlier terms, so the states' units play no part.
  void expand(double length, const double* moments) {
    for (Index j = 0; j < moments_; ++j) {
      powers_[j] = (j == 0 ? length / 2 : 0) * generators_[0];
      for (Index r = 0; r + 1 < std::ssize(generators_); ++r) {
        double force = 0;
        for (Index k = j; k < moments_; ++k) force += legendre_(k, j) * moments[r * moments_ + k];
        powers_[j] += length / 2 * force * generators_[r + 1];
      }
    }
    Square largest = forward_[0];
    Index negligible = 0;
    for (terms_ = 1; terms_ < max_terms && negligible < moments_; ++terms_) {
      Square u = zero_;
      Square v = zero_;
      for (Index j = 0; j < std::min(moments_, terms_); ++j) {
        u.noalias() += powers_[j] * forward_[terms_ - 1 - j];
        v.noalias() -= backward_[terms_ - 1 - j] * powers_[j];
      }
      const double share = 1 / double(terms_);
      forward_[terms_] = share * u;
      backward_[terms_] = share * v;
      u = forward_[terms_].cwiseAbs();
      largest = largest.cwiseMax(u);
      negligible = (u - 1e-11 * largest).maxCoeff() <= 0 ? negligible + 1 : 0;
    }
  }

  // The series at s and at −s.
  [[nodiscard]] std::array<Square, 2> sum(const std::vector<Square>& series, double s) const {
    Square even = series[0];
    Square odd = zero_;
    double power = s;
    for (Index k = 1; k + 1 < terms_; k += 2, power *= s * s) {
      odd += power * series[k];
      even += power * s * series[k + 1];
    }
    return {even + odd, even - odd};
  }

  Index size_;
  Index moments_;
  Index terms_ = 1;
  RealMatrix legendre_;
  std::vector<GaussPoint> rule_;
  Square zero_;
  std::vector<Square> generators_;
  std::vector<Square> powers_;  // A(s), by powers of s.
  std::vector<Square> forward_;
  std::vector<Square> backward_;
  std::vector<Square> integrals_;
  RealMatrix stacked_;
  RealMatrix alone_;
  RealMatrix weights_;
};

}  // namespace

std::unique_ptr<Flow> Flow::of(const Generators& generators, Index moments) {
  if (generators.front().rows() <= 4) {
    return std::make_unique<TaylorFlow<Eigen::Matrix4d>>(generators, moments);
  }
  return std::make_unique<TaylorFlow<RealMatrix>>(generators, moments);
}

}  // namespace bayesdyn::lfm
