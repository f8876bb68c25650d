#include "io/read/packed_times.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <ranges>

#include "io/dates.hpp"
#include "io/words.hpp"

namespace bayesdyn::reading {
namespace {

// One letter per digit; j is the day of the year. Of equally good formats the earlier is taken.
constexpr std::array<std::string_view, 20> packed_formats{
    "YYYYMMDD.hhmmss", "YYYYMMDDhhmmss", "YYYYMMDDhhmm", "YYYYMMDDhh", "YYYYMMDD",
    "YYYYjjj",         "YYYYMM",         "YYYY.MM",      "DDMMYYYY",   "MMDDYYYY",
    "YYMMDDhhmmss",    "YYMMDDhhmm",     "YYMMDDhh",     "YYMMDD",     "DDMMYY",
    "MMDDYY",          "YYjjj",          "hhmm",         "hhmmss",     "YYYY"};

// Steps within this relative distance of the median are regular, as those of months are.
constexpr double step_tolerance = 0.12;
// Random numbers are valid in a format with probability at most 0.6 each, and 0.6^20 < 1e-4.
constexpr Index min_significant_count = 20;

bool is_date_format(std::string_view format) { return format.contains('Y'); }

// As users write it, such as YYYYDDD.
std::string get_format_name(std::string_view format) {
  std::string name(format);
  for (char& c : name) c = c == 'j' ? 'D' : static_cast<char>(std::toupper(c));
  return name;
}

// The longest format that a text spells, in letters or as strftime does.
std::string_view find_declared_format(std::string text) {
  constexpr std::array<std::pair<const char*, const char*>, 8> directives{{{"%Y", "yyyy"},
                                                                           {"%y", "yy"},
                                                                           {"%m", "mm"},
                                                                           {"%d", "dd"},
                                                                           {"%j", "ddd"},
                                                                           {"%H", "hh"},
                                                                           {"%M", "mm"},
                                                                           {"%S", "ss"}}};
  for (const auto& [directive, letters] : directives) boost::replace_all(text, directive, letters);
  std::erase_if(text, [](char c) { return "-/:_ "sv.contains(c); });
  text = lower_case(text);
  std::string_view longest;
  for (const std::string_view format : packed_formats) {
    if (format.size() > longest.size() && text.contains(lower_case(get_format_name(format))))
      longest = format;
  }
  return longest;
}

class PackedDecoder {
 public:
  // An inferred format is restricted to the years 1800 to 2200, and to few kinds of fraction.
  PackedDecoder(std::string_view format, const TimeAxis& axis, bool is_inferred)
      : format_(format),
        calendar_(axis.calendar),
        is_inferred_(is_inferred),
        epoch_day_(day_number({1970}, axis.calendar).value()) {}

  // Seconds since 1970 or since midnight; NaN if the value is invalid.
  [[nodiscard]] double decode(double value) const {
    if (const std::size_t point = format_.find('.'); point != std::string_view::npos) {
      value *= std::pow(10.0, static_cast<double>(format_.size() - point - 1));
      if (std::abs(std::remainder(value, 1)) > 0.02) return gap;
      value = std::round(value);
    }
    if (!(value >= 0 && value < 1e14)) return gap;
    const double fraction = value - std::floor(value);
    const bool allows_fraction =
        format_.ends_with('s') || format_ == "YYYYMMDD" || format_ == "YYYYjjj";
    if (fraction != 0 && is_inferred_ && !allows_fraction) return gap;

    auto digits = static_cast<Index>(value);
    Date date{1970};
    int day_of_year = 1;
    for (std::string_view rest = format_; !rest.empty();) {
      const char letter = rest.back();
      int field = 0;
      for (int scale = 1; rest.ends_with(letter); rest.remove_suffix(1), scale *= 10) {
        if (letter != '.')
          field += scale * static_cast<int>(std::exchange(digits, digits / 10) % 10);
      }
      if ((letter == 'h' && field > 24) || ("ms"sv.contains(letter) && field > 59)) return gap;
      if (letter == 'Y')
        date.year = format_.contains("YYYY") ? field : expand_two_digit_year(field);
      if (letter == 'M') date.month = field;
      if (letter == 'D') date.day = field;
      if (letter == 'j') day_of_year = field;
      date.seconds += field * get_clock_seconds(letter);
    }
    if (digits != 0 || date.seconds > seconds_per_day || day_of_year < 1 || day_of_year > 366)
      return gap;
    if (is_inferred_ && (date.year < 1800 || date.year > 2200)) return gap;
    const double start = get_seconds(date) + (day_of_year - 1) * seconds_per_day;
    return start + date.seconds + (fraction == 0 ? 0 : fraction * get_last_field_seconds(date));
  }

