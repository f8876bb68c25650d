#pragma once

#include <string>

/// Options' values with units. Each function throws an InputError that names `option`.
namespace bayesdyn {

/// From 90, 90s, 45m, 12h or 2d, or from SLURM's MM:SS, H:MM:SS and D-H:MM:SS.
double seconds_from(const char* option, const std::string& text);

/// From 500M, 2G or 1.5GB, in powers of 1024 as in SLURM; a bare number is in megabytes.
double bytes_from(const char* option, const std::string& text);

}  // namespace bayesdyn
