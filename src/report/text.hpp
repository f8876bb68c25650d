#pragma once

#include <string>
#include <vector>

#include "bayesdyn/core/types.hpp"

namespace bayesdyn {

/// Lines of cells, the heading first.
using TextTable = std::vector<std::vector<std::string>>;

/// In aligned columns.
std::string format_table(const TextTable& table);

/// "0.12035 ± 0.00021", to two digits of the interval's half width, or "0.120 [0.100, 0.121]" if
/// the interval is lopsided.
std::string format_estimate(double mean, double lower, double upper);

/// "1,234,567".
std::string format_count(Index count);
/// "1 row", "2 rows".
std::string counted(Index count, std::string_view singular, std::string_view plural = {});

/// "hour" for "hours".
std::string singular_unit(const std::string& unit);

/// Broken into lines of at most 100 characters, all but the first indented.
std::string paragraph(std::string_view text);

}  // namespace bayesdyn
