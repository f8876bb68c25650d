#pragma once

#include "bayesdyn/io/read.hpp"

namespace bayesdyn::reading {

using Notes = std::vector<std::string>;

/// How a file describes its times.
struct TimeAttributes {
  std::string name{};  ///< Of the variable or column.
  std::string units{};
  std::string calendar{};
  std::string long_name{};
  std::string default_units{};  ///< For times that have no `units` and are not packed.
};

/// What one file says about its snapshots.
struct FileTimeInfo {
  std::string path;
  Index count = 0;
  std::vector<double> times;  ///< Empty if it gives none.
  TimeAxis axis;
  TimeAttributes attributes;
  /// The times are seconds since a date, in place of text or packed dates, which have no unit.
  bool needs_unit = false;
  std::optional<double> step;  ///< An interval that it gives instead of times.
  std::vector<std::string> labels;
  std::vector<Index> label_of;  ///< Each snapshot's trajectory; empty if it names none.
  std::vector<double> lines;    ///< Where each snapshot stands, in a text file.
};

struct Origin {
  Index record = 0;
  Index snapshot = 0;
};

/// Which snapshots make up the dataset, in what order and at what times.
struct SnapshotIndex {
  Timeline timeline;
  TimeAxis axis;
  std::vector<std::string> trajectories;
  std::vector<Origin> origins;  ///< One per time.
};

/// `parse_time_axis` under --time-format. Errors name the file and the variable.
TimeAxis make_time_axis(const std::string& path, const TimeAttributes& attributes,
                        const ReadOptions& options);

/// A date if the axis has dates, and otherwise the number.
std::string format_time(const TimeAxis& axis, double time);

/// Joins the files' records by trajectory and time, or in their given order if they have no times,
/// and applies the options that concern time.
SnapshotIndex build_snapshot_index(std::vector<FileTimeInfo> records, const ReadOptions& options,
                                   Notes& notes);

}  // namespace bayesdyn::reading
