#pragma once

#include "bayesdyn/data/reduced.hpp"
#include "time_series/lattice.hpp"
#include "vmf/imputed_data.hpp"

namespace bayesdyn {

/// The rows as a few series in time, on every rank: an orthogonal transformation of them, or an
/// unbiased sketch of one.
template <class S>
struct TemporalFactors {
  /// Snapshots × columns. If the columns are the rows themselves, gaps are NaN.
  Matrix<S> values;
  /// The leading columns, whose dynamics are modelled jointly. The others are pooled.
  Index coupled_count = 0;
  /// All rows are coupled, so that none is left to measure the noise.
  bool spans_all_rows = false;
  double series_count = 0;    ///< The rows that the columns represent.
  double variance_floor = 0;  ///< Of each column.
  /// The mean count of observed rows in a snapshot, if there are gaps.
  double observed_row_count = infinity;
};

template <class S>
bool can_couple_all_rows(const Reduced<S>& data);

/// The rows themselves if all can be coupled and `may_use_rows` is set, and otherwise the principal
/// components of `imputed`, of which none is coupled yet. Collective over the data's holders.
template <class S>
TemporalFactors<S> extract_temporal_factors(const Reduced<S>& data, const ImputedData<S>& imputed,
                                            bool may_use_rows);

/// Rotates the columns, so that the spatial patterns that exceed the noise come first and are
/// coupled. Patterns are chosen after prewhitening in time: the principal components of red noise
/// in many rows are nearly sinusoids, and would pass for modes. So would those of noise that is
/// stronger in a part of the record, which is therefore scaled down. Does not communicate.
template <class S>
TemporalFactors<S> couple_strong_factors(TemporalFactors<S> factors, const Lattice& lattice,
                                         Index max_count);

}  // namespace bayesdyn
