#include "io/read/text/cells.hpp"

#include <fast_float/fast_float.h>

#include <cstring>

#include "io/dates.hpp"
#include "io/read/text/lines.hpp"
#include "io/words.hpp"

namespace bayesdyn::reading {
namespace {

// Where the number that starts at `first` ends, or null.
const char* scan_number(const char* first, const char* last, char decimal_mark, double& value) {
  const auto result = fast_float::from_chars_advanced(
      first, last, value,
      fast_float::parse_options(fast_float::chars_format::general, decimal_mark));
  return result.ec == std::errc() ? result.ptr : nullptr;
}

std::optional<double> parse_plain_number(std::string_view cell, char decimal_mark) {
  double value = 0;
  const char* const end = cell.data() + cell.size();
  if (cell.empty() || scan_number(cell.data(), end, decimal_mark, value) != end) return {};
  return value;
}

// Moves the leading digits of "1,234,567.8" to `plain`. A separator counts only between full
// groups.
void take_grouped_digits(std::string_view& cell, char decimal_mark, std::string& plain) {
  const auto digits_at = [&](std::size_t from) {
    return static_cast<std::size_t>(std::find_if_not(cell.begin() + from, cell.end(), is_digit) -
                                    cell.begin()) -
           from;
  };
  const std::size_t lead = digits_at(0);
  const bool may_group = lead >= 1 && lead <= 3 && cell.front() != '0';
  plain += cell.substr(0, lead);
  cell.remove_prefix(lead);
  if (!may_group) return;
  for (const std::string_view separator :
       {decimal_mark == '.' ? "," : ".", "'", "\u00a0", "\u202f"}) {
    while (cell.starts_with(separator) && digits_at(separator.size()) == 3) {
      plain += cell.substr(separator.size(), 3);
      cell.remove_prefix(separator.size() + 3);
    }
  }
}

}  // namespace

bool is_comment(std::string_view line) {
  line = trimmed(line);
  if (line.starts_with('"') && line.substr(1).starts_with('#')) line.remove_prefix(1);
  if (line.starts_with('#'))
    return !is_missing_token(line.substr(0, line.find_first_of(",;|\t\" ")));
  return line.starts_with('%') || line.starts_with("//") || line.starts_with("```");
}

CellCursor::CellCursor(std::string_view line, char delimiter) : delimiter_(delimiter) {
  if (delimiter == blanks) line = trimmed(line);
  while (line.ends_with('\r')) line.remove_suffix(1);
  at_ = line.data();
  end_ = at_ + line.size();
}

void CellCursor::pass_delimiter(const char* at) {
  done_ = at == end_;
  at_ = done_ ? at : at + 1;
  while (at_ != end_ && (*at_ == ' ' || (delimiter_ == blanks && is_blank(*at_)))) ++at_;
}

std::string_view CellCursor::take() {
  const auto cell_end = [&](const char* from) {
    return delimiter_ == blanks ? std::find_if(from, end_, is_blank)
                                : std::find(from, end_, delimiter_);
  };
  const char* const first = std::find_if(at_, end_, [](char c) { return c != ' '; });
  const char* stop = first;
  if (first != end_ && *first == '"') {  // a doubled quote stands for itself
    for (stop = std::find(first + 1, end_, '"'); end_ - stop > 1 && stop[1] == '"';) {
      stop = std::find(stop + 2, end_, '"');
    }
    if (stop == end_) stop = first;
  }
  stop = cell_end(stop);
  pass_delimiter(stop);
  const std::string_view cell = trimmed({first, stop});
  const bool enclosed = cell.size() > 1 && cell.front() == '"' && cell.back() == '"';
  return enclosed ? trimmed(cell.substr(1, cell.size() - 2)) : cell;
}

// Most of the time spent on a table is spent here, so the library's parser is inlined.
[[gnu::flatten]] Index CellCursor::take_plain(char decimal_mark, double* values, Index max_count) {
  if (decimal_mark == delimiter_) decimal_mark = '\0';
  Index taken = 0;
  for (; taken < max_count && !done_; ++taken) {
    const char* stop = at_;
    double value = gap;
    if (at_ != end_ && *at_ != delimiter_) {
      // Signs fall at random, so a branch on them would be mispredicted half of the time.
      const int negative = static_cast<int>(*at_ == '-');
      const char* const first = at_ + negative;
      if (first == end_ || *first == '-') break;
      stop = scan_number(first, end_, decimal_mark, value);
      if (stop == nullptr || value == infinity) break;
      if (stop != end_ && *stop != delimiter_ && !(delimiter_ == blanks && is_blank(*stop))) break;
      value *= 1 - 2 * negative;
    }
    values[taken] = value;
    pass_delimiter(stop);
  }
  return taken;
}

std::vector<std::string_view> split_cells(std::string_view line, char delimiter) {
  std::vector<std::string_view> cells;
  for (CellCursor cursor(line, delimiter); !cursor.done();) cells.push_back(cursor.take());
  return cells;
}

bool is_missing_token(std::string_view cell) {
  if (cell.find_first_not_of('*') == std::string_view::npos) return true;  // Fortran's overflow
  return cell.size() <= 10 &&
         is_one_of(lower_case(cell),
                   {"na",     "nan",       "-nan",    "+nan",    "n/a",   "n.a.",  "<na>",
                    "null",   "none",      "missing", "nd",      "n.d.",  "-",     "--",
                    "---",    "—",         "–",       "?",       ".",     "\\n",   "#n/a",
                    "#na",    "#nv",       "#div/0!", "#value!", "#num!", "#ref!", "#null!",
                    "#name?", "-nan(ind)", "1.#qnan", "-1.#ind"});
}

std::optional<double> parse_number(std::string_view cell, char decimal_mark) {
  if (const auto value = parse_plain_number(cell, decimal_mark)) return value;
  std::string plain;
  for (const std::string_view sign : {"+", "-", "\u2212"}) {
    if (!cell.starts_with(sign)) continue;
    if (sign != "+") plain = "-";
    cell.remove_prefix(sign.size());
    break;
  }
  if (cell.empty() || !(is_digit(cell[0]) || cell[0] == decimal_mark || is_letter(cell[0])))
    return {};
  take_grouped_digits(cell, decimal_mark, plain);
  plain += cell;
  const std::size_t exponent = plain.find_first_of("dD");
  if (exponent != std::string::npos) plain[exponent] = 'e';
  return parse_plain_number(plain, decimal_mark);
}

std::string_view strip_zero_fraction(std::string_view cell) {
  const std::size_t last = cell.find_last_not_of('0');
  return last != std::string_view::npos && cell[last] == '.' ? cell.substr(0, last) : cell;
}

std::optional<Complex> parse_complex(std::string_view cell, char decimal_mark) {
  if (const auto real = parse_number(cell, decimal_mark)) return *real;
  if (cell.starts_with('(') && cell.ends_with(')')) cell = cell.substr(1, cell.size() - 2);
  if (!cell.ends_with('j') && !cell.ends_with('i')) return {};
  std::string text(cell.substr(0, cell.size() - 1));
  std::erase(text, ' ');
  if (const std::size_t both = text.find("+-"); both != std::string::npos) text.erase(both, 1);
  std::size_t split = text.find_last_of("+-");
  if (split != std::string::npos && split > 1 && "eE"sv.contains(text.substr(split - 1, 1))) {
    split = text.find_last_of("+-", split - 1);
  }
  if (split == std::string::npos) split = 0;
  const auto real = split == 0 ? 0.0 : parse_number(text.substr(0, split), decimal_mark);
  const auto imaginary = parse_number(text.substr(split), decimal_mark);
  if (!real || !imaginary) return {};
  return Complex(*real, *imaginary);
}

std::optional<char> detect_decimal_mark(std::string_view cell) {
  if (cell.find_first_of(".,") == std::string_view::npos) return {};
  const bool point = parse_complex(cell, '.').has_value();
  if (point == parse_complex(cell, ',').has_value()) return {};
  return point ? '.' : ',';
}

CellKind classify_cell(std::string_view cell) {
  if (cell.empty() || (!is_digit(cell.back()) && is_missing_token(cell))) return CellKind::gap;
  if (is_letter(cell[0]) && is_digit(cell.back()))
    return parse_date(cell) ? CellKind::date : CellKind::text;
  if (parse_number(cell, '.') || parse_number(cell, ',')) return CellKind::number;
  if (parse_complex(cell, '.') || parse_complex(cell, ',')) return CellKind::complex;
  if (parse_date(cell)) return CellKind::date;
  return parse_clock(cell) ? CellKind::clock : CellKind::text;
}

std::string quote_cell(std::string_view cell) {
  constexpr std::size_t max_count = 40;
  std::string text = to_valid_utf8(cell.substr(0, max_count));
  std::ranges::replace_if(text, [](char c) { return c >= 0 && c < ' '; }, ' ');
  return "'" + text + (cell.size() > max_count ? "...'" : "'");
}

}  // namespace bayesdyn::reading
