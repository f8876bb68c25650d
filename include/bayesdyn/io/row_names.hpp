#pragma once

#include "bayesdyn/io/dataset.hpp"

namespace bayesdyn {

/// A table's column name; otherwise the quantity and its indices from 0, as in "sst_2_8".
std::string row_name(const Layout& layout, Index row);

/// The row of that name, which may leave out a sole quantity ("2_8"). Throws InputError if there is
/// none.
Index find_row(const Layout& layout, const std::string& name);

/// The input's label, or the position from 1.
std::string trajectory_name(const Layout& layout, Index trajectory);

}  // namespace bayesdyn
