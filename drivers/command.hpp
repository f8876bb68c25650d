#pragma once

#include <boost/program_options.hpp>
#include <optional>
#include <string>
#include <vector>

#include "bayesdyn/core/progress.hpp"
#include "bayesdyn/io/output_file.hpp"
#include "progress_display.hpp"

namespace bayesdyn {

namespace po = boost::program_options;

enum class ExitStatus { done = 0, failed = 1, bad_input = 2, not_converged = 3, stopped = 4 };

using TableOf = std::string (*)(const std::string& json);

/// One run of a command: its options, and the terminal. Only the first rank prints.
class Invocation {
 public:
  Invocation(const Comm& comm, po::variables_map values);

  [[nodiscard]] const Comm& comm() const { return comm_; }

  /// Whether the user gave the option, on the command line or in the --config file.
  [[nodiscard]] bool has(const std::string& name) const;
  template <class T>
  [[nodiscard]] T get(const std::string& name) const {
    return values_[name].as<T>();
  }
  template <class T>
  [[nodiscard]] std::optional<T> given(const std::string& name) const {
    return has(name) ? std::optional(get<T>(name)) : std::nullopt;
  }
  /// The position of the option's value among `words`, or an InputError.
  [[nodiscard]] int choice(const std::string& name, const std::vector<std::string>& words) const;
  /// The entries of an option that may be repeated, or hold several with commas between them.
  [[nodiscard]] std::vector<std::string> list(const std::string& name) const;
  /// The same, as numbers, or an InputError.
  [[nodiscard]] std::vector<double> numbers(const std::string& name) const;
  /// The value of --seed (see `add_seed_option`).
  [[nodiscard]] std::uint64_t seed() const;

  /// The value of -o, or an InputError.
  [[nodiscard]] std::string output_name() const;
  /// Every option value that may name a file, other than -o. No output may replace one.
  [[nodiscard]] std::vector<std::string> inputs() const;
  /// The checked netCDF file that -o names, or null without -o. Collective.
  [[nodiscard]] std::unique_ptr<OutputFile> result_output() const;
  /// The options that decide the result, defaults included, in the form that --config reads.
  [[nodiscard]] std::string recorded_options() const;

  [[nodiscard]] Progress progress() const;
  /// Since the command started.
  [[nodiscard]] double seconds() const { return clock_.seconds(); }

  /// To standard output.
  void print(std::string_view text) const;
  /// The JSON object under --json, and otherwise the table that `table_of` makes of it.
  void print_summary(const std::string& json, TableOf table_of) const;
  /// The same, with the seconds of these phases and of the whole run.
  void print_timed(const std::string& json, TableOf table_of,
                   std::vector<std::pair<std::string, double>> phases = {}) const;
  /// One line to standard error.
  void note(std::string_view text) const;

 private:
  const Comm& comm_;
  po::variables_map values_;
  Stopwatch clock_;
  mutable ProgressDisplay display_;
};

struct Command {
  std::string_view name;
  std::string_view summary;    ///< One line, for the list of commands.
  std::string_view arguments;  ///< What follows the name in the usage line.
  std::string_view details;    ///< Whole lines.
  std::vector<std::string_view> examples;
  /// The option that takes the arguments without a name. It is a list if it is "input".
  const char* positional;
  /// Adds the command's options. All commands also get --config, --json, --quiet and --help.
  void (*add_options)(po::options_description& options);
  ExitStatus (*run)(const Invocation& call);
};

/// A value whose place in the help is marked by `name`.
template <class T>
po::typed_value<T>* value(const char* name) {
  return po::value<T>()->value_name(name);
}

/// The same, with a default.
template <class T>
po::typed_value<T>* value(const char* name, const T& fallback) {
  return value<T>(name)->default_value(fallback, fmt::format("{}", fallback));
}

void add_output_option(po::options_description& options, const char* description);
void add_seed_option(po::options_description& options);

}  // namespace bayesdyn
