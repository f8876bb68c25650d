#pragma once

#include "command.hpp"

namespace bayesdyn {

/// Runs the command that the arguments after the program's name ask for. Collective.
ExitStatus run_command_line(const Comm& comm, const std::vector<std::string>& arguments);

}  // namespace bayesdyn
