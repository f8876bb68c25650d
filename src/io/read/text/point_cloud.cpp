// A series of tables with one snapshot in each, as PIV programs and ParaView write them. Each rank
// parses an even share of the files, and they exchange the values.

#include "io/read/file_order.hpp"
#include "io/read/memory.hpp"
#include "io/read/readers.hpp"
#include "io/read/text/cells.hpp"
#include "io/read/text/column_names.hpp"
#include "io/read/text/lines.hpp"
#include "io/read/text/parser.hpp"
#include "io/read/text/row_store.hpp"
#include "io/read/weights.hpp"
#include "io/words.hpp"

namespace bayesdyn::reading {
namespace {

// The name and unit in "U [m/s]", "U (m/s)" or "X mm".
Quantity split_unit(const std::string& name) {
  const std::size_t open = name.find_last_of("([");
  if (open != std::string::npos && open > 0 && ")]"sv.contains(name.back())) {
    return {std::string(trimmed(name.substr(0, open))),
            name.substr(open + 1, name.size() - open - 2),
            {}};
  }
  const std::size_t blank = name.rfind(' ');
  const std::string unit = blank == std::string::npos ? "" : name.substr(blank + 1);
  if (!unit.contains('/') && !is_one_of(unit, {"m", "cm", "mm", "um", "px", "pixel", "pixels"}))
    return {name, "", {}};
  return {name.substr(0, blank), unit, {}};
}

struct AxisName {
  Index axis = 0;
  bool is_certain = false;  // A bare x may also be a channel of an accelerometer.
};

std::optional<AxisName> parse_axis_name(const std::string& name) {
  std::string word = lower_case(split_unit(name).name);
  std::erase_if(word, [](char c) { return !is_letter(c) && !is_digit(c); });
  if (is_one_of(word, {"lon", "longitude", "lat", "latitude"}))
    return AxisName{word[1] == 'o' ? 0 : 1};
  for (Index axis = 0; axis < 3; ++axis) {
    const std::string letter(1, "xyz"[axis]);
    if (word == letter) return AxisName{axis};
    for (const std::string stem :
         {"points", "point", "coordinate", "coordinates", "coord", "cellcenters"}) {
      if (is_one_of(word, {stem + letter, letter + stem, stem + std::to_string(axis)}))
        return AxisName{axis, true};
    }
  }
  return {};
}

// Of a column whose positive values mark the valid points.
bool is_validity_name(const std::string& name) {
  return is_one_of(lower_case(name), {"chc", "valid", "isvalid", "vtkvalidpointmask"});
}

struct SnapshotTable {
  std::string path;
  std::shared_ptr<const Bytes> text;
  CsvDialect dialect;

  SnapshotTable(std::string name, const ReadOptions& options)
      : path(std::move(name)), text(open_text(path)) {
    Notes ignored;
    dialect = detect_dialect(*text, options, ignored);
  }

  [[nodiscard]] std::vector<double> get_sample(Index column) const {
    std::vector<double> values;
    values.reserve(dialect.sample.size());
    for (const Cells& row : dialect.sample)
      values.push_back(parse_number(row[column], dialect.decimal_mark).value_or(gap));
    return values;
  }

