#pragma once

#include "bayesdyn/data/snapshots.hpp"

namespace bayesdyn {

/// An estimate of one rank's memory, in bytes.
struct Footprint {
  double fixed = 0;  ///< To come, on any number of ranks.
  double rows = 0;   ///< To come, in proportion to the rank's rows.
  double held = 0;   ///< Likewise, but taken already.
};

/// What `reduce` and the passes over its result take. `rows` keeps those with gaps of their own.
/// Their share is judged from a sample, unless all rows would fit in `room`. Does not communicate.
template <class S>
Footprint footprint_of(const Snapshots<S>& data, double room);

}  // namespace bayesdyn
