#pragma once

#include <filesystem>
#include <string>

#include "bayesdyn/parallel/comm.hpp"

namespace bayesdyn::reading {

/// Such as "1.25 GB".
std::string format_size(double bytes);

/// The least memory limit of a process's control groups, of version 1 or 2, and of their ancestors.
/// `membership` lists the groups, and their hierarchies are mounted under `mount`.
double read_cgroup_limit(const std::filesystem::path& membership,
                         const std::filesystem::path& mount);

/// What one process may use: the least of the machine's memory and its job's and its own limits.
double memory_limit();

/// Throws InputError, with the size needed, if `what` cannot fit in this process.
void require_memory(double bytes, std::string_view what);

}  // namespace bayesdyn::reading
