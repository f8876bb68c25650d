#pragma once

#include "io/read/text/parser.hpp"

namespace bayesdyn::reading {

/// A table's record, from the facts of all of its rows, with lines and trajectories numbered
/// throughout the file. Only its first `count` rows are used; the rest are empty.
FileTimeInfo make_time_info(RowMetadata metadata, Index count, std::vector<std::string> labels,
                            const std::string& path, const Columns& columns,
                            const ReadOptions& options, Notes& notes);

}  // namespace bayesdyn::reading
