#include "io/read/text/sample.hpp"

#include <map>

#include "io/read/text/cells.hpp"
#include "io/read/text/lines.hpp"
#include "io/read/text/vectors.hpp"
#include "io/words.hpp"

namespace bayesdyn::reading {
namespace {

constexpr std::size_t max_sample_lines = 1000;
constexpr std::size_t min_sample_lines = 6;
constexpr std::size_t max_sample_bytes = 1 << 18;

// Returns the text that the lines view.
std::shared_ptr<std::string> take_lines(const Bytes& text, Sample& sample) {
  std::vector<Line>& lines = sample.lines;
  auto kept = std::make_shared<std::string>();
  std::vector<std::size_t> starts{0};
  LineReader reader(text, 0, text.size());
  Index number = 0;
  for (Index offset = 0; const auto line = reader.next(); offset = reader.offset()) {
    ++number;
    if (!is_comment(*line)) {
      if (line->find_first_not_of(" \r") == std::string_view::npos) continue;
      lines.push_back({number, offset, reader.offset(), {}, {}});
      starts.push_back(kept->append(*line).size());
    } else if (lines.empty() && trimmed(*line).size() > 1) {
      if (sample.comments.size() == 2) sample.comments.erase(sample.comments.begin());
      sample.comments.emplace_back(number, trimmed(*line));
    }
    if (lines.size() >= (kept->size() > max_sample_bytes ? min_sample_lines : max_sample_lines))
      break;
  }
  for (std::size_t i = 0; i < lines.size(); ++i) {
    lines[i].text = std::string_view(*kept).substr(starts[i], starts[i + 1] - starts[i]);
    // A list of quoted names may stand in brackets.
    if (const std::string_view list = trimmed(lines[i].text);
        list.starts_with("(\"") && list.ends_with("\")")) {
      lines[i].text = list.substr(1, list.size() - 2);
    }
  }
  return kept;
}

// Excel's first line "sep=;".
std::optional<char> take_stated_delimiter(std::vector<Line>& lines) {
  const std::string_view first = lines.empty() ? "" : CellCursor(lines[0].text, '\n').take();
  if (first.size() != 5 || !lower_case(first).starts_with("sep=")) return {};
  lines.erase(lines.begin());
  return first.back();
}

// The lines that are mostly figures or, if hardly any are, the later half.
std::vector<const Line*> select_data_lines(const std::vector<Line>& lines) {
  std::vector<const Line*> rows;
  for (const Line& line : lines) {
    if (std::ranges::count_if(line.text, is_digit) > std::ranges::count_if(line.text, is_letter)) {
      rows.push_back(&line);
    }
  }
  if (20 * rows.size() > lines.size()) return rows;
  rows.clear();
  for (std::size_t i = lines.size() / 2; i < lines.size(); ++i) rows.push_back(&lines[i]);
  return rows;
}

bool is_delimited_by(char delimiter, std::string_view line, const ReadOptions& options) {
  if (!line.contains(delimiter)) return false;
  if (delimiter == ',' && options.decimal_mark == ',' && !line.contains("\"")) return false;
  // Tabs may only indent, or align cells that are parted otherwise.
  if (delimiter == '\t' &&
      (line.contains(",\t") || line.contains(";\t") ||
       (!trimmed(line).contains("\t") && classify_cell(trimmed(line)) == CellKind::text))) {
    return false;
  }
  CellCursor cursor(line, delimiter);
  cursor.take();
  return !cursor.done();
}

// The first that most rows hold. Tabs and semicolons come before commas, which may be decimal.
char detect_delimiter(const std::vector<const Line*>& rows, const ReadOptions& options) {
  for (const char candidate : {'\t', ';', ',', '|'}) {
    const auto is_delimited = [&](const Line* row) {
      return is_delimited_by(candidate, row->text, options);
    };
    if (2 * std::ranges::count_if(rows, is_delimited) > std::ssize(rows)) return candidate;
  }
  return blanks;
}

// Flattens the lines with vectors, and splits the others at a delimiter of their own.
void split_vector_lines(Sample& sample, std::string& text) {
  sample.delimiter = blanks;
  for (Line& line : sample.lines) {
    char delimiter = blanks;
    if (contains_vector(line.text)) {
      sample.component_counts = count_components(line.text);
      flatten_vectors(std::span(text).subspan(line.text.data() - text.data(), line.text.size()));
    } else if (const std::size_t at = line.text.find_first_of("\t;,");
               at != std::string_view::npos) {
      delimiter = line.text[at];
    }
    line.cells = split_cells(line.text, delimiter);
  }
}

// Short text without digits that recurs in a column of numbers, such as MM. Rarer text is an error.
void find_missing_tokens(Sample& sample) {
  constexpr Index min_occurrences = 3;
  constexpr std::size_t max_token_length = 10;
  constexpr std::size_t max_tokens_per_column = 2;
  struct ColumnTokens {
    bool has_numbers = false;
    std::map<std::string_view, Index> counts;
  };
  std::vector<ColumnTokens> columns(sample.width);
  const auto has_digit = [](std::string_view cell) { return std::ranges::any_of(cell, is_digit); };
  for (const Line& line : sample.lines) {
    if (line.width() != sample.width || (sample.width > 1 && !has_digit(line.text))) continue;
    for (Index c = 0; c < sample.width; ++c) {
      const std::string_view cell = line.cells[c];
      ColumnTokens& column = columns[c];
      if (has_digit(cell)) {
        column.has_numbers = column.has_numbers || classify_cell(cell) == CellKind::number;
      } else if (cell.size() <= max_token_length && !is_missing_token(cell) &&
                 (c > 0 || column.has_numbers)) {
        ++column.counts[cell];  // The keys of metadata stand above the first column's numbers.
      }
    }
  }
  for (ColumnTokens& column : columns) {
    std::erase_if(column.counts, [](const auto& entry) { return entry.second < min_occurrences; });
    if (!column.has_numbers || column.counts.size() > max_tokens_per_column) continue;
    for (const auto& entry : column.counts) {
      if (!std::ranges::contains(sample.missing_tokens, entry.first))
        sample.missing_tokens.emplace_back(entry.first);
    }
  }
}

void remove_missing_tokens(Sample& sample) {
  for (Line& line : sample.lines) {
    // A header may have a name, such as MM, that is a token too.
    if (sample.width > 1 && std::ranges::none_of(line.text, is_digit)) continue;
    for (std::string_view& cell : line.cells) {
      if (std::ranges::contains(sample.missing_tokens, cell)) cell = "NaN";
    }
  }
}

void count_values_and_words(std::vector<Line>& lines, Index width) {
  std::vector<bool> holds_values(width);
  std::vector<std::vector<Index>> text_columns(lines.size());
  for (std::size_t i = 0; i < lines.size(); ++i) {
    Line& line = lines[i];
    for (Index column = 0; column < line.width(); ++column) {
      const CellKind kind = classify_cell(line.cells[column]);
      if (kind == CellKind::text) text_columns[i].push_back(column);
      if (kind == CellKind::text || kind == CellKind::gap) continue;
      ++line.values;
      if (line.width() == width) holds_values[column] = true;
    }
  }
  for (std::size_t i = 0; i < lines.size(); ++i) {
    lines[i].words = std::ranges::count_if(text_columns[i], [&](Index column) {
      return lines[i].values == 0 || (column < width && holds_values[column]);
    });
  }
}

}  // namespace

bool has_only_comments(const Bytes& text) {
  for (LineReader reader(text, 0, text.size()); const auto line = reader.next();) {
    if (!trimmed(*line).empty() && !is_comment(*line)) return false;
  }
  return true;
}

Sample read_sample(const Bytes& text, const ReadOptions& options) {
  Sample sample;
  const std::shared_ptr<std::string> kept = take_lines(text, sample);
  sample.text = kept;
  const std::optional<char> stated = take_stated_delimiter(sample.lines);
  if (sample.lines.empty()) throw InputError("{} holds no table", text.name());
  const std::vector<const Line*> rows = select_data_lines(sample.lines);
  if (2 * std::ranges::count_if(rows, contains_vector, &Line::text) > std::ssize(rows)) {
    split_vector_lines(sample, *kept);
  } else {
    sample.delimiter = stated ? *stated : detect_delimiter(rows, options);
    for (Line& line : sample.lines) line.cells = split_cells(line.text, sample.delimiter);
  }
  std::map<Index, Index> votes;
  for (const Line* row : rows) {
    if (++votes[row->width()] > votes[sample.width]) sample.width = row->width();
  }
  sample.missing_tokens = options.missing_tokens;
  find_missing_tokens(sample);
  remove_missing_tokens(sample);
  count_values_and_words(sample.lines, sample.width);
  return sample;
}

}  // namespace bayesdyn::reading
