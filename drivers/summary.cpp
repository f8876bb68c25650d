#include "commands.hpp"
#include "result_kinds.hpp"

namespace bayesdyn {
namespace {

void add_summary_options(po::options_description& options) {
  options.add_options()("options", po::bool_switch(),
                        "print the options of the run instead, in the form that --config reads");
}

ExitStatus run_summary(const Invocation& call) {
  const OpenedResult result = open_result(call);
  if (call.get<bool>("options")) {
    call.print(result.header.options);
  } else {
    call.print_summary(result.header.summary, result.kind.table);
  }
  return ExitStatus::done;
}

}  // namespace

Command summary_command() {
  return {"summary",
          "Print a result",
          "RESULT.nc",
          "Prints again what the command that wrote the result printed, without its timings.\n",
          {"bayesdyn summary wake-fit.nc --json"},
          "result",
          add_summary_options,
          run_summary};
}

}  // namespace bayesdyn
