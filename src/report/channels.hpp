#pragma once

#include "bayesdyn/io/dmd_results.hpp"
#include "bayesdyn/report/report.hpp"
#include "report/page.hpp"

namespace bayesdyn {

/// `curve` for the first trajectory. The others need one time each.
Timeline timeline_for(const RealVector& curve, const Timeline& fitted);

/// Adds some rows over time, with their data, the predictive band and a forecast.
template <class S>
void add_channels(Page& page, const FitFile& file, const Layout& layout,
                  const ReportOptions& options);

}  // namespace bayesdyn