  // These columns × all lines.
  [[nodiscard]] RealMatrix parse(const std::vector<Index>& selected) const {
    Columns columns;
    columns.roles.assign(dialect.width(), Columns::Role::ignored);
    columns.slots.assign(dialect.width(), 0);
    for (const Index c : selected) {
      columns.roles[c] = Columns::Role::channel;
      columns.slots[c] = std::ssize(columns.channels);
      columns.channels.emplace_back();
    }
    const ParsedRows parsed =
        parse_rows(*text, dialect.data_offset, text->size(), dialect, columns);
    if (parsed.error_text)
      throw InputError("{}, line {}{}", path, dialect.data_line + parsed.lines, *parsed.error_text);
    RealMatrix values(std::ssize(selected), std::ssize(parsed.metadata.lines));
    Index first = 0;
    for (const RealMatrix& block : parsed.blocks)
      values.middleCols(std::exchange(first, first + block.cols()), block.cols()) = block;
    return values.leftCols(parsed.filled_rows);
  }
};

bool is_constant(const std::vector<double>& values) {
  return std::ranges::adjacent_find(values, std::not_equal_to()) == values.end();
}

// The column of each axis. Empty unless the tables are snapshots: their coordinates vary within a
// file, and agree between files.
std::map<Index, Index> find_coordinate_columns(const SnapshotTable& first,
                                               const SnapshotTable& second,
                                               bool is_snapshot_declared) {
  constexpr Index max_unnamed_columns = 12;  // Wider tables are matrices.
  const CsvDialect& dialect = first.dialect;
  if (dialect.width() != second.dialect.width() || dialect.sample.size() < 2) return {};
  const auto is_shared = [&](Index c) { return first.get_sample(c) == second.get_sample(c); };
  const auto varies = [&](Index c) { return !is_constant(first.get_sample(c)); };
  std::map<Index, Index> columns;
  if (!dialect.has_header) {
    if (is_snapshot_declared || dialect.width() < 3 || dialect.width() > max_unnamed_columns)
      return {};
    for (Index c = 0; c < 3 && c + 1 < dialect.width() && is_shared(c) && varies(c); ++c)
      columns[c] = c;
    const std::vector<double> leading = first.get_sample(0);
    const bool is_time = std::ranges::adjacent_find(leading, std::greater_equal()) == leading.end();
    return columns.size() < 2 || is_time ? std::map<Index, Index>{} : columns;
  }
  bool has_varying_axis = false;
  for (Index c = 0; c < dialect.width(); ++c) {
    if (parse_time_name(dialect.names[c]) && varies(c)) return {};
    const std::optional<AxisName> name = parse_axis_name(dialect.names[c]);
    if (!name || !(name->is_certain || is_shared(c))) continue;
    columns.try_emplace(name->axis, c);
    has_varying_axis = has_varying_axis || varies(c);
  }
  return has_varying_axis ? columns : std::map<Index, Index>{};
}

// Which columns to parse, in the order: coordinates, quantities, then any validity and time.
class CloudColumns {
 public:
  CloudColumns(const std::vector<std::string>& paths, const SnapshotTable& first,
               const std::map<Index, Index>& axes, const ReadOptions& options, Notes& notes)
      : names(first.dialect.names) {
    for (const auto& [axis, column] : axes) selected.push_back(column);
    axis_count = std::ssize(selected);
    std::vector<Index> candidates;
    std::optional<Index> validity;
    std::optional<Index> time;
    for (Index c = 0; c < std::ssize(names); ++c) {
      const std::vector<double> sample = first.get_sample(c);
      if (std::ranges::contains(selected, c) ||
          std::ranges::all_of(sample, [](double value) { return is_gap(value); }))
        continue;
      if (is_validity_name(names[c])) {
        validity = c;
      } else if (parse_time_name(names[c])) {
        time = c;
      } else {
        candidates.push_back(c);
      }
    }
    std::vector<Index> quantities =
        find_requested(options.columns.empty() ? options.variables : options.columns, first.path);
    if (quantities.empty()) quantities = select_varying(paths, first, candidates, options, notes);
    const std::vector<Index> dropped = find_requested(options.drop_columns, first.path);
    for (const Index c : quantities) {
      if (!std::ranges::contains(dropped, c) && !std::ranges::contains(selected, c) &&
          c != validity && c != time)
        selected.push_back(c);
    }
    quantity_count = std::ssize(selected) - axis_count;
    if (quantity_count == 0)
      throw InputError("no column of {} varies between the files; its columns are {}", first.path,
                       format_names(names));
    if (validity && !std::ranges::contains(dropped, *validity)) {
      validity_index = std::ssize(selected);
      selected.push_back(*validity);
      notes.push_back(
          fmt::format("points where {} is not positive are gaps; --drop-columns {} keeps them",
                      names[*validity], names[*validity]));
    }
    if (time) {
      time_index = std::ssize(selected);
      selected.push_back(*time);
    }
  }

