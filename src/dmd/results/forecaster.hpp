#pragma once

#include <functional>
#include <memory>

#include "dmd/exponential/ensemble_predictor.hpp"

namespace bayesdyn {

/// What `Predictor` needs of a model, with or without forces. Times are in the grid's unit.
template <class S>
class Forecaster {
 public:
  /// The moments, as times × rows in the fit's units, of `count` of the rows from `first`.
  using Reader = std::function<Moments<S>(const RowPosterior<S>&, Index first, Index count)>;

  virtual ~Forecaster() = default;

  /// The reader must not outlive this.
  [[nodiscard]] virtual Reader at(Index trajectory, const RealVector& times) const = 0;
  /// How many numbers a reader holds for each time.
  [[nodiscard]] virtual Index entries_per_time() const = 0;
  /// The most e-folds by which a mode may exceed its peak within the record.
  [[nodiscard]] virtual double compute_max_log_growth(Index trajectory, double time) const = 0;
};

/// `shared` must outlive these.
template <class S>
std::unique_ptr<Forecaster<S>> make_exponential_forecaster(const SharedPosterior<S>& shared);
template <class S>
std::unique_ptr<Forecaster<S>> make_forced_forecaster(const SharedPosterior<S>& shared);

/// The mask of the chosen series.
template <class S, class Chosen>
Mask select_mask(const RowPosterior<S>& rows, const Chosen& chosen, Index times) {
  if (rows.observed.rows() == 0) return Mask(chosen.size());
  return Mask::unpack(PackedMask(rows.observed(Eigen::indexing::all, chosen)), times);
}

}  // namespace bayesdyn
