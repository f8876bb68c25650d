#include "io/read/text/columns.hpp"

#include <unordered_set>

#include "io/read/text/column_names.hpp"
#include "io/read/text/time_columns.hpp"
#include "io/words.hpp"

namespace bayesdyn::reading {
namespace {

using Role = Columns::Role;
using Clock = Columns::Clock;

constexpr Index max_note_count = 10;  // Of each kind.

// Names that no measurement has, unlike "mm", "dd" or "hr".
bool names_part_of_date(const std::string& lower) {
  return is_one_of(lower, {"year", "yyyy", "month", "day", "hour", "minute", "doy", "day_of_year",
                           "dayofyear", "yearday", "weekday"});
}

class RoleDetector {
 public:
  RoleDetector(const CsvDialect& dialect, const std::string& path, const ReadOptions& options,
               Notes& notes)
      : dialect_(dialect), path_(path), options_(options), notes_(notes) {
    columns.roles.assign(dialect.width(), Role::channel);
    columns.slots.assign(dialect.width(), 0);
    for (Index c = 0; c < dialect.width(); ++c) {
      if (dialect.has_header && c >= dialect.required) {
        columns.roles[c] = dialect.names[c].empty() ? Role::must_be_empty : Role::ignored;
      }
    }
    chosen_ = find_matches(options.columns.empty() ? options.variables : options.columns);
    for (const Index c : find_matches(options.drop_columns)) columns.roles[c] = Role::ignored;
    find_trajectory();
    if (options.time_axis != "none")
      assign_time_columns(dialect, sample_, chosen_, path, options, columns, notes);
    choose_channels();
  }

  Columns columns;

 private:
  [[nodiscard]] std::string get_name(Index column) const {
    return get_column_name(dialect_.names, column);
  }

  [[nodiscard]] std::vector<Index> find_matches(const std::vector<std::string>& patterns) const {
    return find_matching_columns(dialect_.names, patterns, path_);
  }

  void find_trajectory() {
    auto column = sample_.find_named({"trajectory"});
    if (!column)
      column = sample_.find_named({"traj", "trajectory_id", "run", "trial", "replicate"});
    if (!column) return;
    columns.roles[*column] = Role::trajectory;
    columns.has_trajectories = true;
    sample_.set_trajectory_column(*column);
  }

  // Such as 1990.042, beside the parts of a date.
  [[nodiscard]] bool holds_decimal_years(Index column) const {
    if (columns.time_parts.size() < 2) return false;
    const Index year = std::ranges::find(columns.roles, Role::time) - columns.roles.begin();
    const auto get_number = [&](std::string_view cell) {
      return parse_number(cell, dialect_.decimal_mark).value_or(gap);
    };
    return std::ranges::all_of(dialect_.sample, [&](const Cells& row) {
      return get_number(row[year]) > 1000 &&
             std::abs(get_number(row[column]) - get_number(row[year]) - 0.5) <= 0.5;
    });
  }

  // A second clock or a part of the date, which would be fitted as a trend or a cycle.
  [[nodiscard]] bool is_redundant_time(Index column) const {
    if (options_.time_axis == "none" || dialect_.width() < 2) return false;
    const std::string& name = dialect_.names[column];
    return names_part_of_date(lower_case(name)) || holds_decimal_years(column) ||
           (columns.clock == Clock::date && name.empty() &&
            are_uniform(sample_.compute_steps(column))) ||
           (columns.clock != Clock::none && has_time_like_name(name) &&
            sample_.holds_compact_dates(column)) ||
           (columns.clock != Clock::none && has_time_like_name(name) &&
            std::max(sample_.compute_steps(column).size(),
                     sample_.compute_steps(column, -1).size()) >= min_trend_steps);
  }

  void choose_channels() {
    if (chosen_.empty()) {
      for (Index c = 0; c < dialect_.width(); ++c) {
        if (columns.roles[c] != Role::channel) continue;
        // LabVIEW leaves its column of times empty where a step is given instead.
        const bool spacer = dialect_.has_header && sample_.get_kind(c) == CellKind::gap &&
                            (dialect_.names[c].empty() || (c == 0 && dialect_.step));
        if (spacer) {
          columns.roles[c] = Role::must_be_empty;
        } else if (sample_.is_row_label(c)) {
          note_ignored_column(c, "labels the rows");
        } else if (sample_.get_kind(c) > CellKind::complex) {
          note_ignored_column(c, "holds no numbers");
        } else if (is_redundant_time(c)) {
          note_ignored_column(c, "tells the time; --columns can keep it");
        } else {
          chosen_.push_back(c);
          note_if_rising(c);
        }
      }
    }
    std::vector<bool> kept(dialect_.width());
    std::unordered_set<std::string> names;
    for (const Index c : chosen_) {
      if (columns.roles[c] != Role::channel || kept[c]) continue;
      kept[c] = true;
      columns.slots[c] = std::ssize(columns.channels);
      const bool repeated = !names.insert(get_name(c)).second;
      columns.channels.push_back(repeated ? fmt::format("{}_{}", get_name(c), c + 1) : get_name(c));
      columns.complex = columns.complex || sample_.get_kind(c) == CellKind::complex;
    }
    for (Index c = 0; c < dialect_.width(); ++c) {
      if (columns.roles[c] == Role::channel && !kept[c]) columns.roles[c] = Role::ignored;
    }
    if (columns.channels.empty()) {
      throw InputError("{} has no numeric columns to use; its columns are {}", path_,
                       format_names(dialect_.names));
    }
  }

  void note_if_rising(Index column) {
    if (options_.time_axis == "none" || rising_count_ == max_note_count ||
        !sample_.only_rises(column))
      return;
    ++rising_count_;
    notes_.push_back(
        fmt::format("column {} only rises, and is fitted as a channel; if it is a time or a "
                    "counter, give --time-axis or --drop-columns",
                    format_column(dialect_, column)));
  }

  void note_ignored_column(Index column, std::string_view reason) {
    if (++ignored_count_ > max_note_count) return;
    notes_.push_back(
        fmt::format("column {} is left out: it {}", format_column(dialect_, column), reason));
  }

  const CsvDialect& dialect_;
  const std::string& path_;
  const ReadOptions& options_;
  Notes& notes_;
  ColumnSample sample_{dialect_, columns.roles};
  std::vector<Index> chosen_;
  Index ignored_count_ = 0;
  Index rising_count_ = 0;
};

}  // namespace

Columns assign_column_roles(const CsvDialect& dialect, const std::string& path,
                            const ReadOptions& options, Notes& notes) {
  return RoleDetector(dialect, path, options, notes).columns;
}

std::string format_column(const CsvDialect& dialect, Index column) {
  const bool named = column < dialect.width() && !dialect.names[column].empty();
  return fmt::format("{}{}", column + 1,
                     named ? " (" + quote_cell(dialect.names[column]) + ")" : "");
}

}  // namespace bayesdyn::reading
