#pragma once

#include "bayesdyn/io/dmd_results.hpp"
#include "report/page.hpp"

namespace bayesdyn {

/// Draws the forces of the first trajectory, if the fit has any.
template <class S>
void add_forces(Page& page, const FitFile& file, const Layout& layout);

}  // namespace bayesdyn
