#include "io/read/array_parts.hpp"
#include "io/read/choice.hpp"
#include "io/read/conventions.hpp"
#include "io/read/file_order.hpp"
#include "io/read/formats.hpp"
#include "io/read/grid.hpp"
#include "io/read/memory.hpp"
#include "io/read/mesh_coordinates.hpp"
#include "io/read/readers.hpp"
#include "io/read/weights.hpp"

namespace bayesdyn::reading {
namespace {

// Dimensions may be renamed, but not permuted.
bool have_same_shape(const std::vector<Dimension>& a, const std::vector<Dimension>& b) {
  const bool is_transposed =
      !std::ranges::equal(a, b, {}, &Dimension::name, &Dimension::name) &&
      std::ranges::is_permutation(a, b, {}, &Dimension::name, &Dimension::name);
  return !is_transposed && std::ranges::equal(a, b, {}, &Dimension::size, &Dimension::size);
}

// What the headers say: the same on every rank.
class SeriesMetadata {
 public:
  SeriesMetadata(const Comm& comm, const std::vector<std::string>& paths,
                 const ReadOptions& options)
      : comm_(comm),
        paths_(paths),
        options_(options),
        first_file_(read_catalog(paths.front(), options)) {
    names_ = options.variables;
    if (names_.empty())
      names_ = {select_default_variable(first_file_, options, paths.size() > 1).name};
    parts_.resize(names_.size());
    records_.resize(names_.size());
    sources_.resize(names_.size());
    grids_.resize(names_.size());
    add_file(first_file_);
    for (std::size_t i = 1; i < paths.size(); ++i) add_file(read_catalog(paths[i], options));
    for (std::size_t q = 0; q < names_.size(); ++q) add_schedule(q);
    merge_grids();
    if (names_.size() == 1 && layout.dimensions.size() == 1)
      layout.channels = read_labels(*sources_[0], layout.dimensions[0].name);
    for (std::size_t q = 0; q < names_.size(); ++q) {
      const Catalog& file = *sources_[q];
      add_quantity(comm, file, *file.find(names_[q]), layout);
    }
    if (first_file_.mesh) add_mesh(comm, *first_file_.mesh, layout);
  }

  [[nodiscard]] const Catalog& first_file() const { return first_file_; }
  [[nodiscard]] const std::vector<std::vector<ArrayPart>>& parts() const { return parts_; }

  Layout layout;
  Timeline timeline;
  Notes notes;
  bool complex = false;
  std::vector<FileVersion> versions;  // Of the files that the inputs name.

 private:
  [[noreturn]] static void throw_missing_variable(const Catalog& file, const std::string& name) {
    for (const auto& [object, cause] : file.unreadable) {
      if (("/" + object).ends_with(name.starts_with('/') ? name : "/" + name))
        throw InputError("cannot open {} in {}: {}", object, file.path, cause);
    }
    std::vector<const Variable*> all;
    all.reserve(file.variables.size());
    for (const Variable& variable : file.variables) all.push_back(&variable);
    throw InputError("{} has no numeric variable {}; it holds {}", file.path, name,
                     format_variable_list(all));
  }

  // Stacked variables may each have files of their own.
  void add_file(const Catalog& file) {
    versions.append_range(file.versions);
    bool used = false;
    for (std::size_t q = 0; q < names_.size(); ++q) {
      const Variable* variable = file.find(names_[q]);
      if (variable == nullptr) continue;
      used = true;
      if (!sources_[q]) sources_[q] = file;
      add_part(file, *variable, q);
    }
    if (!used) throw_missing_variable(file, names_.front());
  }

