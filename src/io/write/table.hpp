#pragma once

#include "bayesdyn/io/write.hpp"

namespace bayesdyn {

/// CSV with one line per time. The ranks format and write the lines in turn. Collective.
template <class S>
void write_table(const Comm& comm, const OutputFile& output, const std::vector<Field>& fields,
                 const Layout& layout, const Timeline& timeline, RowRange range,
                 const RowBlocks<S>& blocks, const Progress& progress);

}  // namespace bayesdyn
