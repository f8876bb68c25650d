#pragma once

#include "bayesdyn/io/dataset.hpp"
#include "bayesdyn/lfm/fit.hpp"
#include "bayesdyn/report/report.hpp"

namespace bayesdyn {

/// The summary of a latent force fit as one JSON object, and the table made from that text.
std::string lfm_json(const lfm::Fit& fit, const Layout& layout);
std::string lfm_table(const std::string& json);

/// One self-contained HTML page on a result of `lfm`. Runs on this rank alone.
std::string lfm_report(const std::string& path, const ResultHeader& header,
                       const ReportOptions& options);

}  // namespace bayesdyn
