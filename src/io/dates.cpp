#include "io/dates.hpp"

#include <array>

#include "io/words.hpp"

namespace bayesdyn {
namespace {

class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(trimmed(text)) {}

  [[nodiscard]] bool done() const { return rest_.empty(); }
  [[nodiscard]] char next() const { return done() ? '\0' : rest_.front(); }
  [[nodiscard]] int digits_ahead() const {
    return static_cast<int>(std::ranges::find_if_not(rest_, is_digit) - rest_.begin());
  }

  bool take_one_of(std::string_view characters) {
    if (done() || !std::ranges::contains(characters, next())) return false;
    rest_.remove_prefix(1);
    return true;
  }
  void skip(std::string_view characters) {
    while (take_one_of(characters)) {
    }
  }
  bool take_word(std::string_view word) {
    const auto same = [](char given, char letter) { return (given | ' ') == letter; };
    if (done() || !std::ranges::equal(rest_.substr(0, word.size()), word, same)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  // At least one digit and at most `max_count`, or -1.
  int take_number(int max_count) {
    int value = -1;
    for (; max_count > 0 && is_digit(next()); --max_count, rest_.remove_prefix(1)) {
      value = std::max(value, 0) * 10 + (next() - '0');
    }
    return value;
  }

  double take_fraction() {
    double value = 0;
    double scale = 1;
    while (is_digit(next())) {
      const int digit = take_number(1);
      if (scale > 1e15) continue;
      value = value * 10 + digit;
      scale *= 10;
    }
    return value / scale;
  }

  // An English month, whole or cut to three letters, or -1.
  int take_month() {
    static constexpr std::array<std::string_view, 12> months{
        "january", "february", "march",     "april",   "may",      "june",
        "july",    "august",   "september", "october", "november", "december"};
    if (!is_letter(next())) return -1;
    for (int i = 0; i < 12; ++i) {
      if (take_word(months[i]) || take_word(months[i].substr(0, 3))) return i + 1;
    }
    return -1;
  }

  int take_year() {
    if (digits_ahead() == 4) return take_number(4);
    if (digits_ahead() != 2) return -1;
    return expand_two_digit_year(take_number(2));
  }

 private:
  std::string_view rest_;
};

Date take_year_first(Scanner& in, bool year_suffices) {
  Date date{in.take_number(6)};
  const bool dotted = in.next() == '.';
  if (!in.take_one_of("-/.")) return year_suffices ? date : Date{-1};
  date.month = is_digit(in.next()) ? in.take_number(2) : in.take_month();
  if (in.take_one_of("-/.")) {
    date.day = in.take_number(2);
  } else if (dotted) {
    return {-1};
  }
  return date;
}

Date take_year_last(Scanner& in) {
  Date date;
  if (is_letter(in.next())) {
    date.month = in.take_month();
    in.skip(" -/.");
    if (in.digits_ahead() != 4) date.day = in.take_number(2);
    in.skip(" -/,");
  } else {
    date.day = in.take_number(2);
    const char separator = in.next();
    in.skip(" -/.");
    const bool numeric = is_digit(in.next());
    date.month = numeric ? in.take_number(2) : in.take_month();
    if (numeric && (separator == ' ' || in.next() != separator)) return {-1};
    in.skip(" -/.,");
    if (numeric && separator == '-' && in.digits_ahead() != 4) return {-1};  // 24-01-31
    date.is_order_ambiguous = numeric && separator != '.';
  }
  date.year = in.take_year();
  return date;
}

// Negative if malformed.
double take_clock(Scanner& in, bool of_day) {
  const bool compact = of_day && (in.digits_ahead() == 4 || in.digits_ahead() == 6);
  const auto more = [&] { return compact ? is_digit(in.next()) : in.take_one_of(":"); };
  int hours = in.take_number(of_day ? 2 : 6);
  const bool has_minutes = more();
  const int minutes = has_minutes ? in.take_number(2) : 0;
  if (hours < 0 || minutes < 0 || minutes > 59 || !(has_minutes || of_day)) return -1;
  if (!of_day && in.take_one_of(".,")) return hours * 60.0 + minutes + in.take_fraction();
  double seconds = more() ? in.take_number(2) : 0;
  if (seconds < 0 || seconds > 60 || (of_day && hours > 24)) return -1;
  if (in.take_one_of(".,")) seconds += in.take_fraction();
  in.skip(" ");
  if (const bool pm = in.take_word("pm"); pm || in.take_word("am")) {
    if (hours > 12) return -1;
    hours = hours % 12 + (pm ? 12 : 0);
  }
  return hours * 3600.0 + minutes * 60.0 + seconds;
}

// The zone's offset from UTC in seconds. CF allows an offset without a sign.
std::optional<double> take_zone(Scanner& in, bool sign_optional) {
  in.skip(" ");
  if (in.take_word("z") || in.take_word("utc") || in.take_word("gmt")) in.skip(" ");
  if (in.done()) return 0;
  const double sign = in.next() == '-' ? -1 : 1;
  if (!in.take_one_of("+-") && !sign_optional) return {};
  const int hours = in.take_number(in.digits_ahead() == 3 ? 1 : 2);
  in.take_one_of(":");
  const int minutes = in.done() ? 0 : in.take_number(2);
  if (hours < 0 || hours > 14 || minutes < 0 || !in.done()) return {};
  return sign * (hours * 3600 + minutes * 60);
}

}  // namespace

// Tables call this once per line.
[[gnu::flatten]] std::optional<Date> parse_date(std::string_view text, bool year_first) {
  Scanner in(text);
  const int digits = in.digits_ahead();
  Date date;
  if (digits == 8 || digits == 10 || digits == 12 || digits == 14) {
    date = {in.take_number(4), in.take_number(2), in.take_number(2)};
  } else if (digits == 6 && !year_first) {
    date = {in.take_number(4), in.take_number(2)};
    if (!in.done()) return {};
  } else if (digits == 4 || (year_first && digits > 0)) {
    date = take_year_first(in, year_first);
  } else {
    date = take_year_last(in);
  }
  if (date.year < 0 || date.month < 1 || date.day < 1 || date.day > 31) return {};
  if (date.month > (date.is_order_ambiguous && date.day <= 12 ? 31 : 12)) return {};
  in.skip(" ,T_");
  if (is_digit(in.next())) date.seconds = take_clock(in, true);
  const std::optional<double> zone = take_zone(in, year_first);
  if (date.seconds < 0 || !zone) return {};
  date.seconds -= *zone;
  return date;
}

std::optional<double> parse_clock(std::string_view text) {
  Scanner in(text);
  const double seconds = take_clock(in, false);
  if (seconds < 0 || !in.done()) return {};
  return seconds;
}

}  // namespace bayesdyn
