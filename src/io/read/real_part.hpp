#pragma once

#include "bayesdyn/io/dataset.hpp"

namespace bayesdyn::reading {

/// Makes complex data real if every imaginary part is zero, since the complex model would take the
/// two halves of each oscillation for independent modes. Collective.
void drop_zero_imaginary_parts(const Comm& comm, Dataset& dataset);

}  // namespace bayesdyn::reading
