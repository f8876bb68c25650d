// A table has one line per time, but ranks hold channels. So each rank parses an even share of the
// bytes, and they exchange the values block by block.

#include <map>
#include <set>

#include "io/read/file_order.hpp"
#include "io/read/readers.hpp"
#include "io/read/text/lines.hpp"
#include "io/read/text/month_table.hpp"
#include "io/read/text/row_store.hpp"
#include "io/read/text/table_times.hpp"
#include "io/read/weights.hpp"
#include "io/words.hpp"

namespace bayesdyn::reading {
namespace {

// Gives the labels numbers that hold on all ranks. Collective.
std::vector<std::string> merge_labels(const Comm& comm, const std::vector<std::string>& local,
                                      std::vector<double>& label_of) {
  std::vector<std::string> labels;
  std::map<std::string, std::size_t> numbers;
  for (int rank = 0; rank < comm.size(); ++rank) {
    std::string text;
    if (rank == comm.rank()) {
      for (const std::string& label : local) text += label + '\n';
    }
    comm.broadcast(text, rank);
    for (std::size_t first = 0, end = 0; first < text.size(); first = end + 1) {
      end = text.find('\n', first);
      const auto [entry, is_new] =
          numbers.try_emplace(text.substr(first, end - first), labels.size());
      if (is_new) labels.push_back(entry->first);
    }
  }
  for (double& label : label_of) {
    label = static_cast<double>(numbers.at(local[static_cast<std::size_t>(label)]));
  }
  return labels;
}

struct OpenTable {
  std::shared_ptr<const Bytes> text;
  CsvDialect dialect;
  Columns columns;
};

OpenTable open_table(const std::string& path, const ReadOptions& options, Notes& notes) {
  OpenTable table{open_text(path), {}, {}};
  table.dialect = detect_dialect(*table.text, options, notes);
  if (auto unfolded = unfold_month_table(*table.text, table.dialect, options, notes)) {
    table.text = std::move(unfolded);
    table.dialect = detect_dialect(*table.text, options, notes);
  }
  table.columns = assign_column_roles(table.dialect, path, options, notes);
  return table;
}

// Separate runs may each observe some of the channels, as with roving sensors.
std::vector<std::string> list_run_channels(const std::vector<std::string>& paths,
                                           const ReadOptions& options) {
  std::vector<std::string> channels;
  std::set<std::string> known;
  for (const std::string& path : paths) {
    Notes ignored;
    const OpenTable table = open_table(path, options, ignored);
    if (!table.dialect.has_header) return {};
    const std::set<std::string> earlier = known;
    for (const std::string& name : table.columns.channels) {
      if (!earlier.contains(lower_case(name))) channels.push_back(name);
      known.insert(lower_case(name));
    }
  }
  return channels;
}

// Gives a file's channels the slots of the same names, in any letter case, among `channels`.
void match_channels(Columns& columns, const std::vector<std::string>& channels,
                    const std::string& path, const std::string& first_path) {
  if (columns.channels == channels) return;
  std::multimap<std::string, Index> slots;
  for (Index i = 0; i < std::ssize(channels); ++i) slots.emplace(lower_case(channels[i]), i);
  for (std::size_t c = 0; c < columns.roles.size(); ++c) {
    if (columns.roles[c] != Columns::Role::channel) continue;
    const std::string& name = columns.channels[columns.slots[c]];
    const auto slot = slots.extract(lower_case(name));
    if (!slot) throw InputError("{} has a column {}, but {} has none", path, name, first_path);
    columns.slots[c] = slot.mapped();
  }
  columns.channels = channels;
}

// Collective.
FileTimeInfo read_table(const Comm& comm, const Bytes& text, const CsvDialect& dialect,
                        const Columns& columns, const ReadOptions& options, RowStore& store,
                        Notes& notes) {
  const Index start = std::min(dialect.data_offset, text.size());
  const RowRange share = even_share(comm, text.size() - start);
  ParsedRows parsed = all_or_throw(comm, [&] {
    return parse_rows(text, start + share.first, start + share.end(), dialect, columns);
  });
  // The ranks before the first with an error have counted all of their lines.
  const Index first_line = dialect.data_line + comm.sum_before(parsed.lines);
  if (parsed.error_text) {
    parsed.error_text =
        fmt::format("{}, line {}{}", text.name(), first_line + parsed.lines, *parsed.error_text);
  }
  comm.throw_if_any(parsed.error_text);

  RowMetadata& metadata = parsed.metadata;
  for (double& line : metadata.lines) line += static_cast<double>(first_line);
  std::vector<std::string> labels;
  if (columns.has_trajectories) labels = merge_labels(comm, parsed.labels, metadata.labels);
  const Index rows_before = comm.sum_before(std::ssize(metadata.lines));
  const Index count = comm.max(parsed.filled_rows > 0 ? rows_before + parsed.filled_rows : 0);
  for (std::vector<double>* entry : metadata.all()) {
    if (comm.size() == 1) break;
    const RealMatrix all =
        comm.gather_columns<double>(RealMatrix::Map(entry->data(), 1, std::ssize(*entry)));
    entry->assign(all.data(), all.data() + all.size());
  }
  FileTimeInfo record = make_time_info(std::move(metadata), count, std::move(labels), text.name(),
                                       columns, options, notes);
  record.step = dialect.step;
  redistribute(comm, std::move(parsed.blocks), std::ssize(columns.channels),
               columns.complex ? 2 : 1, store);
  return record;
}

// Without a header, a separator at the end of each line looks like a last channel of gaps.
bool ends_in_separator(const Comm& comm, const RowStore& store, Index channels, Index parts) {
  const RowRange range = even_share(comm, channels);
  bool observed = false;
  if (range.count > 0 && range.end() == channels) {
    for (const auto& rows : store.rows) {
      for (const double* row : rows) observed = observed || !is_gap(row[(range.count - 1) * parts]);
    }
  }
  return !comm.any(observed);
}

}  // namespace

bool are_snapshot_tables(const std::vector<std::string>& paths, const ReadOptions& options) {
  if (paths.size() < 2 || options.separate_runs) return false;
  Notes ignored;
  const CsvDialect dialect = detect_dialect(*open_text(paths.front()), options, ignored);
  if (dialect.sample.size() == 1) return false;  // a line is a snapshot anyway
  if (options.time_axis || options.times_from_names)
    return options.time_axis.value_or("none") == "none";
  const Columns columns = assign_column_roles(dialect, paths.front(), options, ignored);
  if (columns.clock != Columns::Clock::none || columns.has_trajectories) return false;
  if (are_named_by_fractions(paths)) return true;
  const bool is_ambiguous = columns.channels.size() == 1
                                ? paths.size() > 2
                                : !dialect.has_header && paths.size() > max_segment_file_count;
  if (is_ambiguous && detect_dialect(*open_text(paths[1]), options, ignored).sample.size() ==
                          dialect.sample.size()) {
    throw InputError(
        "it is unclear whether each of these {} tables is one snapshot (--time-axis none) or a "
        "stretch of time (--time-axis 0)",
        paths.size());
  }
  return false;
}

Dataset read_tables(const Comm& comm, const std::vector<std::string>& paths,
                    const ReadOptions& options) {
  Dataset dataset;
  RowStore store;
  std::vector<FileTimeInfo> records;
  std::optional<Columns> first;
  bool may_end_in_separator = false;
  const std::vector<std::string> run_channels = all_or_throw(comm, [&] {
    return options.separate_runs ? list_run_channels(paths, options) : std::vector<std::string>{};
  });
  for (const std::string& path : paths) {
    Notes repeated;
    Notes& notes = first ? repeated : dataset.notes;
    auto [text, dialect, columns] = all_or_throw(comm, [&] {
      OpenTable table = open_table(path, options, notes);
      Columns& own = table.columns;
      if (!run_channels.empty()) match_channels(own, run_channels, path, paths.front());
      if (!first) return table;
      if (own.channels.size() != first->channels.size()) {
        throw InputError("{} has {} channels, but {} has {}", path, own.channels.size(),
                         paths.front(), first->channels.size());
      }
      if (own.complex && !first->complex)
        throw InputError("{} is complex, but {} is not", path, paths.front());
      own.complex = first->complex;
      match_channels(own, first->channels, path, paths.front());
      return table;
    });
    if (!first) {
      first = columns;
      may_end_in_separator =
          !dialect.has_header && options.columns.empty() && columns.channels.size() > 1 &&
          columns.roles.back() == Columns::Role::channel && dialect.sample.front().back().empty();
    }
    records.push_back(read_table(comm, *text, dialect, columns, options, store, notes));
  }
  SnapshotIndex schedule = build_snapshot_index(std::move(records), options, dataset.notes);

  RowRange range = even_share(comm, std::ssize(first->channels));
  if (may_end_in_separator && ends_in_separator(comm, store, range.total, first->complex ? 2 : 1)) {
    first->channels.pop_back();
    --range.total;
    range.first = std::min(range.first, range.total);
    range.count = std::min(range.count, range.total - range.first);
  }
  dataset.layout = table_layout(first->channels, schedule.axis, schedule.trajectories);
  RowWeightsAndMask marks = read_weights_and_mask(comm, dataset.layout, range, options, nullptr);
  const auto finish = [&](auto reader) {
    dataset.snapshots = make_snapshots(comm, std::move(reader), range, std::move(schedule.timeline),
                                       std::move(marks), options, dataset.notes);
  };
  if (first->complex) {
    finish(make_row_reader<Complex>(std::move(store), schedule));
  } else {
    finish(make_row_reader<double>(std::move(store), schedule));
  }
  return dataset;
}

}  // namespace bayesdyn::reading
