#pragma once

#include "bayesdyn/io/dmd_results.hpp"
#include "report/page.hpp"

namespace bayesdyn {

/// Adds the amplitude and phase of the leading modes, as maps or along one axis. The page's size
/// does not grow with the grid's. `layout` must hold all values of its coordinates.
void add_mode_maps(Page& page, const FitFile& file, const Layout& layout, const Json& summary);

}  // namespace bayesdyn
