#include "io/read/text/column_names.hpp"

#include <fnmatch.h>

#include "bayesdyn/io/calendar.hpp"
#include "io/words.hpp"

namespace bayesdyn::reading {

std::string get_column_name(const std::vector<std::string>& names, Index column) {
  return names[column].empty() ? fmt::format("column_{}", column + 1) : names[column];
}

std::string format_names(const std::vector<std::string>& names) {
  constexpr Index max_count = 40;
  std::string text;
  for (Index c = 0; c < std::min(std::ssize(names), max_count); ++c) {
    text += fmt::format("{}{:.40}", c == 0 ? "" : ", ", get_column_name(names, c));
  }
  return text + (std::ssize(names) > max_count ? ", ..." : "");
}

std::vector<Index> find_matching_columns(const std::vector<std::string>& names,
                                         const std::vector<std::string>& patterns,
                                         const std::string& path) {
  const Index width = std::ssize(names);
  const auto get_name = [&](Index column) { return get_column_name(names, column); };
  std::vector<Index> all;
  for (const std::string& pattern : patterns) {
    const std::size_t before = all.size();
    const auto add_where = [&](const auto& test) {
      if (all.size() > before) return;
      for (Index c = 0; c < width; ++c) {
        if (test(c)) all.push_back(c);
      }
    };
    const std::size_t dash = pattern.find('-');
    const auto first = parse_integer(std::string_view(pattern).substr(0, dash));
    const auto last = dash == std::string::npos ? first : parse_integer(pattern.substr(dash + 1));
    add_where([&](Index c) { return get_name(c) == pattern; });
    if (first && last && *last <= width) {
      add_where([&](Index c) { return c + 1 >= *first && c < *last; });
    }
    add_where([&](Index c) { return lower_case(get_name(c)) == lower_case(pattern); });
    add_where(
        [&](Index c) { return fnmatch(pattern.c_str(), get_name(c).c_str(), FNM_CASEFOLD) == 0; });
    if (all.size() == before) {
      throw InputError("no column of {} matches '{}'; they are {}", path, pattern,
                       format_names(names));
    }
  }
  return all;
}

std::optional<std::string> parse_time_name(std::string_view name) {
  if (name.empty() || !"tTdDeEyY"sv.contains(name.substr(0, 1))) return {};
  const std::string lower = lower_case(name);
  for (const std::string_view word :
       {"timestamp", "time stamp", "time_stamp", "times", "time", "datetime", "date_time",
        "date time", "date/time", "date", "elapsed time", "elapsed_time", "elapsed", "yyyymmdd",
        "yyyymm", "yymmdd", "t"}) {
    if (!lower.starts_with(word)) continue;
    std::string_view rest = name.substr(word.size());
    // A capital T is a temperature, unless its unit says otherwise.
    if (rest.empty()) return name == "T" ? std::nullopt : std::optional<std::string>("");
    if (!" _/([,"sv.contains(rest.substr(0, 1))) continue;
    const bool bracketed = rest.ends_with(')') || rest.ends_with(']');
    rest.remove_prefix(std::min(rest.find_first_not_of(" _/([,"), rest.size()));
    if (bracketed) rest.remove_suffix(1);
    if (rest.starts_with("in ")) rest.remove_prefix(3);
    const bool known = parse_time_axis(rest.substr(0, rest.find(" since "))).seconds.has_value();
    // T_min and T_s are temperatures too, and t_min may be.
    const bool clear = word != "t" || bracketed || (name[0] == 't' && rest != "min");
    if (known ? clear : bracketed && word != "t") return std::string(rest);
  }
  return {};
}

std::string parse_unit_suffix(std::string_view name) {
  const std::size_t open = name.find_last_of("([");
  const bool bracketed =
      open != std::string_view::npos && (name.ends_with(')') || name.ends_with(']'));
  if (bracketed) name = name.substr(open + 1, name.size() - open - 2);
  const bool known =
      (bracketed || name.size() > 2) && !name.contains(" ") && parse_time_axis(name).seconds;
  return std::string(known ? name : "");
}

bool is_julian_date_name(const std::string& lower) {
  const std::string word(lower.begin(), std::ranges::find_if_not(lower, is_letter));
  return word.size() <= 3 && word.ends_with("jd");
}

bool has_time_like_name(const std::string& name) {
  const std::string lower = lower_case(name);
  const auto contains = [&](std::string_view word) { return lower.contains(word); };
  return std::ranges::any_of(std::array{"time"sv, "elapsed"sv, "epoch"sv, "date"sv, "year"sv,
                                        "julian"sv, "yymm"sv, "hhmm"sv},
                             contains) ||
         is_julian_date_name(lower) || !parse_unit_suffix(name).empty();
}

}  // namespace bayesdyn::reading
