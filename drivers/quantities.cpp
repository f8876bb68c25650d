#include "quantities.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <charconv>
#include <cmath>
#include <map>
#include <numeric>
#include <optional>
#include <vector>

#include "bayesdyn/core/error.hpp"

namespace bayesdyn {
namespace {

// Takes a finite number that is not negative off the front of `text`.
std::optional<double> take_number(std::string_view& text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || !std::isfinite(number) || number < 0) return {};
  text.remove_prefix(end - text.data());
  return number;
}

std::optional<double> with_unit(std::string_view text, const std::map<std::string, double>& units) {
  const auto number = take_number(text);
  const auto unit = units.find(boost::to_lower_copy(boost::trim_copy(std::string(text))));
  if (!number || unit == units.end()) return {};
  return *number * unit->second;
}

std::optional<double> clock_time(std::string_view text) {
  // By the marks between the numbers, the seconds that each of them counts.
  const std::map<std::string, std::vector<double>> forms{{":", {60, 1}},
                                                         {"::", {3600, 60, 1}},
                                                         {"-", {86400, 3600}},
                                                         {"-:", {86400, 3600, 60}},
                                                         {"-::", {86400, 3600, 60, 1}}};
  std::string marks;
  std::vector<double> numbers;
  while (const auto number = take_number(text)) {
    numbers.push_back(*number);
    if (text.empty()) break;
    marks += text.front();
    text.remove_prefix(1);
  }
  const auto form = forms.find(marks);
  if (form == forms.end() || form->second.size() != numbers.size()) return {};
  return std::inner_product(numbers.begin(), numbers.end(), form->second.begin(), 0.0);
}

}  // namespace

double seconds_from(const char* option, const std::string& text) {
  auto seconds =
      with_unit(text, {{"", 1}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86400}});
  if (!seconds) seconds = clock_time(text);
  if (seconds) return *seconds;
  throw InputError("--{} takes a time such as 90s, 45m, 12h or 1-12:00:00, not '{}'", option, text);
}

double bytes_from(const char* option, const std::string& text) {
  std::map<std::string, double> units{{"", 1 << 20}};
  double size = 1;
  for (const std::string letter : {"k", "m", "g", "t"}) {
    size *= 1024;
    units.insert({{letter, size}, {letter + "b", size}, {letter + "ib", size}});
  }
  if (const auto bytes = with_unit(text, units); bytes > 0) return *bytes;
  throw InputError("--{} takes a size such as 500M or 2G, not '{}'", option, text);
}

}  // namespace bayesdyn
