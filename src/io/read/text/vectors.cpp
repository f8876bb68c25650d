#include "io/read/text/vectors.hpp"

#include "io/read/text/cells.hpp"
#include "io/words.hpp"

namespace bayesdyn::reading {
namespace {

bool is_component_separator(char c) { return "()[]\",; \t\r"sv.contains(c); }

}  // namespace

bool contains_vector(std::string_view line) {
  const std::size_t close = line.find_first_of(")]");
  const std::size_t open = close == std::string_view::npos ? close : line.find_last_of("([", close);
  if (open == std::string_view::npos) return false;
  std::string inside(line.substr(open + 1, close - open - 1));
  flatten_vectors(inside);
  const std::vector<std::string_view> cells = split_cells(inside, blanks);
  return cells.size() >= 2 && std::ranges::all_of(cells, [](std::string_view cell) {
           return parse_number(cell, '.').has_value();
         });
}

void flatten_vectors(std::span<char> line) {
  std::ranges::replace_if(line, is_component_separator, ' ');
}

std::vector<Index> count_components(std::string_view line) {
  std::vector<Index> counts;
  Index depth = 0;
  bool is_in_number = false;
  for (const char c : line) {
    const bool is_opening = c == '(' || c == '[';
    const bool starts_number = !is_component_separator(c) && !is_in_number;
    if (depth == 0 && (is_opening || starts_number)) counts.push_back(0);
    if (starts_number) ++counts.back();
    is_in_number = !is_component_separator(c);
    if (is_opening) ++depth;
    if (depth > 0 && (c == ')' || c == ']')) --depth;
  }
  return counts;
}

}  // namespace bayesdyn::reading
