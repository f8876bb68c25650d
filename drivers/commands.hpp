#pragma once

#include "command.hpp"

namespace bayesdyn {

Command baseline_command();
Command dmd_command();
Command export_command();
Command fit_command();
Command lfm_command();
Command predict_command();
Command report_command();
Command simulate_command();
Command summary_command();
Command vmf_command();

/// In the order of the help.
inline std::vector<Command> all_commands() {
  return {
      fit_command(), predict_command(), summary_command(), report_command(),   export_command(),
      lfm_command(), dmd_command(),     vmf_command(),     baseline_command(), simulate_command(),
  };
}

}  // namespace bayesdyn
