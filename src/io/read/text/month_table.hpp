#pragma once

#include "io/read/text/dialect.hpp"

namespace bayesdyn::reading {

/// A table with a line per year and a column per month, rewritten with a line per month. Null for
/// any other table, or if the options choose columns. The months are the columns from Jan to Dec or
/// from 1 to 12, or without a header the twelve after consecutive years.
std::shared_ptr<const Bytes> unfold_month_table(const Bytes& text, const CsvDialect& dialect,
                                                const ReadOptions& options, Notes& notes);

}  // namespace bayesdyn::reading
