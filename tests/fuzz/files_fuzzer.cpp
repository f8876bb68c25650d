// Reads arbitrary bytes as a file that starts with BAYESDYN_SIGNATURE. Form feeds divide a table
// into a series of files. Anything but a consistent dataset or an InputError is a failure.

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "bayesdyn/io/read.hpp"

namespace bayesdyn {
namespace {

// They depend on the length alone, so that seeds are ordinary files.
ReadOptions options_for(std::size_t size) {
  ReadOptions options;
  const std::size_t choice = size % 16;
  if (choice == 1) options.time_axis = "0";
  if (choice == 2) options.time_axis = "none";
  if (choice == 3) options.snapshots = {2, 5, 2};
  if (choice == 4) options.dt = 0.5;
  if (choice == 5) options.to = "2024-01";
  if (choice == 6) options.weights = "y";
  if (choice == 7) options.time_unit = "ms";
  if (choice == 9) options.columns = {"2", "*"};
  if (choice == 10) options.decimal_mark = ',';
  if (choice == 11) options.separate_runs = true;
  if (std::string_view(BAYESDYN_SIGNATURE) == "<") options.variables = {"U", "p"};
  return options;
}

std::vector<std::string> write_files(std::string_view bytes) {
  constexpr std::size_t max_file_count = 4;
  const bool is_table = std::string_view(BAYESDYN_SIGNATURE).empty();
  std::vector<std::string> paths;
  do {
    const std::size_t end = is_table ? std::min(bytes.find('\f'), bytes.size()) : bytes.size();
    paths.push_back(std::filesystem::temp_directory_path() /
                    fmt::format("bayesdyn-fuzz-{}-{}", getpid(), paths.size()));
    std::ofstream(paths.back(), std::ios::binary) << bytes.substr(0, end);
    bytes.remove_prefix(std::min(end + 1, bytes.size()));
  } while (!bytes.empty() && paths.size() < max_file_count);
  return paths;
}

void read_and_check(const std::vector<std::string>& paths, const ReadOptions& options) {
  const Dataset dataset = read_dataset(Comm(), paths, options);
  const auto check = [&](const auto& data) {
    if (data.source->rows() != dataset.layout.rows()) std::abort();
    for_each_block(*data.source, [&](Index /*first*/, const auto& block) {
      if (block.rows() != data.timeline.size()) std::abort();
    });
  };
  std::visit(check, dataset.snapshots);
}

}  // namespace
}  // namespace bayesdyn

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  if (!bytes.starts_with(BAYESDYN_SIGNATURE)) return -1;
  const std::vector<std::string> paths = bayesdyn::write_files(bytes);
  try {
    bayesdyn::read_and_check(paths, bayesdyn::options_for(size));
  } catch (const bayesdyn::InputError&) {
    // A refusal is a proper answer.
  }
  for (const std::string& path : paths) std::filesystem::remove(path);
  return 0;
}
