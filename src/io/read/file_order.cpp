#include "io/read/file_order.hpp"

#include <charconv>
#include <cmath>
#include <map>

#include "io/words.hpp"

namespace bayesdyn::reading {
namespace {

using Numbers = std::vector<double>;

// The numbers in each path, or nothing unless the text around them is the same in all.
std::optional<std::vector<Numbers>> split(const std::vector<std::string>& paths, bool decimals) {
  std::vector<Numbers> all;
  std::string first_pattern;
  for (const std::string& path : paths) {
    std::string pattern;
    Numbers& numbers = all.emplace_back();
    const char* const end = path.data() + path.size();
    for (const char* at = path.data(); at != end;) {
      // A dash is a sign only where it cannot be joining two words.
      const bool negative =
          *at == '-' && is_digit(at[1]) && (at == path.data() || "/_="sv.contains(at[-1]));
      if (!is_digit(*at) && !negative) {
        pattern += *at++;
        continue;
      }
      const char* const limit = decimals ? end : std::find_if_not(at + 1, end, is_digit);
      at = std::from_chars(at, limit, numbers.emplace_back()).ptr;
      if (at[-1] == '.') --at;
      pattern += '0';
    }
    if (all.size() == 1) first_pattern = pattern;
    if (pattern != first_pattern) return {};
  }
  return all;
}

}  // namespace

std::vector<std::string> sort_paths_numerically(std::vector<std::string> paths) {
  // run1.1 and run1.10 are the same decimal, so their points must be separators.
  for (const bool decimals : {true, false}) {
    const auto numbers = split(paths, decimals);
    if (!numbers) continue;
    std::map<Numbers, std::string> sorted;
    for (std::size_t i = 0; i < paths.size(); ++i) sorted[(*numbers)[i]] = paths[i];
    if (sorted.size() < paths.size()) continue;
    paths.clear();
    for (auto& entry : sorted) paths.push_back(std::move(entry.second));
    break;
  }
  return paths;
}

std::optional<std::vector<double>> extract_path_numbers(const std::vector<std::string>& paths) {
  const auto numbers = split(paths, true);
  if (!numbers || numbers->empty()) return {};
  std::optional<Numbers> found;
  for (std::size_t position = 0; position < numbers->front().size(); ++position) {
    Numbers column;
    for (const Numbers& own : *numbers) column.push_back(own[position]);
    if (std::ranges::min(column) == std::ranges::max(column)) continue;
    if (found && *found != column) return {};
    found = column;
  }
  return found;
}

bool are_named_by_fractions(const std::vector<std::string>& paths) {
  return std::ranges::any_of(extract_path_numbers(paths).value_or(Numbers{}),
                             [](double number) { return number != std::floor(number); });
}

}  // namespace bayesdyn::reading
