#include "bayesdyn/core/random.hpp"

#include <Random123/philox.h>

#include <boost/random/gamma_distribution.hpp>
#include <boost/random/normal_distribution.hpp>
#include <numbers>
#include <span>

namespace bayesdyn {

Random::result_type Random::operator()() {
  const std::size_t position = drawn_ % block_.size();
  if (position == 0) {
    const auto block = r123::Philox4x64{}({{drawn_, stream_, substream_, 0}}, {{seed_, 0}});
    std::copy(block.begin(), block.end(), block_.begin());
  }
  ++drawn_;
  return block_[position];
}

double Random::uniform() { return (static_cast<double>((*this)() >> 12U) + 0.5) * 0x1p-52; }

// Boost's distributions, unlike the standard library's, give the same numbers on every platform.
double Random::normal() { return boost::random::normal_distribution<double>{}(*this); }

double Random::gamma(double shape) {
  return boost::random::gamma_distribution<double>{shape}(*this);
}

template <class S>
Matrix<S> Random::normal_matrix(Index rows, Index cols) {
  Matrix<S> result(rows, cols);
  for (S& value : std::span(result.data(), result.size())) {
    if constexpr (is_complex<S>) {
      value = Complex{normal(), normal()} / std::numbers::sqrt2;
    } else {
      value = normal();
    }
  }
  return result;
}

template RealMatrix Random::normal_matrix<double>(Index, Index);
template ComplexMatrix Random::normal_matrix<Complex>(Index, Index);

}  // namespace bayesdyn
