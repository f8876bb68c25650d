#include "io/read/text/column_sample.hpp"

#include <array>
#include <map>
#include <numeric>
#include <ranges>

#include "io/dates.hpp"
#include "io/words.hpp"

namespace bayesdyn::reading {

bool are_uniform(const std::vector<double>& steps) {
  if (steps.size() < min_trend_steps) return false;
  const double least = std::ranges::min(steps);
  const auto is_least = [&](double step) { return step <= least * (1 + 1e-3); };
  if (10 * std::ranges::count_if(steps, is_least) >= 9 * std::ssize(steps)) return true;
  const double spread = std::ranges::max(steps) - least;
  const double mean = std::reduce(steps.begin(), steps.end()) / static_cast<double>(steps.size());
  double drift = 0;
  const auto stays_straight = [&](double step) {
    return std::abs(drift += step - mean) <= 1.5 * spread;
  };
  return steps.size() >= 24 && spread <= least / 2 && std::ranges::all_of(steps, stays_straight);
}

bool are_irregular(const std::vector<double>& steps) {
  if (steps.size() < 3 * min_trend_steps) return false;
  const auto values = RealVector::Map(steps.data(), std::ssize(steps)).array().log().eval();
  const Index count = values.size() - 1;
  return (values.tail(count) - values.head(count)).square().sum() >
         (values - values.mean()).square().sum();
}

ColumnSample::ColumnSample(const CsvDialect& dialect, const std::vector<Columns::Role>& roles)
    : dialect_(dialect), roles_(roles) {
  kinds_.reserve(dialect.width());
  for (Index c = 0; c < dialect.width(); ++c) kinds_.push_back(classify_column(c));
}

CellKind ColumnSample::classify_column(Index column) const {
  std::array<Index, 6> counts{};
  const auto count = [&](CellKind kind) -> Index& { return counts[static_cast<int>(kind)]; };
  std::map<std::string, std::string_view> first_by_suffix;
  for (const Cells& row : dialect_.sample) {
    const std::string_view cell = row[column];
    const CellKind kind = classify_cell(cell);
    ++count(kind);
    if (kind != CellKind::text || is_letter(cell[0]) || std::ranges::none_of(cell, is_digit))
      continue;
    std::string suffix(cell);
    std::erase_if(suffix, [](char c) { return is_digit(c) || "+-.,"sv.contains(c); });
    if (first_by_suffix.try_emplace(suffix, cell).first->second != cell) ++count(CellKind::number);
  }
  for (const CellKind kind : {CellKind::date, CellKind::clock}) {
    if (count(kind) > count(CellKind::number)) return kind;
  }
  for (const CellKind kind : {CellKind::complex, CellKind::number, CellKind::text}) {
    if (count(kind) > 0) return kind;
  }
  return CellKind::gap;
}

std::optional<Index> ColumnSample::find_named(std::initializer_list<std::string_view> names) const {
  const auto is_requested = [&](Index c) {
    const std::string& name = dialect_.names[c];
    return !name.empty() && !is_digit(name.back()) && is_one_of(lower_case(name), names);
  };
  return find_unassigned(is_requested);
}

std::optional<Index> ColumnSample::find_kind(CellKind kind) const {
  return find_unassigned([&](Index c) { return kinds_[c] == kind; });
}

std::vector<double> ColumnSample::compute_steps(Index column, double sign) const {
  std::vector<double> steps;
  std::map<std::string_view, double> last;
  for (const Cells& row : dialect_.sample) {
    if (std::ranges::all_of(row, &std::string_view::empty)) continue;
    const double now = sign * parse_number(row[column], dialect_.decimal_mark).value_or(gap);
    const auto [before, first] = last.try_emplace(trajectory_ ? row[*trajectory_] : "", now);
    if (first) continue;
    if (!(now > before->second)) return {};
    steps.push_back(now - std::exchange(before->second, now));
  }
  return steps;
}

bool ColumnSample::is_counter(Index column) const {
  const std::vector<double> steps = compute_steps(column);
  return 2 * std::ranges::count(steps, 1.0) > std::ssize(steps);
}

std::vector<Index> ColumnSample::get_integers(Index column, Index low, Index high) const {
  std::vector<Index> values;
  for (const Cells& row : dialect_.sample) {
    if (std::ranges::all_of(row, &std::string_view::empty)) continue;
    const std::optional<Index> value = parse_integer(strip_zero_fraction(row[column]));
    if (!value || *value < low || *value > high) return {};
    values.push_back(*value);
  }
  return values;
}

std::size_t ColumnSample::get_packed_clock_width(Index column) const {
  const std::vector<Index> values = get_integers(column, 0, 240'000);
  const auto is_valid = [](Index value) { return value % 100 < 60 && value / 100 % 100 < 60; };
  if (values.empty() || !std::ranges::all_of(values, is_valid)) return 0;
  const Index largest = std::ranges::max(values);
  const auto get_length = [&](const Cells& row) { return row[column].size(); };
  const std::size_t length = std::ranges::max(dialect_.sample | std::views::transform(get_length));
  return largest <= 24 && length <= 2 ? 2 : largest <= 2400 && length <= 4 ? 4 : 6;
}

bool ColumnSample::has_repeats(Index column) const {
  const auto get_cell = [&](const Cells& row) { return row[column]; };
  return std::ranges::adjacent_find(dialect_.sample, {}, get_cell) != dialect_.sample.end();
}

bool ColumnSample::holds_days(Index column) const {
  if (kinds_[column] == CellKind::date) {
    return std::ranges::none_of(dialect_.sample,
                                [&](const Cells& row) { return row[column].contains(':'); });
  }
  return kinds_[column] == CellKind::number && holds_compact_dates(column);
}

bool ColumnSample::holds_compact_dates(Index column) const {
  return std::ranges::all_of(dialect_.sample, [&](const Cells& row) {
    const std::string_view day = row[column].substr(0, row[column].find('.'));
    return row[column].empty() ||
           (day.size() == 8 && parse_integer(day) > 18'000'000 && parse_date(day));
  });
}

bool ColumnSample::holds_serial_dates(Index column) const {
  const auto first = parse_number(dialect_.sample.front()[column], dialect_.decimal_mark);
  return lower_case(dialect_.names[column]).contains("date") && first > 10'000 && first < 80'000;
}

bool ColumnSample::rises_between_restarts(Index column) const {
  std::vector<double> steps;
  double previous = gap;
  for (const Cells& row : dialect_.sample) {
    const double value = parse_number(row[column], dialect_.decimal_mark).value_or(gap);
    if (value > previous) steps.push_back(value - previous);
    previous = value;
  }
  // A sawtooth signal falls more than twice.
  return steps.size() + 3 >= dialect_.sample.size() && steps.size() >= 3 * min_trend_steps &&
         are_uniform(steps);
}

bool ColumnSample::only_rises(Index column) const {
  std::size_t rise_count = 0;
  double previous = gap;
  for (const Cells& row : dialect_.sample) {
    const double value = parse_number(row[column], dialect_.decimal_mark).value_or(previous);
    if (value < previous) return compute_steps(column).size() >= min_trend_steps;
    if (std::exchange(previous, value) < value) ++rise_count;
  }
  return rise_count >= min_trend_steps;
}

bool ColumnSample::is_row_label(Index column) const {
  if (!dialect_.has_header || dialect_.required < 2) return false;
  const std::string name = lower_case(dialect_.names[column]);
  if (column == 0 && is_one_of(name, {"", "unnamed: 0"})) return true;
  if (name.starts_with("iter") || name.ends_with("step") || name.ends_with("counter")) {
    return is_counter(column) || are_uniform(compute_steps(column));
  }
  return is_one_of(name,
                   {"#", "index", "id", "row", "no", "no.", "nr", "record", "sample", "frame"}) &&
         is_counter(column);
}

}  // namespace bayesdyn::reading
