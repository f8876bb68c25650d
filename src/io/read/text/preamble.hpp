#pragma once

#include <span>

#include "io/read/text/sample.hpp"

/// What the lines above a table's data declare.
namespace bayesdyn::reading {

/// The names in a list such as `VARIABLES = "x", "y", "u"`, as in Tecplot's and PIV files; empty
/// if there is none. Throws InputError if the data do not have one line per point.
std::vector<std::string> parse_declared_names(std::span<const Line> preamble,
                                              const std::string& path);

/// The time step in a line such as `dt, 0.01` or `Delta_X 0.01`.
std::optional<double> parse_declared_step(std::span<const Line> preamble, char decimal_mark);

}  // namespace bayesdyn::reading
