#pragma once

#include "io/read/snapshot_index.hpp"
#include "io/read/text/sample.hpp"

namespace bayesdyn::reading {

/// What the first lines of a table show: how it is written, its header, and where its rows start.
struct CsvDialect {
  char delimiter = ',';
  char decimal_mark = '.';
  /// One per column; empty where the header gives none.
  std::vector<std::string> names;
  /// From a row below the header, if there is one.
  std::vector<std::string> units;
  bool has_header = false;
  /// Lines of data have vectors in brackets, and must be flattened.
  bool has_vectors = false;
  /// Text that stands for gaps, beside that of `is_missing_token`.
  std::vector<std::string> missing_tokens;
  /// The last lines above the data, which recur where a run was appended to the file.
  std::vector<std::string_view> header_lines;
  std::optional<double> step;  ///< From the metadata above the data.
  /// How many cells a row must have. Those after them may be left off.
  Index required = 0;
  Index data_offset = 0;
  Index data_line = 1;
  /// Some of the first rows, each with a cell per column, and the text that they view.
  std::vector<Cells> sample;
  std::shared_ptr<const std::string> text;

  [[nodiscard]] Index width() const { return std::ssize(names); }
};

CsvDialect detect_dialect(const Bytes& text, const ReadOptions& options, Notes& notes);

}  // namespace bayesdyn::reading
