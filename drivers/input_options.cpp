#include "input_options.hpp"

#include <boost/algorithm/string.hpp>
#include <boost/lexical_cast/try_lexical_convert.hpp>

#include "bayesdyn/io/read.hpp"

namespace bayesdyn {
namespace {

SnapshotSlice slice_from(const std::string& text) {
  std::vector<std::string> parts;
  boost::split(parts, text, boost::is_any_of(":"));
  const auto malformed = [&] {
    return InputError("--snapshots takes FIRST:LAST or FIRST:LAST:STRIDE, not '{}'", text);
  };
  if (parts.size() < 2 || parts.size() > 3) throw malformed();
  parts.resize(3);
  const auto part = [&](std::size_t i) -> std::optional<Index> {
    boost::trim(parts[i]);
    if (parts[i].empty()) return {};
    Index value = 0;
    if (!boost::conversion::try_lexical_convert(parts[i], value)) throw malformed();
    return value;
  };
  return {part(0).value_or(1), part(1), part(2).value_or(1)};
}

ReadOptions read_options(const Invocation& call) {
  ReadOptions options;
  options.variables = call.list("variable");
  options.columns = call.list("columns");
  options.drop_columns = call.list("drop-columns");
  options.time_axis = call.given<std::string>("time-axis");
  options.dt = call.given<double>("dt");
  options.time_unit = call.given<std::string>("time-unit");
  options.time_format = call.given<std::string>("time-format");
  options.from = call.given<std::string>("from");
  options.to = call.given<std::string>("to");
  if (call.has("snapshots")) options.snapshots = slice_from(call.get<std::string>("snapshots"));
  options.weights = call.given<std::string>("weights");
  options.mask = call.given<std::string>("mask");
  options.guess_missing = !call.has("missing");
  for (const std::string& word : call.list("missing")) {
    if (word == "none") continue;
    if (double value = 0; boost::conversion::try_lexical_convert(word, value)) {
      options.missing.push_back(value);
    } else {
      options.missing_tokens.push_back(word);
    }
  }
  options.separate_runs = call.get<bool>("separate-runs");
  options.times_from_names = call.get<bool>("times-from-names");
  if (call.has("date-order")) options.day_first = call.choice("date-order", {"dmy", "mdy"}) == 0;
  if (call.has("decimal")) {
    options.decimal_mark = call.choice("decimal", {"point", "comma"}) == 0 ? '.' : ',';
  }
  return options;
}

}  // namespace

void add_input_options(po::options_description& options) {
  const auto word = [](const char* name) { return value<std::string>(name); };
  const auto words = [](const char* name) { return value<std::vector<std::string>>(name); };
  po::options_description group("Input", 100);
  auto add = group.add_options();
  add("input", words("FILE"),
      "NumPy, netCDF, HDF5, MATLAB, VTK XML or text; several files form a series");
  add("variable", words("NAME,..."), "variables to read; several are stacked into one state");
  add("columns", words("NAME,..."), "table columns to keep: names, patterns ('gyro_*') or 2-7");
  add("drop-columns", words("NAME,..."), "table columns to leave out");
  add("time-axis", word("AXIS"),
      "the time axis, by position from 0 or by name; 'none' if each file is one snapshot");
  add("dt", value<double>("STEP"), "the interval between snapshots");
  add("time-unit", word("UNIT"), "names the unit of time, or converts times whose unit is known");
  add("time-format", word("FORMAT"),
      "how numeric times are packed, such as YYMMDD or HHMMSS, or number if they are not");
  add("from", word("TIME"), "the first time to keep, as a number or a date");
  add("to", word("TIME"), "the last time to keep");
  add("snapshots", word("A:B[:STRIDE]"), "keep snapshots A to B, counting from 1");
  add("weights", word("SOURCE"), "cell volumes: VARIABLE, FILE, FILE:VARIABLE or cos-latitude");
  add("mask", word("SOURCE"), "leave out cells where this variable or file is 0");
  add("missing", words("VALUE,..."),
      "the values or text that mark gaps, such as -9999 or MM, or none");
  add("separate-runs", po::bool_switch(), "each file is a trajectory of its own");
  add("times-from-names", po::bool_switch(), "the numbers in snapshot files' names are times");
  add("date-order", word("dmy|mdy"), "how to read 01/02/2024, if no date in the table settles it");
  add("decimal", word("point|comma"), "how to read 1,234, if no number in the table settles it");
  options.add(group);
}

Dataset read_input(const Invocation& call) {
  Dataset dataset =
      read_dataset(call.comm(), call.get<std::vector<std::string>>("input"), read_options(call));
  for (const std::string& note : dataset.notes) call.note(note);
  return dataset;
}

}  // namespace bayesdyn
