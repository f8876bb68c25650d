#pragma once

#include "bayesdyn/data/reduced.hpp"

namespace bayesdyn {

/// Statistics of one series in `stride`: every such gappy column, and that share of the complete
/// series' spectrum. Nothing if some time is then unobserved. Collective over the data's holders.
template <class S>
std::optional<Reduced<S>> subsample_series(const Reduced<S>& data, Index stride);

}  // namespace bayesdyn
