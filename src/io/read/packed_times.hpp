#pragma once

#include "io/read/snapshot_index.hpp"

namespace bayesdyn::reading {

/// Converts times whose digits are calendar or clock fields, such as 202401 or 130509, to seconds.
///
/// The format is that of --time-format or of the times' attributes. Otherwise it is inferred: all
/// values must be valid in it, and its carries, such as 202412 to 202501, must turn into ordinary
/// steps. Throws InputError if a declared format does not fit, or if the times are ambiguous.
void decode_packed_times(std::vector<FileTimeInfo>& records, const ReadOptions& options,
                         Notes& notes);

/// Adds a day to times of day in seconds wherever they fall by more than 12 hours.
void unwrap_midnight(FileTimeInfo& record);

}  // namespace bayesdyn::reading
