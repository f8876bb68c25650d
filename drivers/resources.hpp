#pragma once

#include "bayesdyn/io/dataset.hpp"
#include "command.hpp"

namespace bayesdyn {

/// Adds --threads and --memory.
void add_resource_options(po::options_description& options);

/// Puts them into effect. Collective.
void apply_resource_options(const Invocation& call);

/// Limits the memory for the dataset's gappy rows, and returns the bytes that every rank has to
/// spare. Throws InputError if reducing the data cannot fit in memory. Collective.
double plan_memory(const Comm& comm, Dataset& dataset);

}  // namespace bayesdyn
