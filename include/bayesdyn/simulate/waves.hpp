#pragma once

#include <cstdint>
#include <vector>

#include "bayesdyn/data/snapshots.hpp"

namespace bayesdyn {

/// Planted modes: y_d(t) = offset + Σ_k A_k s_k(d) exp((g_k + 2πi f_k) t) + noise, where each shape
/// s_k has unit mean square. Real data hold √2 times the real part of each mode, so that A_k is the
/// mode's root mean square at t = 0 in both cases.
struct WavesOptions {
  Index rows = 1000;
  Index times = 100;
  double step = 1;
  /// Rows are the points of a grid that is this wide, in C order. It must divide `rows`.
  Index width = 1;

  Index modes = 3;  ///< How many default frequencies to plant, if none are given.
  /// One value per mode. Empty: well-separated frequencies, slow decay, amplitudes falling from 1.
  std::vector<double> frequency{};  ///< Cycles per time unit.
  std::vector<double> growth{};     ///< E-folds per time unit.
  std::vector<double> amplitude{};
  double offset = 0;
  /// Independent Gaussian entries, as the centred prior assumes, instead of smooth waves.
  bool random_shapes = false;
  /// White forces hold each decaying mode at its amplitude, on average.
  bool driven = false;
  /// Over the record, each frequency rises by this share of itself, along half a cosine.
  double drift = 0;

  double noise = 0.1;           ///< √E|noise|² of each entry.
  double time_correlation = 0;  ///< Of the noise, over one step: AR(1).
  double smoothing = 0;         ///< The width, in rows, of a Gaussian that smooths the noise.
  double gaps = 0;              ///< The probability that an entry is hidden.
  double jitter = 0;            ///< Each time but the first moves by up to ± jitter / 2 steps.
  std::uint64_t seed = 1;

  /// These options with one frequency, growth rate and amplitude for each mode: the truth. Throws
  /// InputError for values that make no sense.
  [[nodiscard]] WavesOptions resolved() const;
  /// A mode's instantaneous frequency, for resolved options.
  [[nodiscard]] double frequency_at(Index mode, double time) const;
};

/// Each rank's even share of the rows, computed whenever they are read, so that no memory grows
/// with their number. The values do not depend on the rank count. Does not communicate.
template <class S>
Snapshots<S> streamed_waves(const Comm& comm, const WavesOptions& options);

/// The same values, computed once and held in memory.
template <class S>
Snapshots<S> waves(const Comm& comm, const WavesOptions& options);

}  // namespace bayesdyn
