#include "io/read/mesh_coordinates.hpp"

#include "io/vtk_cells.hpp"

namespace bayesdyn::reading {
namespace {

// The mean of each cell's points.
std::vector<double> compute_cell_centers(const Mesh& mesh) {
  Mesh implicit;
  if (!mesh.shape.empty()) vtk_cells::append_structured_cells(mesh.shape, 0, implicit);
  const Mesh& cells = mesh.shape.empty() ? mesh : implicit;
  std::vector<double> centers(3 * cells.cell_ends.size());
  for (std::size_t c = 0; c < cells.cell_ends.size(); ++c) {
    const Index begin = c > 0 ? cells.cell_ends[c - 1] : 0;
    auto center = Eigen::Vector3d::Map(&centers[3 * c]);
    for (Index i = begin; i < cells.cell_ends[c]; ++i)
      center += Eigen::Vector3d::Map(&mesh.points[3 * cells.connectivity[i]]);
    center /= static_cast<double>(cells.cell_ends[c] - begin);
  }
  return centers;
}

// `positions` is empty on other ranks than the first.
void add_positions(const std::vector<double>& positions, const std::vector<Dimension>& dimensions,
                   bool is_rectilinear, Layout& layout) {
  const std::string prefix = vtk_cells::is_cell_dimension(dimensions[0]) ? "cell_" : "";
  Index stride = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const Grid grid{is_rectilinear ? std::vector{dimensions[2 - axis]} : dimensions};
    const Index total = grid.get_cell_count();
    Coordinate coordinate{prefix + "xyz" [axis],
                          {},
                          {{"long_name", fmt::format("{} coordinate", "xyz"[axis])}},
                          positions.empty() ? RowRange{total, 0, total} : RowRange{0, total, total},
                          {}};
    for (const Dimension& dimension : grid.dimensions)
      coordinate.dimensions.push_back(dimension.name);
    coordinate.values.resize(coordinate.range.count);
    for (Index i = 0; i < coordinate.range.count; ++i)
      coordinate.values[i] = positions[3 * i * stride + axis];
    if (is_rectilinear) stride *= total;
    std::erase_if(layout.coordinates,
                  [&](const Coordinate& other) { return other.name == coordinate.name; });
    layout.coordinates.push_back(std::move(coordinate));
  }
}

}  // namespace

std::vector<Dimension> make_mesh_dimensions(const std::vector<Index>& shape, bool is_cell_data,
                                            bool is_rectilinear) {
  if (shape.size() == 1) return {{is_cell_data ? "cell" : "point", shape[0]}};
  std::vector<Dimension> dimensions(3);
  for (int axis = 0; axis < 3; ++axis)
    dimensions[axis] = {
        fmt::format("{}{}", is_cell_data ? "cell_" : "", (is_rectilinear ? "zyx" : "kji")[axis]),
        shape[axis]};
  return dimensions;
}

void add_mesh(const Comm& comm, const MeshSource& source, Layout& layout) {
  if (comm.is_root()) layout.mesh = std::make_shared<const Mesh>(source.load());
  for (const bool is_cell_data : {false, true}) {
    std::vector<Dimension> dimensions = layout.dimensions;
    std::erase_if(dimensions, [&](const Dimension& dimension) {
      return vtk_cells::is_component_dimension(dimension) ||
             vtk_cells::is_cell_dimension(dimension) != is_cell_data;
    });
    if (dimensions.empty()) continue;
    const std::vector<double> positions = !layout.mesh   ? std::vector<double>{}
                                          : is_cell_data ? compute_cell_centers(*layout.mesh)
                                                         : layout.mesh->points;
    add_positions(positions, dimensions, source.is_rectilinear, layout);
  }
}

}  // namespace bayesdyn::reading
