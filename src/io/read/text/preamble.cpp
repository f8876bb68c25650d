#include "io/read/text/preamble.hpp"

#include <iomanip>
#include <sstream>

#include "io/read/text/cells.hpp"
#include "io/read/text/lines.hpp"
#include "io/words.hpp"

namespace bayesdyn::reading {

std::vector<std::string> parse_declared_names(std::span<const Line> preamble,
                                              const std::string& path) {
  std::string text;
  for (const Line& line : preamble) text.append(line.text).push_back(' ');
  std::string lower = lower_case(text);
  constexpr std::string_view keyword = "variables";
  const std::size_t at = lower.find(keyword);
  const std::size_t sign =
      at == std::string::npos ? at : lower.find_first_not_of(" \t", at + keyword.size());
  if (sign == std::string::npos || lower[sign] != '=') return {};
  std::erase(lower, ' ');
  if (lower.contains("=block") || lower.contains("f=fe") || lower.contains("zonetype=fe")) {
    throw InputError(
        "{} has Tecplot's block or finite-element packing, which is not supported; save it with "
        "point packing, or as VTK XML",
        path);
  }
  std::ranges::replace(text, ',', ' ');
  std::istringstream list(text.substr(sign + 1));
  std::vector<std::string> names;
  for (std::string name; list >> std::ws;) {
    const bool is_quoted = list.peek() == '"';
    list >> std::quoted(name);
    if (!is_quoted &&
        (name.contains('=') || is_one_of(lower_case(name), {"zone", "datasetauxdata"})))
      break;
    names.push_back(to_valid_utf8(trimmed(name)));
  }
  return names;
}

std::optional<double> parse_declared_step(std::span<const Line> preamble, char decimal_mark) {
  for (const Line& line : preamble) {
    if (line.width() < 2 ||
        !is_one_of(lower_case(line.cells[0]), {"dt", "delta_t", "delta t", "delta_x"}))
      continue;
    const std::optional<double> step = parse_number(line.cells[1], decimal_mark);
    if (step > 0 && step < infinity) return step;
  }
  return {};
}

}  // namespace bayesdyn::reading
