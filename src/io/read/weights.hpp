#pragma once

#include "io/read/array.hpp"
#include "io/read/rows.hpp"

namespace bayesdyn::reading {

/// Reads --weights and --mask for this rank's rows. They may name variables of `file`, if there is
/// one. Collective.
RowWeightsAndMask read_weights_and_mask(const Comm& comm, const Layout& layout, RowRange range,
                                        const ReadOptions& options, const Catalog* file);

}  // namespace bayesdyn::reading
