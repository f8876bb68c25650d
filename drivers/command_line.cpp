#include "command_line.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>

#include "bayesdyn/core/version.hpp"
#include "commands.hpp"
#include "resources.hpp"

namespace bayesdyn {
namespace {

constexpr unsigned help_width = 100;

std::string program_help() {
  std::string text =
      "bayesdyn learns the dynamics behind snapshots, and says how sure it is.\n\n"
      "Usage: [mpirun -n RANKS] bayesdyn COMMAND [OPTIONS]\n\nCommands:\n";
  for (const Command& command : all_commands()) {
    text += fmt::format("  {:<10}{}\n", command.name, command.summary);
  }
  return text +
         "\n`bayesdyn COMMAND --help` describes a command; `bayesdyn --version` gives the version."
         "\n\nExample:\n"
         "  bayesdyn simulate waves --grid 40x60 --gaps 0.2 -o waves.nc\n"
         "  mpirun -n 2 bayesdyn fit waves.nc -o waves-fit.nc\n"
         "  bayesdyn report waves-fit.nc -o waves.html\n\n"
         "Exit status: 0 done, 2 bad input or options, 3 written but not converged,\n"
         "4 stopped at a checkpoint, 1 otherwise.\n";
}

po::options_description options_of(const Command& command) {
  po::options_description options("Options", help_width);
  command.add_options(options);
  po::options_description general("General", help_width);
  add_resource_options(general);
  auto add = general.add_options();
  add("config", value<std::string>("FILE"),
      "read options from lines 'name = value'; the command line overrides them");
  add("json", po::bool_switch(), "print one JSON object instead of the table");
  add("quiet,q", po::bool_switch(), "show no progress");
  add("help,h", po::bool_switch(), "print this help");
  options.add(general);
  return options;
}

std::string command_help(const Command& command) {
  std::ostringstream text;
  text << "Usage: bayesdyn " << command.name << ' ' << command.arguments << " [OPTIONS]\n\n"
       << command.details << '\n'
       << options_of(command) << (command.examples.size() > 1 ? "\nExamples:\n" : "\nExample:\n");
  for (const std::string_view example : command.examples) text << "  " << example << '\n';
  return text.str();
}

void store_config(const std::string& path, const po::options_description& options,
                  po::variables_map& values) {
  constexpr std::uintmax_t largest = 1 << 24;
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) throw InputError("cannot read --config {}: {}", path, error.message());
  if (size > largest) throw InputError("--config {} is larger than 16 MB", path);
  std::ifstream file(path);
  std::string text(size, '\0');
  if (!file.read(text.data(), std::ssize(text))) throw InputError("cannot read --config {}", path);
  std::istringstream lines(text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0));
  try {
    po::store(po::parse_config_file(lines, options), values);
  } catch (const po::error& failure) {
    throw InputError("in --config {}: {:.300}", path, failure.what());
  }
}

po::variables_map parse(const Command& command, const std::vector<std::string>& arguments) {
  po::options_description options = options_of(command);
  const bool several = std::string_view(command.positional) == "input";
  if (options.find_nothrow(command.positional, false) == nullptr) {
    options.add_options()(command.positional, po::value<std::string>());
  }
  po::positional_options_description positional;
  positional.add(command.positional, several ? -1 : 1);
  // An abbreviation that works today would become ambiguous with the next new option.
  constexpr int style =
      po::command_line_style::default_style & ~po::command_line_style::allow_guessing;

  po::variables_map values;
  try {
    po::store(po::command_line_parser(arguments)
                  .options(options)
                  .positional(positional)
                  .style(style)
                  .run(),
              values);
  } catch (const po::too_many_positional_options_error&) {
    throw InputError("too many arguments; the usage is: bayesdyn {} {} [OPTIONS]", command.name,
                     command.arguments);
  } catch (const po::error& error) {
    throw InputError("{}; see bayesdyn {} --help", error.what(), command.name);
  }
  if (values.count("config") > 0) store_config(values["config"].as<std::string>(), options, values);
  if (values.count(command.positional) == 0) {
    throw InputError("no {} was given; the usage is: bayesdyn {} {} [OPTIONS]", command.positional,
                     command.name, command.arguments);
  }
  po::notify(values);
  return values;
}

Command find_command(const std::string& name) {
  for (const Command& command : all_commands()) {
    if (command.name == name) return command;
  }
  throw InputError("there is no command '{}'; bayesdyn --help lists them", name);
}

bool asks_for_help(const std::string& word) { return word == "--help" || word == "-h"; }

}  // namespace

ExitStatus run_command_line(const Comm& comm, const std::vector<std::string>& arguments) {
  if (arguments.empty()) throw InputError("no command was given; bayesdyn --help lists them");
  const auto print = [&](const std::string& text) {
    if (comm.is_root()) fmt::print("{}", text);
    return ExitStatus::done;
  };
  const std::string& first = arguments.front();
  const std::vector<std::string> rest(arguments.begin() + 1, arguments.end());
  if (first == "--version") return print(fmt::format("bayesdyn {}\n", version()));
  if (first == "help" || asks_for_help(first)) {
    return print(rest.empty() ? program_help() : command_help(find_command(rest.front())));
  }
  const Command command = find_command(first);
  if (std::ranges::any_of(rest, asks_for_help)) return print(command_help(command));
  const Invocation call(comm, all_or_throw(comm, [&] { return parse(command, rest); }));
  apply_resource_options(call);
  return command.run(call);
}

}  // namespace bayesdyn
