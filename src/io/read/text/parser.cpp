#include "io/read/text/parser.hpp"

#include <map>

#include "core/huge_pages.hpp"
#include "io/dates.hpp"
#include "io/read/memory.hpp"
#include "io/read/text/cells.hpp"
#include "io/read/text/lines.hpp"
#include "io/read/text/vectors.hpp"
#include "io/words.hpp"

namespace bayesdyn::reading {
namespace {

using Role = Columns::Role;
using Clock = Columns::Clock;

// A fault of the current line, whose number only the caller can work out.
struct LineError {
  std::string cause;
};

class RowParser {
 public:
  RowParser(const CsvDialect& dialect, const Columns& columns)
      : dialect_(dialect),
        columns_(columns),
        parts_(columns.complex ? 2 : 1),
        height_(std::ssize(columns.channels) * parts_),
        has_absent_channels_(std::ranges::count(columns.roles, Role::channel) <
                             std::ssize(columns.channels)),
        time_parts_(columns.time_parts.size()),
        runs_(dialect.width() + 1, 0) {
    for (Index c = dialect.width() - 1; c >= 0 && !columns.complex; --c) {
      if (columns.roles[c] != Role::channel) continue;
      runs_[c] =
          runs_[c + 1] > 0 && columns.slots[c + 1] == columns.slots[c] + 1 ? runs_[c + 1] + 1 : 1;
    }
  }

  void add(std::string_view line) {
    // In a table of one column, an empty line is an empty cell.
    const bool blank = line.find_first_not_of(" \r") == std::string_view::npos ||
                       (dialect_.delimiter != '\t' && trimmed(line).empty());
    if (blank ? dialect_.width() > 1 : !is_digit(line[0]) && (is_comment(line) || is_header(line)))
      return;
    if (dialect_.has_vectors) {
      flattened_ = line;
      flatten_vectors(flattened_);
      line = flattened_;
    }
    const bool empty = std::ranges::all_of(
        line, [&](char c) { return c == dialect_.delimiter || c == '"' || is_blank(c); });
    if (empty && (columns_.clock != Clock::none || columns_.has_trajectories)) return;

    parsed.metadata.lines.push_back(static_cast<double>(parsed.lines));
    double* const values = next_row();
    if (empty || has_absent_channels_) std::fill_n(values, height_, gap);
    if (!empty) {
      take_cells(line, values);
      parsed.filled_rows = std::ssize(parsed.metadata.lines);
    }
  }

  void reserve(std::size_t rows) {
    for (std::vector<double>* entry : parsed.metadata.all()) {
      if (!entry->empty() && entry->capacity() < rows - rows / 12) entry->reserve(rows);
    }
  }

  void finish() {
    if (!parsed.blocks.empty()) parsed.blocks.back().conservativeResize(Eigen::NoChange, used_);
  }

  ParsedRows parsed;

 private:
  [[nodiscard]] bool is_header(std::string_view line) const {
    line = trimmed(line);
    if (line.starts_with("(\"")) line = line.substr(1, line.size() - 2);
    return std::ranges::contains(dialect_.header_lines, line);
  }

  double* next_row() {
    if (parsed.blocks.empty() || used_ == parsed.blocks.back().cols()) {
      // Small tables take little memory, and large ones few blocks.
      const Index entries = Index{1} << std::min<Index>(12 + 2 * std::ssize(parsed.blocks), 21);
      RealMatrix& block =
          parsed.blocks.emplace_back(height_, std::max<Index>(entries / height_, 1));
      prefer_huge_pages_for(block);
      used_ = 0;
    }
    return parsed.blocks.back().col(used_++).data();
  }

  [[noreturn]] void fail(Index column, std::string_view cell, std::string_view cause) const {
    throw LineError{fmt::format(", column {}: {} {}", format_column(dialect_, column),
                                quote_cell(cell), cause)};
  }

  [[noreturn]] void ragged(std::string_view line) const {
    throw LineError{fmt::format(": {} cells, but {} {}, in {}",
                                split_cells(line, dialect_.delimiter).size(),
                                dialect_.has_header ? "the header has" : "other lines have",
                                dialect_.required, quote_cell(trimmed(line)))};
  }

  void take_cells(std::string_view line, double* values) {
    CellCursor cursor(line, dialect_.delimiter);
    const Index width = dialect_.width();
    double plain_time = gap;
    Index column = 0;
    for (; !cursor.done(); ++column) {
      const Role role = column < width ? columns_.roles[column] : Role::must_be_empty;
      if (role == Role::channel) {
        double* const value = values + columns_.slots[column] * parts_;
        const Index taken = cursor.take_plain(dialect_.decimal_mark, value, runs_[column]);
        if (taken == 0) take_value(column, cursor.take(), value);
        column += std::max<Index>(taken - 1, 0);
        continue;
      }
      if (role == Role::time && columns_.clock == Clock::number) {
        CellCursor ahead = cursor;
        if (ahead.take_plain(dialect_.decimal_mark, &plain_time, 1) == 1 && !is_gap(plain_time)) {
          cursor = ahead;
          continue;
        }
      }
      const std::string_view cell = cursor.take();
      if (role == Role::must_be_empty && !cell.empty()) {
        if (column >= dialect_.required) ragged(line);
        fail(column, cell, "stands in a column without a name");
      }
      if (role == Role::time) time_parts_[columns_.slots[column]] = {column, cell};
      if (role == Role::trajectory) take_label(column, cell);
    }
    if (column < dialect_.required) ragged(line);
    if (columns_.clock != Clock::none)
      parsed.metadata.times.push_back(is_gap(plain_time) ? take_time() : plain_time);
  }

