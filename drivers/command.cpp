#include "command.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <boost/lexical_cast/try_lexical_convert.hpp>
#include <charconv>
#include <sstream>

#include "bayesdyn/io/memory.hpp"
#include "bayesdyn/report/summaries.hpp"

namespace bayesdyn {
namespace {

template <class T>
const T* value_if(const po::variable_value& value) {
  return boost::any_cast<T>(&value.value());
}

std::vector<std::string> words_of(const po::variable_value& value) {
  if (const auto* words = value_if<std::vector<std::string>>(value)) return *words;
  if (const auto* word = value_if<std::string>(value)) return {*word};
  if (const auto* count = value_if<Index>(value)) return {fmt::to_string(*count)};
  if (const auto* number = value_if<double>(value)) return {fmt::to_string(*number)};
  if (const auto* flag = value_if<bool>(value); flag != nullptr && *flag) return {"true"};
  return {};
}

}  // namespace

Invocation::Invocation(const Comm& comm, po::variables_map values)
    : comm_(comm), values_(std::move(values)) {}

bool Invocation::has(const std::string& name) const {
  return values_.count(name) > 0 && !values_[name].defaulted();
}

int Invocation::choice(const std::string& name, const std::vector<std::string>& words) const {
  const auto word = get<std::string>(name);
  const auto found = std::ranges::find(words, word);
  if (found == words.end()) {
    throw InputError("--{} takes {} or {}, not '{}'", name,
                     fmt::join(words.begin(), words.end() - 1, ", "), words.back(), word);
  }
  return static_cast<int>(found - words.begin());
}

std::vector<std::string> Invocation::list(const std::string& name) const {
  std::vector<std::string> entries;
  for (const std::string& text : words_of(values_[name])) {
    std::istringstream stream(text + ',');
    for (std::string entry; std::getline(stream, entry, ',');) {
      boost::trim(entry);
      if (entry.empty()) throw InputError("--{} '{}' has an empty entry", name, text);
      entries.push_back(entry);
    }
  }
  return entries;
}

std::vector<double> Invocation::numbers(const std::string& name) const {
  std::vector<double> values;
  for (const std::string& word : list(name)) {
    if (!boost::conversion::try_lexical_convert(word, values.emplace_back())) {
      throw InputError("--{} takes numbers, not '{}'", name, word);
    }
  }
  return values;
}

std::uint64_t Invocation::seed() const {
  const auto text = get<std::string>("seed");
  std::uint64_t seed = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), seed);
  if (error != std::errc() || *end != '\0') {
    throw InputError("--seed takes a whole number from 0 to 2^64 - 1, not '{}'", text);
  }
  return seed;
}

std::string Invocation::output_name() const {
  if (!has("output")) throw InputError("no output file was given: add -o FILE");
  return get<std::string>("output");
}

std::vector<std::string> Invocation::inputs() const {
  std::vector<std::string> names;
  for (const auto& [name, value] : values_) {
    if (name == "output" || name == "checkpoint") continue;
    for (const std::string& word : words_of(value)) {
      names.push_back(word);
      names.push_back(word.substr(0, word.rfind(':')));  // FILE:VARIABLE
    }
  }
  return names;
}

std::unique_ptr<OutputFile> Invocation::result_output() const {
  if (!has("output")) return nullptr;
  auto output = std::make_unique<OutputFile>(comm_, output_name(), inputs());
  for (const char* extension : {".csv", ".npy", ".html", ".json", ".mat", ".txt"}) {
    if (output->extension() != extension) continue;
    throw InputError("a result is a netCDF file, so {} should end in .nc", output->name());
  }
  return output;
}

std::string Invocation::recorded_options() const {
  constexpr std::array incidental{"output",     "config",          "json",   "quiet",
                                  "threads",    "memory",          "resume", "time-limit",
                                  "checkpoint", "checkpoint-every"};
  std::string text;
  for (const auto& [name, value] : values_) {
    if (std::ranges::contains(incidental, name)) continue;
    for (const std::string& word : words_of(value)) text += fmt::format("{} = {}\n", name, word);
  }
  return text;
}

Progress Invocation::progress() const {
  Progress progress;
  if (comm_.is_root() && !get<bool>("quiet")) {
    progress =
        Progress([this](std::string_view phase, double done) { display_.show(phase, done); });
  }
  progress.set_memory_check([this](std::string_view what, double fixed, double rows) {
    require_room(comm_, memory_room(comm_), {fixed, rows}, what);
  });
  return progress;
}

void Invocation::print(std::string_view text) const {
  display_.clear();
  if (comm_.is_root()) fmt::print("{}", text);
}

void Invocation::print_summary(const std::string& json, TableOf table_of) const {
  print(get<bool>("json") ? json + '\n' : table_of(json));
}

void Invocation::print_timed(const std::string& json, TableOf table_of,
                             std::vector<std::pair<std::string, double>> phases) const {
  phases.emplace_back("total", seconds());
  print_summary(with_seconds(json, phases), table_of);
}

void Invocation::note(std::string_view text) const {
  display_.clear();
  if (comm_.is_root()) fmt::print(stderr, "note: {}\n", text);
}

void add_output_option(po::options_description& options, const char* description) {
  options.add_options()("output,o", value<std::string>("FILE"), description);
}

void add_seed_option(po::options_description& options) {
  options.add_options()("seed", value<std::string>("N", "1"), "the seed of all random numbers");
}

}  // namespace bayesdyn
