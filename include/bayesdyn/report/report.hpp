#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bayesdyn/io/result.hpp"

namespace bayesdyn {

struct ReportOptions {
  std::string title;
  /// The rows to draw, by the names of `row_name`. By default, those whose data the result holds.
  std::vector<std::string> channels;
  /// The steps to forecast. By default, a sixth of those drawn.
  std::optional<Index> horizon;
};

/// One self-contained HTML page on a result of `fit`. Runs on this rank alone, in memory that grows
/// only with the grid's coordinates.
std::string fit_report(const std::string& path, const ResultHeader& header,
                       const ReportOptions& options);

}  // namespace bayesdyn
