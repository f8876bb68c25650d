#include "report/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

namespace bayesdyn {
namespace {

// UTF-8 continuation bytes take no room.
Index width_of(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

int exponent_of(double value) { return static_cast<int>(std::floor(std::log10(std::abs(value)))); }

}  // namespace

std::string format_table(const TextTable& table) {
  std::vector<Index> widths;
  for (const auto& line : table) {
    widths.resize(std::max(widths.size(), line.size()));
    for (std::size_t i = 0; i < line.size(); ++i)
      widths[i] = std::max(widths[i], width_of(line[i]));
  }
  std::string text;
  for (const auto& line : table) {
    for (std::size_t i = 0; i < line.size(); ++i) {
      text += line[i];
      text.append(widths[i] - width_of(line[i]) + 2, ' ');
    }
    text.erase(text.find_last_not_of(' ') + 1).push_back('\n');
  }
  return text;
}

std::string format_estimate(double mean, double lower, double upper) {
  const double half = (upper - lower) / 2;
  if (half == 0) return fmt::format("{:.6g}", mean);
  if (!(half > 0) || !std::isfinite(half + mean)) {
    return fmt::format("{:.4g} [{:.4g}, {:.4g}]", mean, lower, upper);
  }
  // All numbers share one power of ten, which is left out where plain decimals are short.
  const int size = exponent_of(std::max(std::abs(mean), half));
  const int power = size >= -3 && size <= 5 ? 0 : size;
  const double unit = std::pow(10.0, power);
  const int decimals = std::clamp(power - exponent_of(half) + 1, 0, 11 + power - size);
  const auto digits = [&](double value) { return fmt::format("{:.{}f}", value / unit, decimals); };
  const double finest = unit * std::pow(10.0, -decimals);

  const bool lopsided = std::abs(mean - lower - half) > std::max(0.25 * half, finest);
  const std::string text =
      lopsided ? fmt::format("{} [{}, {}]", digits(mean), digits(lower), digits(upper))
               : fmt::format("{} ± {}", digits(mean), digits(std::max(half, finest)));
  return power == 0 ? text : fmt::format("({})e{}", text, power);
}

std::string format_count(Index count) {
  std::string digits = std::to_string(count);
  for (Index at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return digits;
}

std::string counted(Index count, std::string_view singular, std::string_view plural) {
  const bool irregular = count != 1 && !plural.empty();
  return fmt::format("{} {}{}", format_count(count), irregular ? plural : singular,
                     count == 1 || irregular ? "" : "s");
}

std::string singular_unit(const std::string& unit) {
  return unit.size() > 3 && unit.ends_with('s') ? unit.substr(0, unit.size() - 1) : unit;
}

std::string paragraph(std::string_view text) {
  constexpr Index longest = 100;
  std::istringstream words{std::string(text)};
  std::string lines;
  Index width = 0;
  for (std::string word; words >> word; width += width_of(word)) {
    const bool breaks = width + 1 + width_of(word) > longest;
    if (!lines.empty()) {
      lines += breaks ? "\n  " : " ";
      width = breaks ? 2 : width + 1;
    }
    lines += word;
  }
  return lines + '\n';
}

}  // namespace bayesdyn
