#pragma once

#include "bayesdyn/io/read.hpp"

namespace bayesdyn::reading {

/// `read_dataset` for files of arrays, and for text tables. Collective.
Dataset read_arrays(const Comm& comm, const std::vector<std::string>& paths,
                    const ReadOptions& options);
Dataset read_tables(const Comm& comm, const std::vector<std::string>& paths,
                    const ReadOptions& options);

/// Reads a series of tables with a line per point and columns of coordinates, one per snapshot.
/// Nothing if the tables are of another kind. Collective.
std::optional<Dataset> read_point_cloud(const Comm& comm, const std::vector<std::string>& paths,
                                        const ReadOptions& options);

/// Whether each file of a series of tables is one snapshot, with a line per cell. Throws InputError
/// if that cannot be told.
bool are_snapshot_tables(const std::vector<std::string>& paths, const ReadOptions& options);

}  // namespace bayesdyn::reading
