#include "io/read/text/dialect.hpp"

#include <unordered_set>

#include "bayesdyn/io/calendar.hpp"
#include "io/read/text/cells.hpp"
#include "io/read/text/column_names.hpp"
#include "io/read/text/lines.hpp"
#include "io/read/text/preamble.hpp"
#include "io/read/text/vectors.hpp"
#include "io/words.hpp"

namespace bayesdyn::reading {
namespace {

// Of a last column that lines without a remark leave off.
bool is_remark_name(std::string_view name) {
  return is_one_of(lower_case(name), {"comment", "comments", "remark", "remarks", "note", "notes"});
}

// Finds the structure in a sample of lines. Below, a "row" is a line with values and no words.
class DialectDetector {
 public:
  DialectDetector(const Bytes& text, const ReadOptions& options, Notes& notes)
      : path_(text.name()), options_(options), notes_(notes), sample_(read_sample(text, options)) {
    dialect.text = sample_.text;
    dialect.delimiter = sample_.delimiter;
    dialect.has_vectors = !sample_.component_counts.empty();
    take_missing_tokens();
    const std::size_t row = first_row();
    const std::size_t start = take_declared_names(row) ? row : find_header(row);
    if (start == lines_.size()) throw InputError("{} has no rows of numbers", path_);
    if (!dialect.has_header) {
      take_names_from_comments(lines_[start].number);
      dialect.data_offset = lines_[start].offset;
      dialect.data_line = lines_[start].number;
    }
    dialect.names.resize(std::max(dialect.width(), width_));
    dialect.units.resize(dialect.names.size());
    const std::span<const Line> preamble = std::span(lines_).first(start);
    for (const Line& line : preamble.last(std::min(start, max_header_lines))) {
      if (line.words > 0) dialect.header_lines.push_back(trimmed(line.text));
    }
    for (std::size_t i = start; i < lines_.size(); ++i) {
      if (std::ranges::contains(dialect.header_lines, trimmed(lines_[i].text))) continue;
      dialect.sample.push_back(std::move(lines_[i].cells));
      dialect.sample.back().resize(dialect.names.size());
      if (dialect.sample.size() * dialect.names.size() > max_cells && dialect.sample.size() >= 4)
        break;
    }
    if (dialect.sample.empty()) throw InputError("{} has no rows of numbers", path_);
    choose_decimal_mark();
    dialect.step = parse_declared_step(preamble, dialect.decimal_mark);
  }

  CsvDialect dialect;

 private:
  static constexpr std::size_t max_cells = 1 << 17;
  static constexpr std::size_t max_header_lines = 4;

  void take_missing_tokens() {
    dialect.missing_tokens = sample_.missing_tokens;
    for (const std::string& token :
         std::span(sample_.missing_tokens).subspan(options_.missing_tokens.size())) {
      notes_.push_back(fmt::format("{} is taken to mark missing values", quote_cell(token)));
    }
  }

  bool take_declared_names(std::size_t row) {
    if (row == lines_.size()) return false;
    dialect.names = parse_declared_names(std::span(lines_).first(row), path_);
    if (dialect.names.empty()) return false;
    dialect.has_header = true;
    dialect.required = dialect.width();
    dialect.data_offset = lines_[row].offset;
    dialect.data_line = lines_[row].number;
    return true;
  }

  // One name for each component, from one for each cell.
  [[nodiscard]] std::vector<std::string> expand_vector_names(const Cells& cells) const {
    std::vector<std::string> names;
    for (std::size_t c = 0; c < cells.size(); ++c) {
      const Index count = sample_.component_counts[c];
      for (Index i = 0; i < count; ++i) {
        const std::string suffix = count == 1   ? ""
                                   : count <= 3 ? fmt::format("_{}", "xyz"[i])
                                                : fmt::format("_{}", i + 1);
        names.push_back(to_valid_utf8(cells[c]) + suffix);
      }
    }
    return names;
  }

  [[nodiscard]] bool names_time(const Line& line) const {
    return std::ranges::any_of(line.cells, [&](std::string_view cell) {
      return parse_time_name(cell) ||
             (cell == options_.time_axis && classify_cell(cell) == CellKind::text);
    });
  }

  // pandas numbers its columns from 0, after an empty cell if it writes its index. Spectra and
  // profiles are headed by evenly spaced whole numbers, above fractions.
  [[nodiscard]] bool counts_columns(const Line& line) const {
    const Index skip = line.cells.front().empty() ? 1 : 0;
    std::vector<double> numbers;
    for (Index i = skip; i < line.width(); ++i) {
      const std::optional<Index> number = parse_integer(line.cells[i]);
      if (!number) return false;
      numbers.push_back(static_cast<double>(*number));
    }
    if (numbers.empty()) return false;
    const double step = numbers.size() > 1 ? numbers[1] - numbers[0] : 1;
    const auto is_uneven = [&](double a, double b) { return b - a != step; };
    if (step <= 0 || std::ranges::adjacent_find(numbers, is_uneven) != numbers.end()) return false;
    const auto is_whole = [](std::string_view cell) { return parse_integer(cell).has_value(); };
    const Cells& below = lines_[1].cells;
    if (numbers[0] == 0 && step == 1) return line.width() >= 3 || (skip == 1 && below[0] == "0");
    return line.width() >= 5 && 2 * std::ranges::count_if(below, is_whole) < line.width();
  }

