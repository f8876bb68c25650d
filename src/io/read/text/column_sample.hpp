#pragma once

#include "io/read/text/cells.hpp"
#include "io/read/text/columns.hpp"

namespace bayesdyn::reading {

/// Fewer steps may all rise by chance.
inline constexpr std::size_t min_trend_steps = 7;

/// Nearly all the same, or as equal as the steps between rounded times are. A smooth signal that
/// happens to rise drifts further from a straight line than rounding does.
bool are_uniform(const std::vector<double>& steps);

/// Whether steps vary from one to the next, as those of irregular sampling do, and not smoothly as
/// those of a growing signal: their lag-1 autocorrelation is below one half.
bool are_irregular(const std::vector<double>& steps);

/// What a table's first rows show of its columns. A column is unassigned while its entry of
/// `roles`, which must outlive this object, is `channel`.
class ColumnSample {
 public:
  ColumnSample(const CsvDialect& dialect, const std::vector<Columns::Role>& roles);

  [[nodiscard]] CellKind get_kind(Index column) const { return kinds_[column]; }
  void set_trajectory_column(Index column) { trajectory_ = column; }

  template <class Test>
  [[nodiscard]] std::optional<Index> find_unassigned(const Test& test) const {
    for (Index c = 0; c < dialect_.width(); ++c) {
      if (roles_[c] == Columns::Role::channel && test(c)) return c;
    }
    return {};
  }

  [[nodiscard]] std::optional<Index> find_named(
      std::initializer_list<std::string_view> names) const;
  [[nodiscard]] std::optional<Index> find_kind(CellKind kind) const;
  /// How a column times `sign` rises within trajectories; empty unless it always does.
  [[nodiscard]] std::vector<double> compute_steps(Index column, double sign = 1) const;
  [[nodiscard]] bool is_counter(Index column) const;
  /// The sample's values; empty unless they are all integers in [low, high].
  [[nodiscard]] std::vector<Index> get_integers(Index column, Index low, Index high) const;
  /// The digit count of a column that holds HH, HHMM or HHMMSS, or else 0.
  [[nodiscard]] std::size_t get_packed_clock_width(Index column) const;
  [[nodiscard]] bool has_repeats(Index column) const;
  /// Dates without a time of day.
  [[nodiscard]] bool holds_days(Index column) const;
  /// Dates such as 20240131 look like numbers. A fraction may follow.
  [[nodiscard]] bool holds_compact_dates(Index column) const;
  /// Spreadsheets count days. These are the years 1927 to 2119.
  [[nodiscard]] bool holds_serial_dates(Index column) const;
  [[nodiscard]] bool rises_between_restarts(Index column) const;
  /// It may also stay constant, as a coarse clock does.
  [[nodiscard]] bool only_rises(Index column) const;
  /// As pandas, R, loggers and databases add.
  [[nodiscard]] bool is_row_label(Index column) const;

 private:
  // The most specific kind of its cells. Stray text in a column of numbers is an error, and so are
  // varying numbers with one suffix, such as "2 V": both are reported when their line is parsed.
  [[nodiscard]] CellKind classify_column(Index column) const;

  const CsvDialect& dialect_;
  const std::vector<Columns::Role>& roles_;
  std::vector<CellKind> kinds_;
  std::optional<Index> trajectory_;
};

}  // namespace bayesdyn::reading
