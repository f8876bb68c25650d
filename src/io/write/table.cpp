#include "io/write/table.hpp"

#include <algorithm>
#include <charconv>

#include "bayesdyn/io/calendar.hpp"
#include "bayesdyn/io/row_names.hpp"
#include "io/write/row_arrays.hpp"

namespace bayesdyn {
namespace {

// A spreadsheet takes text that starts with one of = + - @ for a formula, unless ' precedes it.
std::string text_cell(std::string text) {
  const bool signed_number = text.find_first_not_of("0123456789.", 1) == std::string::npos;
  if (text.find_first_of("=@\t\r") == 0 || (text.find_first_of("+-") == 0 && !signed_number)) {
    text.insert(0, "'");
  }
  if (text.find_first_of(",;#\"\t\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

// The shortest digits that read back exactly.
void append_number(std::string& text, double value) {
  std::array<char, 32> digits;
  text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
}

void append_number(std::string& text, Complex value) {
  append_number(text, value.real());
  if (!std::signbit(value.imag())) text += '+';
  append_number(text, value.imag());
  text += 'j';
}

std::string make_header(const std::vector<Field>& fields, const Layout& layout, bool labelled) {
  std::string header = text_cell(layout.time.name);
  if (labelled) header += ",trajectory";
  for (const Field& field : fields) {
    const std::string suffix = &field == fields.data() ? "" : "_" + field.name;
    for (Index row = 0; row < layout.rows(); ++row) {
      header += ',';
      header += text_cell(row_name(layout, row) + suffix);
    }
  }
  return header + '\n';
}

// A date's time of day, with its leading space; empty at midnight.
Index clock_length(const std::string& date) {
  return std::ssize(date) - std::min(date.find(' '), date.size());
}

// Readers of tables expect one date format in a column, so all take the longest.
Index longest_clock(const Comm& comm, const TimeAxis& axis, const Timeline& timeline) {
  const RowRange local = even_share(comm, axis.has_dates() ? timeline.size() : 0);
  Index longest = 0;
  all_or_throw(comm, [&] {
    for (Index t = local.first; t < local.end(); ++t) {
      longest = std::max(longest, clock_length(format_date(axis, timeline.times[t])));
    }
  });
  return comm.max(longest);
}

void append_labels(std::string& text, const Layout& layout, const Timeline& timeline, Index t,
                   bool labelled, Index clock) {
  if (layout.time.has_dates()) {
    constexpr std::string_view midnight = " 00:00:00.000000000";
    const std::string date = format_date(layout.time, timeline.times[t]);
    text += date;
    text += midnight.substr(0, clock).substr(clock_length(date));
  } else {
    append_number(text, timeline.times[t]);
  }
  if (!labelled) return;
  const Index j = std::ranges::upper_bound(timeline.starts, t) - timeline.starts.begin() - 1;
  text += ',';
  text += text_cell(trajectory_name(layout, j));
}

}  // namespace

template <class S>
void write_table(const Comm& comm, const OutputFile& output, const std::vector<Field>& fields,
                 const Layout& layout, const Timeline& timeline, RowRange range,
                 const RowBlocks<S>& blocks, const Progress& progress) {
  const bool labelled = timeline.trajectories() > 1 || !layout.trajectories.empty();
  const Index clock = longest_clock(comm, layout.time, timeline);
  std::optional<RawFile> file;
  all_or_throw(comm, [&] { file.emplace(output, comm); });
  std::string text = comm.is_root() ? make_header(fields, layout, labelled) : "";
  Index written = 0;
  const TimeWindows<S> write = [&](Index first, const std::vector<Matrix<S>>& window) {
    all_or_throw(comm, [&] {
      for (Index t = 0; t < window.front().cols(); ++t) {
        append_labels(text, layout, timeline, first + t, labelled, clock);
        for (const Matrix<S>& field : window) {
          for (Index row = 0; row < field.rows(); ++row) {
            text += ',';
            if (!is_gap(field(row, t))) append_number(text, field(row, t));
          }
        }
        text += '\n';
      }
    });
    const RowRange bytes = range_of(comm, std::ssize(text));
    all_or_throw(comm, [&] { file->write(written + bytes.first, text.data(), bytes.count); });
    written += bytes.total;
    text.clear();
  };
  for_each_time_window(comm, std::ssize(fields), timeline.size(), range, blocks, write, progress);
  all_or_throw(comm, [&] { file->close(); });
}

#define BAYESDYN_INSTANTIATE(S)                                                               \
  template void write_table<S>(const Comm&, const OutputFile&, const std::vector<Field>&,     \
                               const Layout&, const Timeline&, RowRange, const RowBlocks<S>&, \
                               const Progress&);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
