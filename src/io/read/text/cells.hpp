#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bayesdyn/core/types.hpp"

namespace bayesdyn::reading {

/// The delimiter of tables whose cells are parted by runs of spaces or tabs.
inline constexpr char blanks = ' ';

/// Whether a line is a remark: it starts with #, %, // or ```, and not with a gap such as #N/A.
bool is_comment(std::string_view line);

/// Takes the cells of one line in turn.
class CellCursor {
 public:
  CellCursor(std::string_view line, char delimiter);

  [[nodiscard]] bool done() const { return done_; }
  /// The next cell, without the blanks and quotes around it.
  std::string_view take();
  /// Takes up to `max_count` cells while they are bare finite numbers or empty, as nearly all are,
  /// and returns how many.
  Index take_plain(char decimal_mark, double* values, Index max_count);

 private:
  void pass_delimiter(const char* at);

  const char* at_;
  const char* end_;
  char delimiter_;
  bool done_ = false;
};

std::vector<std::string_view> split_cells(std::string_view line, char delimiter);

/// Empty, NA, NaN, null, #N/A and the like.
bool is_missing_token(std::string_view cell);

/// A number as programs and spreadsheets write it, with or without a plus, a typographic minus,
/// groups of thousands or a Fortran exponent. It may be infinite.
std::optional<double> parse_number(std::string_view cell, char decimal_mark);

/// "1990" for "1990.0", as a program writes whole numbers that it holds in floating point.
std::string_view strip_zero_fraction(std::string_view cell);

/// As `parse_number`, or "1+2j", "(1+2j)", "1 + 2i" or "2j".
std::optional<Complex> parse_complex(std::string_view cell, char decimal_mark);

/// The decimal mark that a cell must have, if it is a number that reads in only one way.
std::optional<char> detect_decimal_mark(std::string_view cell);

enum class CellKind { gap, number, complex, date, clock, text };

/// With either decimal mark.
CellKind classify_cell(std::string_view cell);

/// A cell for a message: quoted, cut short, and without control characters.
std::string quote_cell(std::string_view cell);

}  // namespace bayesdyn::reading
