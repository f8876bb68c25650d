#pragma once

#include <functional>

#include "bayesdyn/core/progress.hpp"
#include "bayesdyn/data/observed_block.hpp"
#include "bayesdyn/data/series.hpp"
#include "bayesdyn/linalg/column_sum.hpp"

namespace bayesdyn {

/// Series in columns with NaN in their gaps, and how many series each stands for.
template <class S>
struct GappyBatch {
  Matrix<S> values;
  RealVector counts;
};

/// Gappy series that are read again for each pass, because they do not fit in memory.
template <class S>
struct StreamedSeries {
  const Series<S>* source = nullptr;  ///< Null unless some rank streams.
  std::vector<bool> is_streamed{};    ///< For each local series, or empty if none is.
};

/// Sufficient statistics for any model in which series are independent and Gaussian.
template <class S>
struct Reduced {
  /// The series observed at every time, on every rank.
  Spectrum<S> complete;
  /// The rest. Where many share their gaps, T columns stand for them all.
  std::vector<GappyBatch<S>> gappy;
  StreamedSeries<S> streamed;
  /// The ranks over which `gappy` is split. Sums over `for_each_block` must be reduced over these,
  /// and are already whole if there is only one: a small `gappy` is copied to every rank.
  Comm holders;

  Index series = 0;           ///< Those with any observed value.
  RealVector observed;        ///< How many series were observed at each time.
  Index gappy_columns = 0;    ///< Over all holders.
  double energy = 0;          ///< Σ |y|².
  double centred_energy = 0;  ///< The same about each series' mean.

  [[nodiscard]] Index times() const { return observed.size(); }
  [[nodiscard]] double entries() const { return observed.sum(); }
  [[nodiscard]] bool has_gaps() const { return complete.count < series; }

  /// The least noise variance that a fit may claim. Below it, rounding in the data and in the
  /// phases ω t would be larger than the posterior's width.
  [[nodiscard]] double variance_floor() const {
    return std::pow(3e-14 * static_cast<double>(times()), 2) * centred_energy + 1e-30 * energy;
  }

  /// Visits the held and the streamed gappy series. The visitor may change its argument.
  /// Both functions are collective over `holders`.
  void for_each_gappy_batch(const std::function<void(GappyBatch<S>&)>& visit) const;
  void for_each_block(const std::function<void(const ObservedBlock<S>&)>& visit) const;
};

/// Reads every series once, or twice if the data are so nearly of rank `rank` that they need the QR
/// route. Drops from `series` the times at which nothing was observed. Throws InputError for
/// infinities and for too few observed times. `rebalance` evens out the ranks' gappy columns.
/// The result may refer to `series`. Collective.
template <class S>
Reduced<S> reduce(const Comm& comm, Series<S>& series, Index rank, const Progress& progress = {},
                  bool rebalance = true);

}  // namespace bayesdyn