  void take_value(Index column, std::string_view cell, double* value) const {
    std::optional<Complex> number = parse_complex(cell, dialect_.decimal_mark);
    if (!number && (is_missing_token(cell) || std::ranges::contains(dialect_.missing_tokens, cell)))
      number = gap;
    if (!number && classify_cell(cell) == CellKind::number) {
      fail(column, cell,
           fmt::format(
               "is not a number with the decimal mark '{}' that the table seems to use; give "
               "--decimal if that is wrong",
               dialect_.decimal_mark));
    }
    if (!number)
      fail(column, cell, "is not a number; if it marks missing values, give it to --missing");
    if (std::isinf(number->real()) || std::isinf(number->imag())) fail(column, cell, "is infinite");
    if (parts_ == 1 && number->imag() != 0) {
      fail(column, cell, "is complex, but the table's first lines are real");
    }
    value[0] = number->real();
    if (parts_ == 2) value[1] = number->imag();
  }

  void take_label(Index column, std::string_view cell) {
    if (cell != last_cell_ || parsed.labels.empty()) {
      if (cell.empty()) fail(column, cell, "names no trajectory");
      // 1 and 1.0 are the same label.
      const std::optional<double> number = parse_number(cell, dialect_.decimal_mark);
      const bool whole = number && std::abs(*number) < 1e15 && *number == std::floor(*number);
      const auto [entry, is_new] = known_labels_.try_emplace(
          whole ? fmt::format("{:.0f}", *number) : to_valid_utf8(cell), parsed.labels.size());
      if (is_new) parsed.labels.push_back(entry->first);
      last_cell_ = cell;
      last_label_ = entry->second;
    }
    parsed.metadata.labels.push_back(static_cast<double>(last_label_));
  }

  double take_time() {
    auto [column, text] = time_parts_.front();
    double extra_days = 0;
    if (time_parts_.size() > 1) {
      joined_.clear();
      for (std::size_t i = 0; i < time_parts_.size(); ++i) {
        const Columns::TimePart& part = columns_.time_parts[i];
        const Index part_column = time_parts_[i].first;
        const std::string_view cell = strip_zero_fraction(time_parts_[i].second);
        const std::optional<Index> integer = parse_integer(cell);
        joined_.append(part.prefix);
        if (part.is_day_of_year) {
          extra_days = parse_number(cell, dialect_.decimal_mark).value_or(gap) - 1;
          if (!(extra_days >= 0 && extra_days < 366))
            fail(part_column, cell, "is not a day of the year");
        } else if (i == 0 && integer && cell.size() <= 2) {
          joined_ += std::to_string(expand_two_digit_year(static_cast<int>(*integer)));
        } else {
          joined_.append(part.width - std::min(part.width, cell.size()), '0').append(cell);
        }
      }
      text = joined_;
    }
    if (columns_.clock != Clock::date) {
      const std::optional<double> time = columns_.clock == Clock::number
                                             ? parse_number(text, dialect_.decimal_mark)
                                             : parse_clock(text);
      if (!time || !std::isfinite(*time)) fail(column, text, "is not a time");
      return *time;
    }
    const std::optional<Date> date = parse_date(text);
    const auto get_day = [](const Date& reading) {
      const std::optional<Index> day = day_number(reading, "proleptic_gregorian");
      return day ? static_cast<double>(*day) : gap;
    };
    const double day = date ? get_day(*date) : gap;
    const double other_day = date && date->is_order_ambiguous ? get_day(date->month_first()) : day;
    if (is_gap(day) && is_gap(other_day)) fail(column, text, "is not a date");
    parsed.metadata.days.push_back(day);
    parsed.metadata.other_days.push_back(other_day);
    return date->seconds + extra_days * seconds_per_day;
  }

  const CsvDialect& dialect_;
  const Columns& columns_;
  Index parts_;
  Index height_;
  bool has_absent_channels_;
  Index used_ = 0;

  std::vector<std::pair<Index, std::string_view>> time_parts_;
  std::vector<Index> runs_;  // how many real channels lie side by side from each column on
  std::string joined_;
  std::string flattened_;
  std::map<std::string, std::size_t> known_labels_;
  std::string last_cell_;
  std::size_t last_label_ = 0;
};

}  // namespace

ParsedRows parse_rows(const Bytes& text, Index begin, Index end, const CsvDialect& dialect,
                      const Columns& columns) {
  RowParser parser(dialect, columns);
  LineReader reader(text, begin, end);
  const auto row_bytes =
      static_cast<double>(8 * columns.channels.size() * (columns.complex ? 2 : 1) + 100);
  try {
    Index next_estimate = begin + (1 << 20);
    for (; const auto line = reader.next(); ++parser.parsed.lines) {
      parser.add(*line);
      // The first rows tell how much the whole share will need.
      const auto rows = static_cast<double>(parser.parsed.metadata.lines.size());
      if (reader.offset() < next_estimate) continue;
      const Index done = reader.offset() - begin;
      const double expected = rows * static_cast<double>(end - begin) / static_cast<double>(done);
      require_memory(row_bytes * expected, text.name());
      parser.reserve(static_cast<std::size_t>(1.1 * expected));
      next_estimate = begin + 8 * done;
    }
  } catch (const LineError& error_text) {
    parser.parsed.error_text = error_text.cause;
  }
  parser.finish();
  return std::move(parser.parsed);
}

}  // namespace bayesdyn::reading
