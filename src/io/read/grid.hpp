#pragma once

#include "io/read/array.hpp"

namespace bayesdyn::reading {

/// A variable's dimensions other than time, each with a name of its own.
std::vector<Dimension> get_cell_dimensions(const Variable& variable,
                                           std::optional<Index> time_axis);

/// The grid's axis for each of the variable's dimensions, or -1 for one of length 1 that the
/// grid lacks. Dimensions match by name if they have one, and otherwise by length, in order.
/// Nothing if the variable does not lie on the grid.
std::optional<std::vector<Index>> match_axes(const std::vector<Dimension>& grid,
                                             const Variable& variable, bool by_name);

/// A coordinate that is repeated for each snapshot, as WRF writes it, is taken at the first.
Variable remove_time_axis(const Variable& variable, const Layout& layout);

/// Adds a variable as the layout's next quantity, with this rank's share of any coordinates that
/// are new. Does not communicate.
void add_quantity(const Comm& comm, const Catalog& file, const Variable& variable, Layout& layout);

/// Throws InputError if a variable's coordinates show that it has the cells of the layout, which
/// came from `first`, in another order.
void require_same_order(const Catalog& file, const Variable& variable, const Catalog& first,
                        const Layout& layout);

}  // namespace bayesdyn::reading
