#pragma once

#include <functional>

#include "bayesdyn/io/output_file.hpp"
#include "io/write/vtk_geometry.hpp"

namespace bayesdyn {

/// One value for each row of a quantity. They are computed when they are written.
struct VtkArray {
  std::string name;
  Index quantity = 0;
  std::function<RealVector()> compute;
};

/// Numbers that describe the whole file, such as its time.
struct VtkFieldData {
  std::string name;
  std::vector<double> values;
};

/// `field`, after the quantity's name if there are several.
std::string make_vtk_array_name(const Layout& layout, Index quantity, const std::string& field);

/// Writes the output's temporary file on this rank, as the type that its extension gives, with raw
/// appended data. Throws InputError if that type cannot hold the geometry.
void write_vtk_file(const OutputFile& output, VtkGeometry geometry,
                    const std::vector<VtkArray>& arrays,
                    const std::vector<VtkFieldData>& field_data);

}  // namespace bayesdyn
