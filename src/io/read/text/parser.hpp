#pragma once

#include <array>

#include "io/read/text/columns.hpp"

namespace bayesdyn::reading {

/// What is known of each row beside its values. All are exact in a double, and those that a table
/// does not have are empty.
struct RowMetadata {
  std::vector<double> lines;
  std::vector<double> times;  ///< Numbers, or the seconds in times of day.
  std::vector<double>
      days;  ///< Day numbers; NaN for a date that cannot be read with the day first.
  std::vector<double> other_days;  ///< Likewise with the month first.
  std::vector<double> labels;      ///< Positions among the trajectories' labels.

  std::array<std::vector<double>*, 5> all() {
    return {&lines, &times, &days, &other_days, &labels};
  }
};

/// The rows in one rank's share of a table's bytes. Lines count from its first, which is 0.
struct ParsedRows {
  RowMetadata metadata;
  /// The count of rows up to the last that holds more than separators.
  Index filled_rows = 0;
  /// The rows' channels, a few MB at a time: one column per row, in which a complex value takes two
  /// entries.
  std::vector<RealMatrix> blocks;
  std::vector<std::string> labels;
  Index lines = 0;
  /// What is wrong with the line after those counted, at which parsing stopped.
  std::optional<std::string> error_text;
};

/// Parses the lines that start in [begin, end).
ParsedRows parse_rows(const Bytes& text, Index begin, Index end, const CsvDialect& dialect,
                      const Columns& columns);

}  // namespace bayesdyn::reading
