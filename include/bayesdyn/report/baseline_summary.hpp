#pragma once

#include "bayesdyn/baselines/baseline.hpp"
#include "bayesdyn/report/summaries.hpp"

namespace bayesdyn {

/// `order` is that of an autoregression, and unset for conventional Bayesian DMD.
std::string baseline_json(const BaselineSummary& summary, std::optional<Index> order,
                          const GibbsOptions& options, const std::vector<std::string>& files,
                          const DataDescription& data);
std::string baseline_table(const std::string& json);

}  // namespace bayesdyn
