#pragma once

#include "bayesdyn/io/dmd_results.hpp"

namespace bayesdyn {

/// The data of the rows that `write_fit` keeps, on every rank. Collective.
template <class S>
KeptRows<S> keep_rows(const Comm& comm, const Snapshots<S>& data, const Fit<S>& fit,
                      std::vector<Index> requested);

}  // namespace bayesdyn
