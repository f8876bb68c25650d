#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bayesdyn/io/dataset.hpp"

namespace bayesdyn {

/// Positions counted from 1, both ends included.
struct SnapshotSlice {
  Index first = 1;
  std::optional<Index> last;
  Index stride = 1;
};

struct ReadOptions {
  /// Variables or datasets to stack, in order. By default, the only one that fits.
  std::vector<std::string> variables;
  /// A table's columns to keep, by name, shell pattern, position from 1 or range such as "2-7".
  std::vector<std::string> columns;
  /// Columns to leave out, given likewise.
  std::vector<std::string> drop_columns;
  /// The time axis: its position from 0 (negative from the end), or the name of a dimension, a
  /// variable or a column. "none" says that there is none: each file of a series is one snapshot.
  std::optional<std::string> time_axis;
  /// The interval between snapshots. Times in the input are rescaled to make it their usual step.
  std::optional<double> dt;
  /// Converts times whose unit is known, and otherwise names their unit.
  std::optional<std::string> time_unit;
  /// How numeric times are packed, such as "YYYYMMDD" or "HHMMSS", or "number" for plain numbers
  /// without an epoch. Needed only if the times are ambiguous.
  std::optional<std::string> time_format;
  /// The first and last time to keep: numbers in the resulting time unit, or dates.
  std::optional<std::string> from;
  std::optional<std::string> to;
  /// The snapshots to keep of each trajectory.
  SnapshotSlice snapshots;
  /// Cell volumes: "VARIABLE", "FILE", "FILE:VARIABLE", or "cos-latitude".
  std::optional<std::string> weights;
  /// Cells where this array is 0 or missing become gaps: "VARIABLE", "FILE" or "FILE:VARIABLE".
  std::optional<std::string> mask;
  /// Each file is a separate run of the system, rather than the next part of one record.
  bool separate_runs = false;
  /// The numbers in the names of one-snapshot files are their times.
  bool times_from_names = false;
  /// Whether 01/02/2024 is in February. Needed only if no date of a table settles it.
  std::optional<bool> day_first;
  /// A table's decimal mark, '.' or ','. Needed only if no number settles it.
  std::optional<char> decimal_mark;
  /// Further values that stand for gaps, such as -9999.
  std::vector<double> missing;
  /// Further text that stands for gaps in tables, such as "MM".
  std::vector<std::string> missing_tokens;
  /// Customary markers such as -9999 and 1e20 are gaps where they lie far from the rest of a row.
  bool guess_missing = true;

  [[nodiscard]] bool cuts_time() const {
    return from || to || snapshots.first > 1 || snapshots.last || snapshots.stride > 1;
  }
};

/// Opens one file, or a series of files split in time, and gives each rank an even share of the
/// rows. The formats are NumPy, netCDF, HDF5, MATLAB, VTK XML and text tables, told apart by
/// content. Rows of uncompressed files are read when the source is asked for them; others are
/// decoded here, once. Collective.
Dataset read_dataset(const Comm& comm, const std::vector<std::string>& paths,
                     const ReadOptions& options = {});

}  // namespace bayesdyn
