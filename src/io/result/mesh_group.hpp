#pragma once

#include "io/netcdf.hpp"

namespace bayesdyn {

/// Stores each non-empty member of the mesh as a variable of its name.
void put_mesh(const netcdf::Group& group, const Mesh& mesh);
Mesh get_mesh(const netcdf::Group& group);

}  // namespace bayesdyn