 private:
  static double get_clock_seconds(char letter) {
    return letter == 'h' ? 3600 : letter == 'm' ? 60 : letter == 's' ? 1 : 0;
  }
  [[nodiscard]] double get_seconds(const Date& date) const {
    const std::optional<Index> day = day_number(date, calendar_);
    return day ? static_cast<double>(*day - epoch_day_) * seconds_per_day : gap;
  }
  [[nodiscard]] double get_last_field_seconds(const Date& date) const {
    if (format_ == "YYYY") return get_seconds({date.year + 1}) - get_seconds(date);
    if (format_.ends_with('M')) {
      return get_seconds({date.year + date.month / 12, date.month % 12 + 1}) - get_seconds(date);
    }
    const double seconds = get_clock_seconds(format_.back());
    return seconds > 0 ? seconds : seconds_per_day;
  }

  std::string_view format_;
  std::string calendar_;
  bool is_inferred_;
  Index epoch_day_;
};

using FileTimes = std::vector<FileTimeInfo>;

auto join_times(const FileTimes& records) {
  return records | std::views::transform(&FileTimeInfo::times) | std::views::join;
}

// Between consecutive times that differ. With `period`, falls of over half of it wrap around.
std::vector<double> compute_decoded_steps(const FileTimes& records,
                                          const std::function<double(double)>& decode,
                                          double period = infinity) {
  std::vector<double> steps;
  double previous_value = gap;
  double previous_time = gap;
  for (const double value : join_times(records)) {
    const double time = decode(value);
    if (is_gap(time)) return {};
    const double step = time - std::exchange(previous_time, time);
    if (std::exchange(previous_value, value) == value || is_gap(step)) continue;
    steps.push_back(step < -period / 2 ? step + period : step);
  }
  return steps;
}

Index count_regular_steps(std::vector<double> steps) {
  const auto middle = steps.begin() + std::ssize(steps) / 2;
  std::ranges::nth_element(steps, middle);
  return std::ranges::count_if(steps, [&](double step) {
    return std::abs(step - *middle) <= step_tolerance * std::abs(*middle);
  });
}

struct FormatCandidate {
  std::string_view format;
  std::vector<double> steps;
  Index regular_count = 0;
};

// The formats in which all times are valid, the most regular first.
std::vector<FormatCandidate> list_valid_formats(const FileTimes& records, const TimeAxis& axis,
                                                const ReadOptions& options) {
  std::vector<FormatCandidate> candidates;
  const bool has_unit = records.front().axis.seconds.has_value();
  // Below 100 there is no carry.
  if (std::ranges::all_of(join_times(records), [](double time) { return time < 100; })) return {};
  for (const std::string_view format : packed_formats) {
    const bool contradicts_order =
        options.day_first && format.starts_with(*options.day_first ? 'M' : 'D');
    if (format == "YYYY" || contradicts_order || (has_unit && !format.starts_with("YYYY")))
      continue;
    const PackedDecoder decoder(format, axis, true);
    std::vector<double> steps = compute_decoded_steps(
        records, [&](double value) { return decoder.decode(value); },
        is_date_format(format) ? infinity : seconds_per_day);
    if (steps.empty()) continue;
    const Index regular_count = count_regular_steps(steps);
    candidates.push_back({format, std::move(steps), regular_count});
  }
  std::ranges::stable_sort(candidates, std::greater(), &FormatCandidate::regular_count);
  return candidates;
}

bool are_proportional(const std::vector<double>& a, const std::vector<double>& b) {
  return std::ranges::equal(a, b, [&](double x, double y) {
    return std::abs(x * b[0] / (y * a[0]) - 1) <= step_tolerance;
  });
}

// Empty if the times are plain numbers.
std::string_view infer_format(const FileTimes& records, const TimeAxis& axis,
                              const ReadOptions& options) {
  const std::vector<FormatCandidate> candidates = list_valid_formats(records, axis, options);
  if (candidates.empty()) return {};
  const FormatCandidate& best = candidates.front();
  const FileTimeInfo& first = records.front();
  const auto make_error = [&](const std::string& other) {
    return InputError("{} in {} may be packed as {} or be {}; give --time-format with one of these",
                      first.attributes.name, first.path, get_format_name(best.format), other);
  };
  const std::vector<double> plain_steps = compute_decoded_steps(records, std::identity());
  const Index plain_count = count_regular_steps(plain_steps);
  const auto is_regular = [&](Index count) { return 5 * count >= 4 * std::ssize(plain_steps); };
  const bool is_significant = std::ssize(plain_steps) >= min_significant_count;
  const bool is_named_date =
      is_date_format(best.format) && lower_case(first.attributes.name).contains("date");
  const bool is_tied = candidates.size() > 1 && candidates[1].regular_count == best.regular_count;
  const bool has_full_year = best.format.starts_with("YYYY");

  if (best.regular_count <= plain_count || !(is_regular(best.regular_count) || is_significant)) {
    if (best.regular_count < plain_count && is_regular(plain_count)) return {};
    if (first.axis.seconds || best.format == "YYYY.MM") return {};
    if (has_full_year) return best.format;
    // Without a carry, the format changes only the unit and the epoch.
    if (are_proportional(best.steps, plain_steps)) {
      return is_named_date && !is_tied && first.attributes.default_units.empty() ? best.format : "";
    }
    if (!is_named_date && (is_regular(plain_count) || !is_significant)) return {};
    if (!is_named_date) throw make_error("a plain number");
  }
  if (!has_full_year && is_date_format(best.format) && is_tied) {
    throw make_error(get_format_name(candidates[1].format));
  }
  return best.format;
}

// That of the option or the units, which must be understood.
std::string_view find_required_format(const FileTimeInfo& record, const ReadOptions& options) {
  const std::string& text = options.time_format ? *options.time_format : record.attributes.units;
  const std::string_view format = find_declared_format(text);
  if (format.empty() && options.time_format) {
    throw InputError(
        "--time-format must be number or a format such as YYYYMMDD, YYDDD or HHMMSS; got '{}'",
        text);
  }
  if (format.empty() && text.contains(" as %")) {
    throw InputError("{} in {}: the time format '{:.60}' is not understood", record.attributes.name,
                     record.path, text);
  }
  return format;
}

}  // namespace

void unwrap_midnight(FileTimeInfo& record) {
  std::vector<double> last(std::max<std::size_t>(record.labels.size(), 1), -infinity);
  std::vector<double> days(last.size(), 0);
  for (Index t = 0; t < record.count; ++t) {
    const Index j = record.label_of.empty() ? 0 : record.label_of[t];
    const double time = record.times[t];
    if (time < last[j] - seconds_per_day / 2 && last[j] <= seconds_per_day) ++days[j];
    last[j] = time;
    record.times[t] += days[j] * seconds_per_day;
  }
}

void decode_packed_times(std::vector<FileTimeInfo>& records, const ReadOptions& options,
                         Notes& notes) {
  const FileTimeInfo& first = records.front();
  const auto is_numeric = [](const FileTimeInfo& record) {
    return !record.times.empty() && !record.axis.has_dates() && !record.attributes.name.empty();
  };
  if (options.time_format == "number" || !std::ranges::all_of(records, is_numeric)) return;
  std::string_view format = find_required_format(first, options);
  const std::string& calendar = first.attributes.calendar;
  const TimeAxis dates = make_time_axis(
      first.path,
      {first.attributes.name, "seconds since 1970-01-01",
       calendar.empty() || lower_case(calendar) == "none" ? "proleptic_gregorian" : calendar},
      {});
  if (format.empty()) {
    // A name may describe another representation, so it counts only if the values fit it.
    format = find_declared_format(first.attributes.name + ',' + first.attributes.long_name);
    const PackedDecoder decoder(format, dates, false);
    if (format.size() <= 4 || std::ranges::any_of(join_times(records), [&](double time) {
          return is_gap(decoder.decode(time));
        })) {
      format = infer_format(records, dates, options);
      if (format.empty()) {
        for (FileTimeInfo& record : records) {
          if (!record.attributes.default_units.empty())
            record.axis = parse_time_axis(record.attributes.default_units);
        }
        return;
      }
      notes.push_back(
          fmt::format("{} is read as {}; if it holds plain numbers, give --time-format number",
                      first.attributes.name, get_format_name(format)));
    }
  }
  const PackedDecoder decoder(format, dates, false);
  for (FileTimeInfo& record : records) {
    for (double& time : record.times) {
      const double seconds = decoder.decode(time);
      if (is_gap(seconds)) {
        throw InputError("{} in {}: {} is not a valid {}", record.attributes.name, record.path,
                         time, get_format_name(format));
      }
      time = seconds;
    }
    record.needs_unit = is_date_format(format);
    const std::string name = record.axis.name;
    record.axis = record.needs_unit ? dates : parse_time_axis("seconds");
    record.axis.name = name;
    if (!record.needs_unit) unwrap_midnight(record);
  }
}

}  // namespace bayesdyn::reading