  // Whatever the columns are called, pandas leaves the cell above an index of times empty.
  [[nodiscard]] bool heads_index(const Line& line) const {
    if (!line.cells.front().empty() || std::ranges::count(line.cells, "") > 1) return false;
    double last = -infinity;
    return std::all_of(lines_.begin() + 1, lines_.end(), [&](const Line& row) {
      if (row.filled_width() == 0 || classify_cell(row.cells.front()) == CellKind::date)
        return true;
      const double before = std::exchange(last, parse_number(row.cells.front(), '.').value_or(gap));
      return lines_.size() > 7 && last > before;
    });
  }

  [[nodiscard]] bool is_header_of_numbers(const Line& line) const {
    // pandas writes no comments, and solvers put their header into one.
    return &line == &lines_.front() && lines_.size() > 1 &&
           (sample_.comments.empty() || dialect.delimiter != blanks) &&
           (counts_columns(line) || heads_index(line));
  }

  // Failing a row, the first line with values that cannot be a header, or else the second line.
  [[nodiscard]] std::size_t first_row() const {
    const auto find = [&](const auto& test) {
      return static_cast<std::size_t>(std::ranges::find_if(lines_, test) - lines_.begin());
    };
    std::size_t row = find([&](const Line& line) {
      return line.values > 0 && line.words == 0 && line.width() == width_ && !names_time(line) &&
             !is_header_of_numbers(line);
    });
    if (row == lines_.size()) {
      row = find([&](const Line& line) { return line.values > 0 && !names_time(line); });
    }
    return row < lines_.size() ? row : lines_.front().words > 0 ? 1 : 0;
  }

  // In tables parted by blanks, "Time (s)" is one name.
  [[nodiscard]] std::vector<std::string> extract_names(const Cells& cells) const {
    if (cells.size() == sample_.component_counts.size()) return expand_vector_names(cells);
    std::vector<std::string> names;
    for (const std::string_view cell : cells) {
      if (dialect.delimiter == blanks && std::ssize(cells) > width_ && !names.empty() &&
          (cell.starts_with('(') || cell.starts_with('['))) {
        names.back().append(1, ' ').append(to_valid_utf8(cell));
        continue;
      }
      std::string& name = names.emplace_back(to_valid_utf8(cell));
      for (std::size_t at = 0; (at = name.find("\"\"", at)) != std::string::npos; ++at) {
        name.erase(at, 1);
      }
    }
    return names;
  }

  // Whether a line has a cell for each column, but for empty ones at the end of it or of the rows.
  [[nodiscard]] bool fits(const Line& line, const Line& row) const {
    const Index names = std::ssize(extract_names(line.cells));
    const Index optional_count = is_remark_name(line.cells.back()) ? 1 : 0;
    return names >= row.filled_width() &&
           line.filled_width() - (line.width() - names) - optional_count <= width_;
  }

  // Looks upwards from the first row. A line there that holds some values is a faulty row, which
  // must be reported rather than skipped. Above those may be a few lines without values: titles,
  // names and units. Returns the first line of data.
  std::size_t find_header(std::size_t row) {
    dialect.required = width_;
    if (row == lines_.size()) return row;
    const auto first_names = std::ranges::find_if(lines_, [&](const Line& line) {
      return line.values == 0 && 2 * line.words > width_ && fits(line, lines_[row]);
    });
    const auto is_data = [&](const Line& line) {
      // Dashes alone are a row of units, or a rule.
      if (line.values == 0) return line.words == 0 && !line.text.contains("-");
      if (is_header_of_numbers(line)) return false;
      const bool below_names = first_names != lines_.end() && first_names->number < line.number;
      return !names_time(line) && (line.values >= line.words || below_names) &&
             (line.width() == width_ || line.words == 0);
    };
    std::size_t start = row;
    while (start > 0 && is_data(lines_[start - 1])) --start;

    const Line* best = nullptr;
    std::size_t best_score = 0;
    for (std::size_t above = 1; above <= std::min(start, 4uz); ++above) {
      const std::size_t i = start - above;
      const Line& line = lines_[i];
      if (best != nullptr && line.values > 0 && best->values == 0 && best->words > 0 &&
          (line.values >= line.words || names_time(*best))) {
        break;
      }
      if (!fits(line, lines_[row])) continue;
      std::unordered_set<std::string_view> distinct(line.cells.begin(), line.cells.end());
      distinct.erase("");
      const std::size_t score = distinct.size() + (names_time(line) ? line.cells.size() : 0);
      if (score == 0 || score < best_score) continue;
      best = &line;
      best_score = score;
    }
    if (best == nullptr) {
      if (start > 0) check_is_title(lines_[start - 1], lines_[row]);
      return start;
    }
    if (best->words == 0) {
      notes_.push_back(fmt::format("line {} of {} is taken as the header", best->number, path_));
    }
    take_names(best->cells);
    if (best < &lines_[start - 1]) {
      dialect.units = extract_names(best[1].cells);
      notes_.push_back(
          fmt::format("line {} of {} is taken as units, not data", best[1].number, path_));
    }
    dialect.data_offset = lines_[start - 1].next;
    dialect.data_line = lines_[start - 1].number + 1;
    return start;
  }

