#pragma once

#include "bayesdyn/io/dataset.hpp"
#include "command.hpp"

namespace bayesdyn {

/// Adds the options that all commands with input data share. One of them is "input", the list of
/// files, to which the command should send its positional arguments.
void add_input_options(po::options_description& options);

/// Reads the data that those options select, and prints the reader's notes. Collective.
Dataset read_input(const Invocation& call);

}  // namespace bayesdyn
