#pragma once

#include "io/read/text/dialect.hpp"

namespace bayesdyn::reading {

/// What each of a table's columns is for.
struct Columns {
  enum class Role : char { ignored, channel, time, trajectory, must_be_empty };
  enum class Clock { none, number, time_of_day, date };

  std::vector<Role> roles;
  /// For a channel, its position among `channels`; for time, among the parts of a time.
  std::vector<Index> slots;
  std::vector<std::string> channels;
  bool complex = false;
  bool has_trajectories = false;

  Clock clock = Clock::none;
  /// A time may be spread over columns, which are joined, each after its own prefix.
  struct TimePart {
    std::string_view prefix;
    std::size_t width = 0;  ///< Shorter cells are padded with zeros, as 930 is in HHMM.
    bool is_day_of_year = false;
  };
  std::vector<TimePart> time_parts;
  TimeAttributes time_attributes;
  /// Of times that are numbers.
  TimeAxis axis;
};

Columns assign_column_roles(const CsvDialect& dialect, const std::string& path,
                            const ReadOptions& options, Notes& notes);

/// A column for a message: its number from 1, and its name if it has one.
std::string format_column(const CsvDialect& dialect, Index column);

}  // namespace bayesdyn::reading