  void check_is_title(const Line& line, const Line& row) const {
    if (line.filled_width() <= 1 && (width_ > 2 || dialect.delimiter != ',')) return;
    if (trimmed(line.text).ends_with(':') || line.values > 0) return;
    throw InputError("{}, line {}: {} cells, but the header on line {} has {}{}", path_, row.number,
                     row.width(), line.number, line.width(),
                     line.width() == 1 ? "; if its commas are decimal, give --decimal comma"
                                       : "; if that is a title, start it with #");
  }

  void take_names(const Cells& cells) {
    dialect.has_header = true;
    dialect.names = extract_names(cells);
    while (!dialect.names.empty() && dialect.names.back().empty()) dialect.names.pop_back();
    dialect.required = std::max<Index>(dialect.width(), 1);
    if (dialect.width() == width_ + 1 && is_remark_name(dialect.names.back())) --dialect.required;
  }

  // The cells of a comment, if it has a word for each column. They view `text`.
  [[nodiscard]] Cells split_comment(std::string& text) const {
    if (!"#%"sv.contains(text[0])) return {};
    // In "#,x,y" the sign names a column of row numbers.
    if (text[1] != dialect.delimiter || !",;"sv.contains(text[1])) text[0] = ' ';
    if (dialect.has_vectors) flatten_vectors(text);
    for (const char delimiter : {dialect.delimiter, ',', blanks}) {
      Cells cells = split_cells(trimmed(text), delimiter);
      const auto is_word = [](std::string_view cell) {
        return cell == "-" || (classify_cell(cell) == CellKind::text && !cell.ends_with(':'));
      };
      if (std::ssize(extract_names(cells)) == width_ && std::ranges::all_of(cells, is_word))
        return cells;
    }
    return {};
  }

  // The last comment is the header, as numpy.savetxt writes it, or the units below the header.
  void take_names_from_comments(Index first_line) {
    auto& comments = sample_.comments;
    if (comments.empty() || comments.back().first + 1 != first_line) return;
    const Cells last = split_comment(comments.back().second);
    if (last.empty()) return take_time_name(comments.back().second);
    const auto is_unit = [](std::string_view cell) {
      return cell.contains('/') || "[(%"sv.contains(cell[0]) ||
             parse_time_axis(cell.substr(0, cell.find(' '))).seconds.has_value();
    };
    const bool is_units = comments.size() == 2 && comments.front().first + 2 == first_line &&
                          !parse_time_name(last.front()) && std::ranges::any_of(last, is_unit);
    const Cells above = is_units ? split_comment(comments.front().second) : Cells{};
    take_names(above.empty() ? last : above);
    if (!above.empty()) dialect.units = extract_names(last);
  }

  // Above probes, a comment may name the time alone, or the time and then each probe's number.
  void take_time_name(std::string_view comment) {
    const Cells cells = split_cells(comment, blanks);
    const auto is_number = [](std::string_view cell) {
      return classify_cell(cell) == CellKind::number;
    };
    if (width_ > 1 && parse_time_name(cells.front()) &&
        (dialect.has_vectors || std::all_of(cells.begin() + 1, cells.end(), is_number))) {
      dialect.names = {to_valid_utf8(cells.front())};
    }
  }

  void choose_decimal_mark() {
    std::optional<char> mark = options_.decimal_mark;
    std::string_view ambiguous;
    for (const Cells& row : dialect.sample) {
      for (const std::string_view cell : row) {
        if (mark) break;
        mark = detect_decimal_mark(cell);
        if (ambiguous.empty() && cell.contains(",") && classify_cell(cell) == CellKind::number) {
          ambiguous = cell;
        }
      }
    }
    if (!mark && !ambiguous.empty() && dialect.delimiter != ';') {
      throw InputError("{}: {} may hold a decimal comma or group thousands; give --decimal", path_,
                       quote_cell(ambiguous));
    }
    dialect.decimal_mark = mark.value_or(ambiguous.empty() ? '.' : ',');
  }

  const std::string& path_;
  const ReadOptions& options_;
  Notes& notes_;
  Sample sample_;
  std::vector<Line>& lines_ = sample_.lines;
  const Index width_ = sample_.width;
};

}  // namespace

CsvDialect detect_dialect(const Bytes& text, const ReadOptions& options, Notes& notes) {
  return DialectDetector(text, options, notes).dialect;
}

}  // namespace bayesdyn::reading
