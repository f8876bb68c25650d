#pragma once

#include "io/read/array.hpp"

/// What variables mean under the CF conventions, by their attributes first and their names second.
namespace bayesdyn::reading {

bool is_time_name(std::string_view name);

enum class GeographicAxis { none, latitude, longitude };
GeographicAxis get_geographic_axis(const Variable& variable);

/// Adds a numeric variable for each vector of dates that is stored as text.
void convert_text_dates(Catalog& file);

/// The identifiers along a dimension: its coordinate of text, or the variable with a `cf_role`.
/// Empty unless they are distinct.
std::vector<std::string> read_labels(const Catalog& file, const std::string& dimension);

}  // namespace bayesdyn::reading
