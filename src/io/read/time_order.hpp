#pragma once

#include <span>

#include "io/read/snapshot_index.hpp"

namespace bayesdyn::reading {

using Run = std::vector<Origin>;

/// Puts the snapshots of trajectories in time order. Unsorted snapshots are sorted, and where a
/// restart overlaps an earlier segment, the later segment replaces it.
class TrajectoryJoiner {
 public:
  /// The records' times share one axis.
  explicit TrajectoryJoiner(const std::vector<FileTimeInfo>& records) : records_(records) {}

  /// One trajectory, from its part in each file. Throws InputError where the times suggest
  /// separate runs, one line per channel, or a clock that was reset.
  Run join(std::vector<Run> parts);

  [[nodiscard]] double get_time(Origin at) const { return records_[at.record].times[at.snapshot]; }
  /// Reports what `join` reordered or replaced.
  void add_notes(Notes& notes) const;

 private:
  [[nodiscard]] std::string format_location(Origin at) const;
  [[nodiscard]] std::string format_origin_time(Origin at) const;
  [[noreturn]] void throw_overlap(Origin first, Origin second) const;
  void check_clock_reset(const Run& whole, std::span<const Origin> segment) const;
  void append_segment(Run& whole, std::span<const Origin> segment, bool may_restart);
  Run sort_part(Run part);

  const std::vector<FileTimeInfo>& records_;
  bool is_reordered_ = false;
  Index replaced_count_ = 0;
  Origin first_restart_;
};

}  // namespace bayesdyn::reading