  void add_part(const Catalog& file, const Variable& variable, std::size_t quantity) {
    if (variable.size() == 0) {
      throw InputError("{} in {} is empty: it is {}", variable.name, file.path,
                       format_shape(variable.dimensions));
    }
    TimeSource source = find_time_source(file, variable, options_, paths_.size() > 1);
    if (source.assumed && paths_.size() > 1) resolve_series_kind(variable, source);
    if (source.assumed && paths_.size() == 1 && quantity == 0 && variable.long_axes() > 1 &&
        detect_format(LocalFile(file.path)) != Format::npy) {
      notes.push_back(
          fmt::format("time is taken as the last axis of {} ({}); if it is not, give --time-axis",
                      variable.name, format_shape(variable.dimensions)));
    }
    if (!options_.time_axis && source.times != nullptr && source.axis && reference_.empty() &&
        !variable.has_named_dimensions() &&
        std::ranges::count(variable.shape(), variable.dimensions[*source.axis].size) > 1) {
      notes.push_back(
          fmt::format("{} fits several axes of {} ({}), and the last is taken; if that is wrong, "
                      "give --time-axis",
                      source.times->name, variable.name, format_shape(variable.dimensions)));
    }
    if (file.mesh && source.axis && variable.dimensions[*source.axis].name != "time") {
      throw InputError("--time-axis cannot be an axis of the mesh in {}", file.path);
    }
    check_size(file, variable, source);
    const Grid grid{get_cell_dimensions(variable, source.axis),
                    source.axis.value_or(variable.has_named_dimensions() ? 0 : variable.axes())};
    if (reference_.empty()) {
      reference_ = fmt::format("{} in {}", variable.name, file.path);
      complex = variable.element.complex;
      layout.dimensions = grid.dimensions;
      layout.time_position = grid.time_position;
    }
    if (parts_[quantity].empty()) {
      grids_[quantity] = grid;
    } else if (!have_same_shape(grid.dimensions, grids_[quantity].dimensions)) {
      throw InputError("{} in {} has snapshots of {}, but in {} of {}", variable.name, file.path,
                       format_shape(grid.dimensions), sources_[quantity]->path,
                       format_shape(grids_[quantity].dimensions));
    }
    if (&file != &first_file_) require_same_order(file, variable, first_file_, layout);
    if (variable.element.complex != complex) {
      throw InputError("only one of {} and {} in {} is complex", reference_, variable.name,
                       file.path);
    }
    const std::string units = sources_[quantity]->find(names_[quantity])->text("units");
    if (variable.text("units") != units) {
      throw InputError("{} is in '{}' in {}, but in '{}' in {}", variable.name, units,
                       sources_[quantity]->path, variable.text("units"), file.path);
    }
    parts_[quantity].push_back({file.path, variable.name, variable.shape(), source.axis, {}});
    records_[quantity].push_back(read_time_info(file, variable, source, options_));
  }

  // Quantities of different shapes keep their own grids, whose dimensions must not conflict.
  void merge_grids() {
    // On a mesh, points and cells differ even if their counts agree.
    const auto is_common = [&](const Grid& grid) {
      return first_file_.mesh ? grid.dimensions == layout.dimensions
                              : have_same_shape(grid.dimensions, layout.dimensions);
    };
    if (std::ranges::all_of(grids_, is_common)) return;
    layout.dimensions.clear();
    for (std::size_t q = 0; q < grids_.size(); ++q) {
      for (Dimension& dimension : grids_[q].dimensions) {
        const auto known = std::ranges::find(layout.dimensions, dimension.name, &Dimension::name);
        if (known != layout.dimensions.end() && *known == dimension) continue;
        if (known != layout.dimensions.end()) dimension.name += fmt::format("_{}", q + 1);
        layout.dimensions.push_back(dimension);
      }
    }
    layout.grids = grids_;
  }

  // A matrix without names may be a stretch of time, or one snapshot of a grid. The shapes in many
  // files of the first kind usually differ, but only the user can be sure.
  void resolve_series_kind(const Variable& variable, TimeSource& source) {
    if (options_.separate_runs) return;
    if (!snapshot_files_) {
      snapshot_files_ = are_named_by_fractions(paths_);
      if (!*snapshot_files_ && paths_.size() > max_segment_file_count &&
          variable.dimensions.back().size > 1) {
        throw InputError(
            "it is unclear whether each of these {} files of {} is one snapshot (--time-axis none) "
            "or a stretch of time (--time-axis -1)",
            paths_.size(), format_shape(variable.dimensions));
      }
      notes.emplace_back(*snapshot_files_
                             ? "each file is taken as one snapshot; if not, give --time-axis"
                             : "time is taken as each file's last axis; if each is one snapshot, "
                               "give --time-axis none");
    }
    if (*snapshot_files_) source.axis.reset();
  }

