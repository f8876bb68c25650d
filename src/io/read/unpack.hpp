#pragma once

#include "io/read/array.hpp"

namespace bayesdyn::reading {

/// A variable's values as the CF conventions define them: fill values, missing values and values
/// outside the valid range become gaps, and the rest are unpacked.
std::shared_ptr<const Array> open_unpacked(const Variable& variable);

/// The attributes that still hold of the unpacked values, and name no other variable.
std::vector<Attribute> get_unpacked_attributes(const Variable& variable);

}  // namespace bayesdyn::reading
