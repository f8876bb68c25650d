#pragma once

#include <functional>

#include "bayesdyn/io/read.hpp"
#include "io/local_file.hpp"

namespace bayesdyn::reading {

using Cells = std::vector<std::string_view>;

struct Line {
  Index number = 0;
  Index offset = 0;
  Index next = 0;
  std::string_view text;
  Cells cells;
  Index values = 0;  ///< Cells that hold a number or a date.
  Index words = 0;   ///< Cells of other text, in columns that hold values elsewhere.

  [[nodiscard]] Index width() const { return std::ssize(cells); }
  [[nodiscard]] Index filled_width() const {
    return std::find_if(cells.rbegin(), cells.rend(), std::not_fn(&std::string_view::empty))
               .base() -
           cells.begin();
  }
};

/// The first lines of a text that are neither blank nor comments, split into cells.
struct Sample {
  std::shared_ptr<const std::string> text;  ///< What the lines view.
  std::vector<Line> lines;
  char delimiter = ',';
  Index width = 0;  ///< Of most of the lines that look like data.
  /// The last two comments above the lines, with their line numbers.
  std::vector<std::pair<Index, std::string>> comments;
  /// For a table with vectors in brackets, the component count of each cell. Its lines of data are
  /// flattened.
  std::vector<Index> component_counts;
  /// Text that stands for gaps, and has been removed from the cells.
  std::vector<std::string> missing_tokens;
};

bool has_only_comments(const Bytes& text);

Sample read_sample(const Bytes& text, const ReadOptions& options);

}  // namespace bayesdyn::reading
