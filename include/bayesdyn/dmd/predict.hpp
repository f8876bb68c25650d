#pragma once

#include <memory>
#include <string>
#include <vector>

#include "bayesdyn/dmd/model.hpp"

namespace bayesdyn {

/// Times × rows. The bounds are the 95% predictive interval of an observation; for complex data
/// they bound the real and the imaginary part separately. Rows never observed hold NaN.
template <class S>
struct Band {
  Matrix<S> mean;
  Matrix<S> lower;
  Matrix<S> upper;
};

/// Reconstruction, gap filling and forecasts, a block of rows at a time. Does not communicate.
template <class S>
class Predictor {
 public:
  /// `at` has one entry for each of the fit's trajectories, with any finite times in any order.
  /// `shared` must outlive the predictor. Throws InputError if a prediction would overflow.
  Predictor(const SharedPosterior<S>& shared, const Timeline& at);
  ~Predictor();

  /// Predicts `count` of the rows that `rows` holds, from its row `first`.
  [[nodiscard]] Band<S> operator()(const RowPosterior<S>& rows, Index first, Index count) const;

  /// Whole sentences on what the user must know, such as a mode that grows without bound.
  [[nodiscard]] std::vector<std::string> notes() const;

 private:
  struct State;
  std::unique_ptr<const State> state_;
};

/// The forces of a fit that has any, as times × forces, with 95% credible bounds. They are those of
/// `ForcedPosterior::force_names`: a modulated mode's instantaneous growth and frequency, and the
/// rate at which an additive force changes what it drives. Does not communicate.
template <class S>
Band<double> forces_at(const SharedPosterior<S>& shared, const Timeline& at);

}  // namespace bayesdyn
