#pragma once

#include "io/read/text/column_sample.hpp"

namespace bayesdyn::reading {

/// Gives the role `time` to the unassigned columns that hold a table's time, if any do, and sets
/// its clock and axis. A column among `chosen` is not taken merely because it rises.
void assign_time_columns(const CsvDialect& dialect, const ColumnSample& sample,
                         const std::vector<Index>& chosen, const std::string& path,
                         const ReadOptions& options, Columns& columns, Notes& notes);

}  // namespace bayesdyn::reading
