#include "io/read/conventions.hpp"

#include <set>

#include "io/dates.hpp"
#include "io/read/gather.hpp"
#include "io/read/text/cells.hpp"
#include "io/read/text/lines.hpp"
#include "io/words.hpp"

namespace bayesdyn::reading {
namespace {

Variable convert_dates(const Variable& text, const std::string& path) {
  std::string calendar = text.text("calendar");
  if (calendar.empty()) calendar = "proleptic_gregorian";
  const TimeAxis axis = parse_time_axis("seconds since 1970-01-01", calendar);
  std::vector<double> times;
  for (const std::string& entry : text.read_strings()) {
    const std::optional<Date> date = parse_date(entry);
    const std::optional<double> time =
        date && !date->is_order_ambiguous ? date_to_time(axis, *date) : std::nullopt;
    if (!time) {
      throw InputError("{} in {}: {} is not a date like 2024-01-31 13:05", text.name, path,
                       quote_cell(entry));
    }
    times.push_back(*time);
  }
  Variable variable = make_memory_variable(text.name, text.dimensions, times);
  variable.attributes = {
      {"units", axis.units()}, {"calendar", axis.calendar}, {"standard_name", "time"}};
  variable.holds_converted_dates = true;
  return variable;
}

}  // namespace

bool is_time_name(std::string_view name) {
  const std::string lower = lower_case(name);
  return name == "t" || lower.starts_with("time") || lower.ends_with("_time") ||
         is_one_of(lower, {"tt", "ts", "tspan", "tvec", "t_vec"});
}

GeographicAxis get_geographic_axis(const Variable& variable) {
  const std::string units = lower_case(variable.text("units"));
  const std::string name = lower_case(variable.base_name());
  const std::string standard_name = variable.text("standard_name");
  const bool is_angle = units.starts_with("deg");
  if (standard_name == "latitude" ||
      (is_angle && (units.ends_with("north") || units.ends_with('n'))))
    return GeographicAxis::latitude;
  if (standard_name == "longitude" ||
      (is_angle && (units.ends_with("east") ||
                    is_one_of(units, {"degree_e", "degrees_e", "degreee", "degreese"}))))
    return GeographicAxis::longitude;
  if (is_one_of(name, {"lat", "latitude"})) return GeographicAxis::latitude;
  return is_one_of(name, {"lon", "longitude"}) ? GeographicAxis::longitude : GeographicAxis::none;
}

void convert_text_dates(Catalog& file) {
  for (const Variable& text : file.text_variables) {
    const std::string name = lower_case(text.base_name());
    if (text.axes() > 1 || text.size() == 0 ||
        !(is_time_name(name) || is_one_of(name, {"date", "dates", "datetime", "xtime"}) ||
          text.text("standard_name") == "time"))
      continue;
    try {
      file.variables.push_back(convert_dates(text, file.path));
    } catch (const InputError& error) {
      if (text.axes() == 0) continue;
      // The error is raised only if no numeric variable gives the times.
      Variable& variable = file.variables.emplace_back(text);
      variable.attributes.clear();
      variable.is_auxiliary = true;
      variable.open = [error]() -> std::shared_ptr<const Array> { throw error; };
    }
  }
}

std::vector<std::string> read_labels(const Catalog& file, const std::string& dimension) {
  const auto is_along = [&](const Variable& variable) {
    return variable.axes() == 1 && variable.dimensions[0].name == dimension;
  };
  const auto has_role = [&](const Variable& variable) {
    return is_along(variable) && !variable.text("cf_role").empty();
  };
  const auto is_coordinate = [&](const Variable& variable) {
    return is_along(variable) && variable.base_name() == dimension;
  };
  auto text = std::ranges::find_if(file.text_variables, has_role);
  if (text == file.text_variables.end())
    text = std::ranges::find_if(file.text_variables, is_coordinate);
  std::vector<std::string> labels;
  if (text != file.text_variables.end()) {
    labels = text->read_strings();
  } else if (const auto ids = std::ranges::find_if(file.variables, has_role);
             ids != file.variables.end()) {
    for (const double id : read_values(*ids, 0, ids->dimensions[0].size))
      labels.push_back(fmt::format("{}", id));
  }
  std::set<std::string_view> seen{""};
  for (std::string& label : labels) {
    label = to_valid_utf8(trimmed(label));
    if (!seen.insert(label).second) return {};
  }
  return labels;
}

}  // namespace bayesdyn::reading
