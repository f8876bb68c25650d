#include "io/read/text/month_table.hpp"

#include <map>

#include "core/order.hpp"
#include "io/dates.hpp"
#include "io/read/text/cells.hpp"
#include "io/read/text/lines.hpp"
#include "io/words.hpp"

namespace bayesdyn::reading {
namespace {

constexpr Index month_count = 12;

std::optional<Index> parse_year(std::string_view cell) {
  const std::optional<Index> year = parse_integer(strip_zero_fraction(cell));
  return year >= 0 && year <= 9999 ? year : std::nullopt;
}

bool is_month_name(const std::string& name, Index month) {
  const std::optional<Date> date = parse_date("1 " + name + " 2000");
  return parse_integer(name) == month || (date && date->month == month && date->day == 1);
}

struct MonthColumns {
  Index year = 0;
  std::vector<Index> months = consecutive(month_count, 1);
};

std::optional<MonthColumns> find_month_columns(const CsvDialect& dialect) {
  if (!dialect.has_header) {
    if (dialect.width() != month_count + 1) return {};
    std::vector<Index> years;
    for (const Cells& row : dialect.sample) {
      if (classify_cell(row.back()) == CellKind::number)
        years.push_back(parse_year(row[0]).value_or(0));
    }
    const auto is_jump = [](Index a, Index b) { return b != a + 1; };
    if (years.size() < 2 || years[0] < 1600 || years.back() > 2200 ||
        std::ranges::adjacent_find(years, is_jump) != years.end())
      return {};
    return MonthColumns{};
  }
  const auto is_year_name = [](const std::string& name) {
    return is_one_of(lower_case(name), {"year", "yr", "yyyy"});
  };
  MonthColumns columns{std::ranges::find_if(dialect.names, is_year_name) - dialect.names.begin()};
  for (Index month = 0; month < month_count; ++month) {
    const auto found = std::ranges::find_if(
        dialect.names, [&](const std::string& name) { return is_month_name(name, month + 1); });
    if (found == dialect.names.end()) return {};
    columns.months[month] = found - dialect.names.begin();
  }
  // Numbers name months only in a table of years, and only twelve of them.
  const bool is_numbered = parse_integer(dialect.names[columns.months[0]]).has_value();
  if (is_numbered &&
      (columns.year == dialect.width() || std::ranges::contains(dialect.names, "13")))
    return {};
  if (columns.year == dialect.width()) columns.year = std::ranges::min(columns.months) - 1;
  return columns.year < 0 ? std::nullopt : std::optional(columns);
}

}  // namespace

std::shared_ptr<const Bytes> unfold_month_table(const Bytes& text, const CsvDialect& dialect,
                                                const ReadOptions& options, Notes& notes) {
  if (options.time_axis || !options.columns.empty() || !options.drop_columns.empty() ||
      !options.variables.empty())
    return nullptr;
  const std::optional<MonthColumns> columns = find_month_columns(dialect);
  if (!columns) return nullptr;

  std::map<Index, double> values;  // By the month's count from year 0.
  std::optional<double> marker;
  Index line_number = dialect.data_line;
  for (LineReader reader(text, dialect.data_offset, text.size()); const auto line = reader.next();
       ++line_number) {
    const Cells cells = split_cells(*line, dialect.delimiter);
    const Index count = std::ranges::count_if(
        columns->months, [&](Index column) { return column < std::ssize(cells); });
    if (cells.size() == 1 && !marker) marker = parse_number(cells[0], dialect.decimal_mark);
    const std::optional<Index> year = count > 0 && columns->year < std::ssize(cells)
                                          ? parse_year(cells[columns->year])
                                          : std::nullopt;
    // The range of years may stand above the table, and a marker, headers and credits below it.
    const bool is_row = count == month_count && columns->year < std::ssize(cells) &&
                        classify_cell(cells[columns->months[0]]) == CellKind::number;
    if (is_comment(*line) || (!is_row && (!year || (values.empty() && count == 1)))) continue;
    if (!year || values.contains(month_count * *year)) {
      throw InputError("{}, line {}: {} is {}", text.name(), line_number,
                       quote_cell(cells[columns->year]), year ? "a repeated year" : "not a year");
    }
    for (Index month = 0; month < month_count; ++month) {
      const Index column = columns->months[month];
      const std::string_view cell = column < std::ssize(cells) ? cells[column] : "";
      const std::optional<double> value = parse_number(cell, dialect.decimal_mark);
      if (value ? std::isinf(*value)
                : !is_missing_token(cell) && !std::ranges::contains(dialect.missing_tokens, cell)) {
        throw InputError("{}, line {}, column {}: {} is not a finite number", text.name(),
                         line_number, column + 1, quote_cell(cell));
      }
      values[month_count * *year + month] = value.value_or(gap);
    }
  }
  std::string table = "date;value\n";
  for (const auto& [month, value] : values) {
    std::string number = fmt::format("{}", value == marker ? gap : value);
    std::ranges::replace(number, '.', options.decimal_mark.value_or('.'));
    table +=
        fmt::format("{:04}-{:02}-01;{}\n", month / month_count, month % month_count + 1, number);
  }
  notes.push_back(fmt::format(
      "columns {} to {} are taken as the months of one series; --columns reads them as channels",
      std::ranges::min(columns->months) + 1, std::ranges::max(columns->months) + 1));
  return std::make_shared<MemoryBytes>(text.name(), std::move(table));
}

}  // namespace bayesdyn::reading
