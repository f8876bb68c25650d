#pragma once

#include "io/read/array.hpp"

namespace bayesdyn::reading {

/// Where each station has times of its own, as in CF's contiguous ragged, indexed ragged and
/// incomplete multidimensional arrays, puts the variables on station × the union of all times.
void align_station_series(Catalog& file);

}  // namespace bayesdyn::reading
