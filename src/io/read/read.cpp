#include "bayesdyn/io/read.hpp"

#include <set>

#include "io/read/file_order.hpp"
#include "io/read/formats.hpp"
#include "io/read/readers.hpp"
#include "io/read/real_part.hpp"
#include "io/read/snapshot_index.hpp"
#include "io/read/text/lines.hpp"
#include "io/read/text/sample.hpp"

namespace bayesdyn {
namespace {

void validate(const ReadOptions& options) {
  if (options.dt && !(*options.dt > 0 && *options.dt < infinity)) {
    throw InputError("--dt must be positive and finite, not {}", *options.dt);
  }
  const SnapshotSlice& slice = options.snapshots;
  if (slice.first < 1 || slice.stride < 1 || slice.last.value_or(slice.first) < slice.first) {
    throw InputError("--snapshots counts from 1, and needs FIRST ≤ LAST and a positive STRIDE");
  }
  std::set<std::string> names;
  for (const std::string& name : options.variables) {
    if (!names.insert(name).second) throw InputError("--variable names {} twice", name);
  }
}

bool are_tables(const std::vector<std::string>& paths) {
  if (paths.empty()) throw InputError("no input file was given");
  std::set<std::filesystem::path> seen;
  std::optional<bool> tables;
  for (const std::string& path : paths) {
    if (!seen.insert(local_path(path)).second) throw InputError("{} is named twice", path);
    const bool table = reading::detect_format(LocalFile(path)) == reading::Format::text;
    if (table != tables.value_or(table)) {
      throw InputError("only one of {} and {} is a text table", paths.front(), path);
    }
    tables = table;
  }
  return *tables;
}

// A run that stopped before its first step leaves only a header.
void remove_empty_tables(std::vector<std::string>& paths, reading::Notes& notes) {
  std::vector<std::string> kept;
  for (const std::string& path : paths) {
    if (reading::has_only_comments(*reading::open_text(path))) {
      notes.push_back(fmt::format("{} holds only comments, and is left out", path));
    } else {
      kept.push_back(path);
    }
  }
  if (!kept.empty()) paths = std::move(kept);
}

Dataset read_files(const Comm& comm, const std::vector<std::string>& paths,
                   const ReadOptions& options, reading::Notes& notes) {
  validate(options);
  const bool tables = all_or_throw(comm, [&] { return are_tables(paths); });
  std::vector<std::string> ordered = reading::sort_paths_numerically(paths);
  if (!tables) {
    if (!options.columns.empty() || !options.drop_columns.empty()) {
      throw InputError("{} is not a text table, so it has no columns to choose", paths.front());
    }
    return reading::read_arrays(comm, ordered, options);
  }
  all_or_throw(comm, [&] { remove_empty_tables(ordered, notes); });
  if (auto cloud = reading::read_point_cloud(comm, ordered, options)) return std::move(*cloud);
  if (!all_or_throw(comm, [&] { return reading::are_snapshot_tables(ordered, options); })) {
    return reading::read_tables(comm, ordered, options);
  }
  ReadOptions as_snapshots = options;
  as_snapshots.time_axis = "none";
  return reading::read_arrays(comm, ordered, as_snapshots);
}

}  // namespace

Dataset read_dataset(const Comm& comm, const std::vector<std::string>& paths,
                     const ReadOptions& options) {
  const std::vector<FileVersion> versions(paths.begin(), paths.end());
  reading::Notes notes;
  Dataset dataset = read_files(comm, paths, options, notes);
  all_or_throw(comm, [&] { std::ranges::for_each(versions, &FileVersion::require_unchanged); });
  dataset.notes.append_range(notes);
  reading::drop_zero_imaginary_parts(comm, dataset);
  std::visit([&](auto& data) { data.variable_starts = dataset.layout.get_quantity_starts(); },
             dataset.snapshots);
  return dataset;
}

}  // namespace bayesdyn
