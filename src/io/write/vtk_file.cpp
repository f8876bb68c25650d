#include "io/write/vtk_file.hpp"

#include <fmt/format.h>

#include <bit>
#include <pugixml.hpp>
#include <sstream>

#include "io/write/raw_file.hpp"

namespace bayesdyn {
namespace {

// Declares DataArrays in the markup, and then writes them after it, each behind its byte count.
class AppendedArrays {
 public:
  template <class T, class Compute>
  void add(pugi::xml_node parent, const std::string& name, Index tuple_count, Index component_count,
           Compute compute) {
    pugi::xml_node array = parent.append_child("DataArray");
    array.append_attribute("type") = std::is_same_v<T, double> ? "Float64"
                                     : sizeof(T) == 1          ? "UInt8"
                                                               : "Int64";
    array.append_attribute("Name") = name.c_str();
    if (component_count > 1) array.append_attribute("NumberOfComponents") = component_count;
    if (parent.name() == std::string_view("FieldData"))
      array.append_attribute("NumberOfTuples") = tuple_count;
    array.append_attribute("format") = "appended";
    array.append_attribute("offset") = size_;
    const Index byte_count = tuple_count * component_count * Index{sizeof(T)};
    writers_.emplace_back([offset = size_, byte_count, compute](const RawFile& file, Index start) {
      const auto& values = compute();
      file.write(start + offset, &byte_count, 1);
      file.write(start + offset + Index{sizeof byte_count}, values.data(), std::ssize(values));
    });
    size_ += Index{sizeof byte_count} + byte_count;
  }

  // `values` must outlive this object.
  template <class T>
  void add_stored(pugi::xml_node parent, const std::string& name, const std::vector<T>& values,
                  Index component_count = 1) {
    add<T>(parent, name, std::ssize(values) / component_count, component_count,
           [&values]() -> const std::vector<T>& { return values; });
  }

  void write(const OutputFile& output, const pugi::xml_document& document) const {
    std::ostringstream stream;
    document.save(stream, "  ");
    std::string markup = stream.str();
    markup.resize(markup.rfind("</VTKFile>"));
    markup += "  <AppendedData encoding=\"raw\">\n   _";
    constexpr std::string_view closing = "\n  </AppendedData>\n</VTKFile>\n";
    RawFile file(output);
    file.write(0, markup.data(), std::ssize(markup));
    for (const auto& write_array : writers_) write_array(file, std::ssize(markup));
    file.write(std::ssize(markup) + size_, closing.data(), std::ssize(closing));
    file.close();
  }

 private:
  std::vector<std::function<void(const RawFile&, Index)>> writers_;
  Index size_ = 0;
};

void add_cells(pugi::xml_node cells, const Mesh& mesh, AppendedArrays& appended) {
  appended.add_stored(cells, "connectivity", mesh.connectivity);
  appended.add_stored(cells, "offsets", mesh.cell_ends);
  appended.add<std::uint8_t>(cells, "types", std::ssize(mesh.cell_types), 1, [&mesh] {
    return std::vector<std::uint8_t>(mesh.cell_types.begin(), mesh.cell_types.end());
  });
  if (mesh.face_ends.empty()) return;
  appended.add_stored(cells, "faces", mesh.faces);
  appended.add_stored(cells, "faceoffsets", mesh.face_ends);
}

// Returns the element of its one piece.
pugi::xml_node add_geometry(pugi::xml_node dataset, const VtkGeometry& geometry,
                            AppendedArrays& appended) {
  const Mesh& mesh = *geometry.mesh;
  pugi::xml_node piece = dataset.append_child("Piece");
  if (mesh.shape.empty()) {
    piece.append_attribute("NumberOfPoints") = geometry.get_point_count();
    piece.append_attribute("NumberOfCells") = geometry.get_cell_count();
    add_cells(piece.append_child("Cells"), mesh, appended);
  } else {
    const std::string extent =
        fmt::format("0 {} 0 {} 0 {}", mesh.shape[2] - 1, mesh.shape[1] - 1, mesh.shape[0] - 1);
    dataset.append_attribute("WholeExtent") = extent.c_str();
    piece.append_attribute("Extent") = extent.c_str();
  }
  if (geometry.lattice) {
    const auto format_vector = [](const Eigen::Vector3d& v) {
      return fmt::format("{} {} {}", v.x(), v.y(), v.z());
    };
    dataset.append_attribute("Origin") = format_vector(geometry.lattice->origin).c_str();
    dataset.append_attribute("Spacing") = format_vector(geometry.lattice->spacing).c_str();
  } else {
    appended.add_stored(piece.append_child("Points"), "Points", mesh.points, 3);
  }
  return piece;
}

}  // namespace

std::string make_vtk_array_name(const Layout& layout, Index quantity, const std::string& field) {
  return layout.quantities.size() == 1 ? field : layout.quantities[quantity].name + "_" + field;
}

void write_vtk_file(const OutputFile& output, VtkGeometry geometry,
                    const std::vector<VtkArray>& arrays,
                    const std::vector<VtkFieldData>& field_data) {
  const std::string extension = output.extension();
  if (extension == ".vtu") geometry.make_unstructured();
  if (extension == ".vts") geometry.lattice.reset();
  if (extension != geometry.get_extension()) {
    throw InputError("{} cannot hold this mesh; end its name in {}", output.name(),
                     geometry.mesh->shape.empty() ? ".vtu"
                     : geometry.lattice           ? ".vtu, .vts or .vti"
                                                  : ".vtu or .vts");
  }
  const char* type = extension == ".vti"   ? "ImageData"
                     : extension == ".vts" ? "StructuredGrid"
                                           : "UnstructuredGrid";
  pugi::xml_document document;
  pugi::xml_node root = document.append_child("VTKFile");
  root.append_attribute("type") = type;
  root.append_attribute("version") = "1.0";
  root.append_attribute("byte_order") =
      std::endian::native == std::endian::little ? "LittleEndian" : "BigEndian";
  root.append_attribute("header_type") = "UInt64";
  pugi::xml_node dataset = root.append_child(type);
  AppendedArrays appended;
  const pugi::xml_node fields = dataset.append_child("FieldData");
  for (const VtkFieldData& field : field_data) {
    if (!field.values.empty()) appended.add_stored(fields, field.name, field.values);
  }
  pugi::xml_node piece = add_geometry(dataset, geometry, appended);
  const std::array sections{piece.append_child("PointData"), piece.append_child("CellData")};
  for (const VtkArray& array : arrays) {
    const VtkGeometry::Placement placement = geometry.placements[array.quantity];
    const Index count =
        placement.is_cell_data ? geometry.get_cell_count() : geometry.get_point_count();
    appended.add<double>(
        sections[placement.is_cell_data ? 1 : 0], array.name, count, placement.component_count,
        [&array, placement, count] {
          const RealVector own = array.compute();
          RealVector values = RealVector::Constant(count * placement.component_count, gap);
          values.segment(placement.first * placement.component_count, own.size()) = own;
          return values;
        });
  }
  appended.write(output, document);
}

}  // namespace bayesdyn