  // Refuses impossible claims before anything of their size is made.
  void check_size(const Catalog& file, const Variable& variable, const TimeSource& source) {
    const std::string what =
        fmt::format("{} in {} ({})", variable.name, file.path, format_shape(variable.dimensions));
    const double bytes = variable.size() * 8 * static_cast<double>(variable.element.parts());
    const bool streamed = !file.mesh && variable.open()->access().cheap;
    const bool cut = options_.cuts_time();
    const double times =
        source.axis ? static_cast<double>(variable.dimensions[*source.axis].size) : 1;
    // What does not fit is decoded in slabs, but each may take as long as the whole.
    constexpr double max_memory_multiple = 50;
    const double share = (cut && bytes < 0x1p60 ? bytes / times : bytes) / comm_.size();
    if (!streamed && share > max_memory_multiple * memory_limit()) require_memory(share, what);
    constexpr double bytes_per_time = 100;
    require_memory(bytes_per_time * times, "the time axis of " + what);
  }

  void add_schedule(std::size_t quantity) {
    if (parts_[quantity].empty()) throw_missing_variable(first_file_, names_[quantity]);
    Notes repeated;
    SnapshotIndex schedule = build_snapshot_index(std::move(records_[quantity]), options_,
                                                  quantity == 0 ? notes : repeated);
    for (Index t = 0; t < schedule.timeline.size(); ++t) {
      const Origin origin = schedule.origins[t];
      parts_[quantity][origin.record].moves.push_back({origin.snapshot, t});
    }
    std::erase_if(parts_[quantity], [](const ArrayPart& part) { return part.moves.empty(); });
    for (ArrayPart& part : parts_[quantity]) std::ranges::sort(part.moves, {}, &Move::from);
    if (quantity == 0) {
      timeline = std::move(schedule.timeline);
      layout.time = std::move(schedule.axis);
      layout.trajectories = std::move(schedule.trajectories);
    } else if (schedule.timeline.size() != timeline.size() ||
               schedule.axis.units() != layout.time.units() ||
               (schedule.timeline.times - timeline.times).lpNorm<Eigen::Infinity>() >
                   1e-6 * timeline.step()) {
      throw InputError("{} and {} cannot be stacked, because their times differ", names_.front(),
                       names_[quantity]);
    }
  }

  const Comm& comm_;
  const std::vector<std::string>& paths_;
  const ReadOptions& options_;
  Catalog first_file_;
  std::vector<std::string> names_;
  // By quantity: its first file, and its parts and their records.
  std::vector<std::optional<Catalog>> sources_;
  std::vector<std::vector<ArrayPart>> parts_;
  std::vector<std::vector<FileTimeInfo>> records_;
  std::vector<Grid> grids_;
  std::string reference_;
  std::optional<bool> snapshot_files_;
};

template <class S>
Dataset make_dataset(const Comm& comm, SeriesMetadata& series, const ReadOptions& options,
                     std::vector<FileVersion> versions) {
  versions.append_range(series.versions);
  const RowRange range = even_share(comm, series.layout.rows());
  RowWeightsAndMask marks =
      read_weights_and_mask(comm, series.layout, range, options, &series.first_file());
  std::vector<Index> starts = series.layout.get_quantity_starts();
  starts.push_back(series.layout.rows());
  const ArrayParts parts{series.parts(), std::move(starts), series.timeline.size(), options};
  RowReader<S> reader = all_or_throw(comm, [&] { return make_row_reader<S>(comm, parts); });
  reader.versions = std::move(versions);
  Snapshots<S> snapshots =
      make_snapshots(comm, std::move(reader), range, std::move(series.timeline), std::move(marks),
                     options, series.notes);
  return {std::move(snapshots), std::move(series.layout), std::move(series.notes)};
}

}  // namespace

Dataset read_arrays(const Comm& comm, const std::vector<std::string>& paths,
                    const ReadOptions& options) {
  const std::vector<FileVersion> versions(paths.begin(), paths.end());
  std::optional<SeriesMetadata> series;
  all_or_throw(comm, [&] { series.emplace(comm, paths, options); });
  return series->complex ? make_dataset<Complex>(comm, *series, options, versions)
                         : make_dataset<double>(comm, *series, options, versions);
}

}  // namespace bayesdyn::reading
