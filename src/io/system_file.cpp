#include "bayesdyn/io/system_file.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <nlohmann/json.hpp>
#include <set>

#include "bayesdyn/core/error.hpp"
#include "io/local_file.hpp"

namespace bayesdyn {
namespace {

using Value = nlohmann::ordered_json;

constexpr Index max_system_bytes = 16 << 20;
constexpr int max_system_depth = 4;  // The object, a list of matrices, a matrix, a row.
constexpr Index max_skew_size = 16;
constexpr std::array<std::string_view, 8> system_members{
    "drift", "multiplicative", "additive", "offset", "basis", "forces", "observed", "comment"};

// The members under their lower-case names, without those that are null or empty.
Value read_members(const std::string& text) {
  std::set<std::string> seen;
  const auto check = [&](int depth, Value::parse_event_t event, Value& value) {
    if (depth > max_system_depth) throw InputError("its lists are nested too deeply");
    if (depth == 0 ? event == Value::parse_event_t::array_start
                   : event == Value::parse_event_t::object_start) {
      throw InputError("it must be one object {{...}} whose members are numbers, words or lists");
    }
    if (event != Value::parse_event_t::key) return true;
    const std::string name = boost::to_lower_copy(value.get<std::string>());
    if (!std::ranges::contains(system_members, name)) {
      throw InputError("'{:.60}' is not one of {}", name, fmt::join(system_members, ", "));
    }
    if (!seen.insert(name).second) throw InputError("'{}' is given twice", name);
    return true;
  };
  Value parsed;
  try {
    parsed = Value::parse(text, check, true, true);
  } catch (const Value::exception& error) {
    const std::string_view what = error.what();
    throw InputError("it is not valid JSON: {:.200}", what.substr(what.find(']') + 2));
  }
  if (!parsed.is_object()) throw InputError("it must be one object {{...}}");
  Value members = Value::object();
  for (auto& [name, value] : parsed.items()) {
    const auto is_empty = [](const Value& item) { return item.is_array() && item.empty(); };
    if (value.is_null() || (value.is_array() && std::ranges::all_of(value, is_empty))) continue;
    if (value.is_string()) value = boost::to_lower_copy(value.get<std::string>());
    members[boost::to_lower_copy(name)] = std::move(value);
  }
  return members;
}

std::string shown(const Value& value) {
  return fmt::format("{:.40}", value.dump(-1, ' ', true, Value::error_handler_t::replace));
}

// A list of rows or, if `flat` allows it, a list of numbers as one column.
RealMatrix parse_matrix(const Value& rows, const std::string& name, bool flat = false) {
  if (!rows.is_array() || rows.empty() || (!flat && !rows[0].is_array())) {
    throw InputError("{} must be a list of rows, not {}", name, shown(rows));
  }
  flat = !rows[0].is_array();
  const Index width = flat ? 1 : std::ssize(rows[0]);
  if (std::max(std::ssize(rows), width) > lfm::max_states) {
    throw InputError("{} has over {} rows or columns", name, lfm::max_states);
  }
  RealMatrix matrix(rows.size(), width);
  for (Index i = 0; i < matrix.rows(); ++i) {
    if (!flat && (!rows[i].is_array() || std::ssize(rows[i]) != width)) {
      throw InputError("row {} of {} must be a list of {} numbers, like the first", i + 1, name,
                       width);
    }
    for (Index j = 0; j < width; ++j) {
      const Value& entry = flat ? rows[i] : rows[i][j];
      if (!entry.is_number() && !entry.is_null()) {
        throw InputError("row {} of {} holds {}, which is not a number", i + 1, name, shown(entry));
      }
      matrix(i, j) = entry.is_null() ? lfm::unknown : entry.get<double>();
    }
  }
  return matrix;
}

std::vector<RealMatrix> parse_matrices(const Value& list, const std::string& name,
                                       Index max_count) {
  if (!list.is_array() || !list[0].is_array() || list[0].empty() || !list[0][0].is_array()) {
    throw InputError("'{}' must be a list of matrices, each a list of rows", name);
  }
  if (std::ssize(list) > max_count)
    throw InputError("'{}' lists over {} matrices", name, max_count);
  std::vector<RealMatrix> matrices;
  for (const Value& rows : list) {
    matrices.push_back(parse_matrix(rows, fmt::format("{} matrix {}", name, matrices.size() + 1)));
  }
  return matrices;
}

Index whole_number(const Value& value, std::string_view name, Index least, Index max_count) {
  const double number = value.is_number() ? value.get<double>() : gap;
  if (!(number >= double(least) && number <= double(max_count)) || number != std::floor(number)) {
    throw InputError("'{}' takes whole numbers from {} to {}, not {}", name, least, max_count,
                     shown(value));
  }
  return static_cast<Index>(number);
}

std::vector<RealMatrix> basis_of(const Value& value) {
  if (!value.is_string()) return parse_matrices(value, "basis", lfm::max_unknowns);
  for (Index n = 2; n <= max_skew_size; ++n) {
    if (value == fmt::format("so{}", n) || value == fmt::format("so({})", n)) {
      return lfm::skew_basis(n);
    }
  }
  throw InputError("the basis {} is unknown: name so2 to so{}, or list matrices", shown(value),
                   max_skew_size);
}

// What the members give in full; `complete` makes matrices of the words.
lfm::System given_members(const Value& members) {
  lfm::System system;
  const auto listed = [&](const char* name) {
    return members.contains(name) && !members[name].is_string();
  };
  if (listed("drift")) system.drift = parse_matrix(members["drift"], "the drift matrix");
  if (listed("additive"))
    system.additive = parse_matrix(members["additive"], "the additive matrix", true);
  if (listed("offset")) {
    const RealMatrix offset = parse_matrix(members["offset"], "the offset", true);
    if (offset.cols() != 1) throw InputError("the offset must be a list of numbers");
    system.offset = offset;
  }
  if (members.contains("multiplicative")) {
    system.multiplicative =
        parse_matrices(members["multiplicative"], "multiplicative", lfm::max_forces);
  }
  if (members.contains("basis")) system.basis = basis_of(members["basis"]);
  if (!members.contains("observed")) return system;
  if (!members["observed"].is_array()) throw InputError("'observed' must be a list of states");
  for (const Value& state : members["observed"]) {
    system.observed.push_back(whole_number(state, "observed", 0, lfm::max_states - 1));
  }
  return system;
}

std::string word_of(const Value& members, const char* name, const std::vector<std::string>& words) {
  if (!members.contains(name) || !members[name].is_string()) return "";
  auto word = members[name].get<std::string>();
  if (std::ranges::contains(words, word)) return word;
  throw InputError("'{}' must be a list or \"{}\", not {}", name, fmt::join(words, "\" or \""),
                   shown(members[name]));
}

void complete(const Value& members, Index d, lfm::System& system) {
  const RealMatrix learned = RealMatrix::Constant(d, d, lfm::unknown);
  const RealMatrix diagonal = learned.diagonal().asDiagonal();
  const Index forces = members.contains("forces")
                           ? whole_number(members["forces"], "forces", 1, lfm::max_forces)
                           : 0;
  const std::string drift = word_of(members, "drift", {"decay", "learn"});
  const std::string additive = word_of(members, "additive", {"learn", "diagonal"});
  if (drift == "decay") system.drift = diagonal;
  if (system.drift.rows() == 0) {
    system.drift = drift == "learn" || !system.basis.empty() ? learned : RealMatrix::Zero(d, d);
  }
  const Index given = std::ssize(system.multiplicative);
  if (additive == "diagonal") system.additive = diagonal;
  if (additive == "learn")
    system.additive.setConstant(d, std::max<Index>(forces - given, 1), lfm::unknown);
  if (word_of(members, "offset", {"learn"}) == "learn" ||
      (!members.contains("offset") && !drift.empty() && system.additive.size() > 0)) {
    system.offset = learned.col(0);
  }
  if (!system.basis.empty() && given == 0) {
    if (forces == 0 && system.additive.size() == 0) {
      throw InputError("a 'basis' needs 'forces', the number of forces to learn");
    }
    system.multiplicative.assign(std::max<Index>(forces - system.additive.cols(), 0), learned);
  }
  system.shared_forces = forces > 0 && forces == given && forces == system.additive.cols();
  if (forces > 0 && forces != system.forces()) {
    throw InputError("'forces' is {}, but the matrices describe {}", forces, system.forces());
  }
}

Value rows_of(const RealMatrix& matrix) {
  Value rows = Value::array();
  for (Index i = 0; i < matrix.rows(); ++i) {
    const RealVector row = matrix.row(i);
    rows.push_back(std::vector(row.begin(), row.end()));
  }
  return rows;
}

}  // namespace

lfm::System parse_system(const std::string& text, Index channels) {
  const Value members = read_members(text);
  lfm::System system = given_members(members);
  Index states = channels;
  if (system.offset.size() > 0) states = system.offset.size();
  if (system.additive.size() > 0) states = system.additive.rows();
  if (!system.basis.empty()) states = system.basis.front().rows();
  if (!system.multiplicative.empty()) states = system.multiplicative.front().rows();
  if (system.drift.rows() > 0) states = system.drift.rows();
  if (states > lfm::max_states) {
    throw InputError("a system has at most {} states, but the data have {} channels",
                     lfm::max_states, channels);
  }
  complete(members, states, system);
  return system;
}

lfm::System read_system(const std::string& path, Index channels) {
  const LocalFile file(path);
  try {
    if (file.size() > max_system_bytes)
      throw InputError("it is over {} MB", max_system_bytes >> 20);
    lfm::System system = parse_system(file.read_up_to(0, file.size()), channels);
    system.validate(channels);
    return system;
  } catch (const InputError& error) {
    throw InputError("in the system file {}: {}", path, error.what());
  }
}

std::string system_json(const lfm::System& system) {
  Value json{{"drift", rows_of(system.drift)}};
  for (const RealMatrix& matrix : system.multiplicative)
    json["multiplicative"].push_back(rows_of(matrix));
  if (system.additive.size() > 0) json["additive"] = rows_of(system.additive);
  if (system.offset.size() > 0)
    json["offset"] = std::vector(system.offset.begin(), system.offset.end());
  for (const RealMatrix& matrix : system.basis) json["basis"].push_back(rows_of(matrix));
  json["forces"] = system.forces();
  if (!system.observed.empty()) json["observed"] = system.observed;
  return json.dump();
}

}  // namespace bayesdyn