  std::vector<std::string> names;
  std::vector<Index> selected;
  Index axis_count = 0;
  Index quantity_count = 0;
  std::optional<Index> validity_index;
  std::optional<Index> time_index;

 private:
  // A name may omit its unit, or stand for all components, as U does for U:0 and U:1.
  [[nodiscard]] std::vector<Index> find_requested(const std::vector<std::string>& patterns,
                                                  const std::string& path) const {
    std::vector<Index> columns;
    for (const std::string& pattern : patterns) {
      const std::size_t count = columns.size();
      for (Index c = 0; c < std::ssize(names); ++c) {
        if (split_unit(names[c]).name == pattern || names[c].starts_with(pattern + ':'))
          columns.push_back(c);
      }
      if (columns.size() == count)
        columns.append_range(find_matching_columns(names, {pattern}, path));
    }
    return columns;
  }

  // Flags are left out, and so are columns that the first, middle and last file have in common.
  [[nodiscard]] std::vector<Index> select_varying(const std::vector<std::string>& paths,
                                                  const SnapshotTable& first,
                                                  const std::vector<Index>& candidates,
                                                  const ReadOptions& options, Notes& notes) const {
    if (candidates.empty()) return {};
    const RealMatrix reference = first.parse(candidates);
    std::vector<bool> varies(candidates.size());
    for (const std::string& path : {paths[paths.size() / 2], paths.back()}) {
      const SnapshotTable table(path, options);
      const RealMatrix values =
          table.dialect.names == names ? table.parse(candidates) : RealMatrix();
      for (Index i = 0; i < reference.rows(); ++i)
        varies[i] =
            varies[i] || values.size() != reference.size() || values.row(i) != reference.row(i);
    }
    std::vector<Index> columns;
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      const bool is_flag =
          is_one_of(lower_case(names[candidates[i]]), {"mask", "flag", "flags", "status"});
      if (varies[i] && !is_flag) {
        columns.push_back(candidates[i]);
      } else {
        notes.push_back(fmt::format(
            "column {} is left out: it {}", format_column(first.dialect, candidates[i]),
            is_flag ? "holds flags" : "is the same in the first, middle and last file"));
      }
    }
    return columns;
  }
};

Layout make_cloud_layout(const Comm& comm, const CloudColumns& columns,
                         const std::map<Index, Index>& axes, const RealMatrix& points) {
  Layout layout;
  layout.dimensions = {{"point", points.cols()}};
  const RowRange range = even_share(comm, points.cols());
  for (const auto& [axis, column] : axes) {
    const RealVector values =
        points.row(std::ssize(layout.coordinates)).segment(range.first, range.count);
    const Quantity named = split_unit(columns.names[column]);
    const bool is_geographic = lower_case(named.name).starts_with('l');
    Coordinate& coordinate = layout.coordinates.emplace_back(
        is_geographic ? (axis == 0 ? "lon" : "lat") : std::string(1, "xyz"[axis]),
        std::vector<std::string>{"point"}, std::vector<Attribute>{}, range,
        std::vector(values.begin(), values.end()));
    const std::string units =
        is_geographic ? (axis == 0 ? "degrees_east" : "degrees_north") : named.units;
    if (!units.empty()) coordinate.attributes.push_back({"units", units});
  }
  for (const Index c :
       std::span(columns.selected).subspan(columns.axis_count, columns.quantity_count)) {
    Quantity quantity = split_unit(get_column_name(columns.names, c));
    if (std::ranges::contains(layout.quantities, quantity.name, &Quantity::name))
      quantity.name += fmt::format("_{}", c + 1);
    layout.quantities.push_back(std::move(quantity));
  }
  return layout;
}

// The file's quantities as one column. Writes any time that it gives.
RealMatrix read_snapshot(const std::string& path, const std::string& first_path,
                         const CloudColumns& columns, const RealMatrix& points,
                         const ReadOptions& options, double& time) {
  const SnapshotTable table(path, options);
  if (table.dialect.names != columns.names)
    throw InputError("{} has the columns {}, but {} has {}", path,
                     format_names(table.dialect.names), first_path, format_names(columns.names));
  const RealMatrix values = table.parse(columns.selected);
  const double tolerance =
      1e-4 * (points.rowwise().maxCoeff() - points.rowwise().minCoeff()).maxCoeff();
  if (values.cols() != points.cols() ||
      ((values.topRows(columns.axis_count) - points).array().abs() > tolerance).any()) {
    throw InputError("the {} points of {} differ from the {} of {}, or are in another order",
                     values.cols(), path, points.cols(), first_path);
  }
  RealMatrix snapshot = values.middleRows(columns.axis_count, columns.quantity_count).transpose();
  for (Index p = 0; columns.validity_index && p < values.cols(); ++p) {
    if (values(*columns.validity_index, p) <= 0) snapshot.row(p).setConstant(gap);
  }
  if (columns.time_index) time = values(*columns.time_index, 0);
  snapshot.resize(snapshot.size(), 1);
  return snapshot;
}

}  // namespace

