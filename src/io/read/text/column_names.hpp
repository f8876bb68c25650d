#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bayesdyn/core/types.hpp"

namespace bayesdyn::reading {

/// Its name in the header, or else "column_1", "column_2", ...
std::string get_column_name(const std::vector<std::string>& names, Index column);

/// All of them for a message, cut short if they are many.
std::string format_names(const std::vector<std::string>& names);

/// The columns that each pattern means: by exact name, else by position from 1 or a range of them,
/// else as a shell pattern in any letter case. Throws InputError if one means none.
std::vector<Index> find_matching_columns(const std::vector<std::string>& names,
                                         const std::vector<std::string>& patterns,
                                         const std::string& path);

/// The unit in a column name that means time, such as "Time (s)" or "t_ms". It is empty for a bare
/// "time", and there is none for other names.
std::optional<std::string> parse_time_name(std::string_view name);

/// The unit of time that any name is or ends in, as "sec" and "Zeit [s]" do. Empty if there is
/// none.
std::string parse_unit_suffix(std::string_view name);

/// JD, MJD, HJD, BJD_TDB and the like, which count days.
bool is_julian_date_name(const std::string& lower);

/// Such as "flow-time", "seconds_elapsed", "millis" or "Zeit [s]".
bool has_time_like_name(const std::string& name);

}  // namespace bayesdyn::reading
