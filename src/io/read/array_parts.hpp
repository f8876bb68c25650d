#pragma once

#include "io/read/gather.hpp"
#include "io/read/rows.hpp"

namespace bayesdyn::reading {

/// One quantity's share of one file. The file is opened again for its values, since a series may
/// have more files than a process can keep open.
struct ArrayPart {
  std::string path;
  std::string variable;
  std::vector<Index> shape;
  std::optional<Index> time_axis;
  std::vector<Move> moves;

  [[nodiscard]] RowGatherer open(bool complex, const ReadOptions& options) const;
};

/// The arrays that together hold a dataset's values.
struct ArrayParts {
  std::vector<std::vector<ArrayPart>> by_quantity;
  std::vector<Index> row_starts;  ///< Of each quantity, and then the row count.
  Index time_count = 0;
  ReadOptions options;
};

/// Reads this rank's even share of the rows.
template <class S>
RowReader<S> make_row_reader(const Comm& comm, const ArrayParts& parts);

}  // namespace bayesdyn::reading
