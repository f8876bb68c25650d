#pragma once

#include "io/read/array.hpp"
#include "io/read/snapshot_index.hpp"

namespace bayesdyn::reading {

/// The one variable that looks like a field through time. Throws InputError, listing the
/// candidates, if there are several or none.
const Variable& select_default_variable(const Catalog& file, const ReadOptions& options,
                                        bool in_series);

/// Where a variable's time is.
struct TimeSource {
  std::optional<Index> axis;        ///< None if the variable is one snapshot.
  const Variable* times = nullptr;  ///< None if the file gives no times.
  bool assumed = false;             ///< The axis is the last only for want of a sign.
};

TimeSource find_time_source(const Catalog& file, const Variable& variable,
                            const ReadOptions& options, bool in_series);

/// Reads the times.
FileTimeInfo read_time_info(const Catalog& file, const Variable& variable, const TimeSource& source,
                            const ReadOptions& options);

}  // namespace bayesdyn::reading
