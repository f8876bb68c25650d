#pragma once

#include <optional>
#include <string>
#include <vector>

namespace bayesdyn::reading {

/// The paths in the order of the numbers in them, so that 0.01 comes before 2 and 2 before 10. If
/// they differ in more than numbers, they keep their order.
std::vector<std::string> sort_paths_numerically(std::vector<std::string> paths);

/// The number that tells the paths apart, if there is just one.
std::optional<std::vector<double>> extract_path_numbers(const std::vector<std::string>& paths);

/// Whether that number has a fraction, as the times in the names of snapshots do.
bool are_named_by_fractions(const std::vector<std::string>& paths);

/// More files than this, of one shape, are as likely to be snapshots as stretches of time.
inline constexpr std::size_t max_segment_file_count = 16;

}  // namespace bayesdyn::reading