std::optional<Dataset> read_point_cloud(const Comm& comm, const std::vector<std::string>& paths,
                                        const ReadOptions& options) {
  if (paths.size() < 2 || options.separate_runs || options.time_axis.value_or("none") != "none")
    return {};
  Dataset dataset;
  std::map<Index, Index> axes;
  std::optional<CloudColumns> columns;
  RealMatrix points;
  all_or_throw(comm, [&] {
    const SnapshotTable first(paths[0], options);
    axes = find_coordinate_columns(
        first, SnapshotTable(paths[1], options),
        options.time_axis || options.times_from_names || are_named_by_fractions(paths));
    if (axes.empty()) return;
    dataset.notes.emplace_back(
        "each file is taken as one snapshot with a line per point; if not, give --time-axis 0");
    columns.emplace(paths, first, axes, options, dataset.notes);
    points =
        first.parse({columns->selected.begin(), columns->selected.begin() + columns->axis_count});
  });
  if (!columns) return {};
  dataset.layout = make_cloud_layout(comm, *columns, axes, points);

  const RowRange files = even_share(comm, std::ssize(paths));
  RealVector times = RealVector::Zero(files.total);
  std::vector<RealMatrix> blocks;
  all_or_throw(comm, [&] {
    require_memory(16.0 * static_cast<double>(dataset.layout.rows() * files.count),
                   "this series of tables");
    for (Index i = files.first; i < files.end(); ++i)
      blocks.push_back(read_snapshot(paths[i], paths[0], *columns, points, options, times[i]));
  });
  comm.sum_in_place(times);
  RowStore store;
  redistribute(comm, std::move(blocks), dataset.layout.rows(), 1, store);

  std::vector<FileTimeInfo> records(paths.size());
  const std::vector<const double*> snapshots = std::exchange(store.rows, {}).front();
  for (Index i = 0; i < files.total; ++i) {
    store.rows.push_back({snapshots[i]});
    records[i].path = paths[i];
    records[i].count = 1;
    if (!columns->time_index) continue;
    const std::string& name = columns->names[columns->selected[*columns->time_index]];
    records[i].times = {times[i]};
    records[i].attributes = {name, parse_time_name(name).value_or("")};
    records[i].axis = make_time_axis(paths[i], records[i].attributes, options);
  }
  SnapshotIndex schedule = build_snapshot_index(std::move(records), options, dataset.notes);
  dataset.layout.time = schedule.axis;
  const RowRange range = even_share(comm, dataset.layout.rows());
  RowWeightsAndMask marks = read_weights_and_mask(comm, dataset.layout, range, options, nullptr);
  RowReader<double> reader = make_row_reader<double>(std::move(store), schedule);
  dataset.snapshots = make_snapshots(comm, std::move(reader), range, std::move(schedule.timeline),
                                     std::move(marks), options, dataset.notes);
  return dataset;
}

}  // namespace bayesdyn::reading
