#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "bayesdyn/core/types.hpp"

/// Solvers write a vector as one cell, such as `(1 2 3)` or `"[1, 2, 3]"`. In such tables, each
/// component is a column.
namespace bayesdyn::reading {

/// Whether a pair of brackets in the line encloses two or more numbers and nothing else.
bool contains_vector(std::string_view line);

/// Replaces brackets, quotes and delimiters by blanks.
void flatten_vectors(std::span<char> line);

/// The component count of each cell of a line; 1 for a scalar.
std::vector<Index> count_components(std::string_view line);

}  // namespace bayesdyn::reading
