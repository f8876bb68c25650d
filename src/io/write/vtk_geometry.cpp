#include "io/write/vtk_geometry.hpp"

#include "io/hyperslab.hpp"
#include "io/spatial_axes.hpp"
#include "io/vtk_cells.hpp"

namespace bayesdyn {
namespace {

// Writes a coordinate, repeated along the dimensions that it lacks, to one direction of all points.
void fill_direction(const Coordinate& coordinate, const Grid& grid, int direction, Mesh& mesh) {
  std::vector<Index> sizes;
  sizes.reserve(grid.dimensions.size());
  for (const Dimension& dimension : grid.dimensions) sizes.push_back(dimension.size);
  std::vector<Index> strides(sizes.size());
  Index stride = 1;
  for (auto name = coordinate.dimensions.rbegin(); name != coordinate.dimensions.rend(); ++name) {
    const auto axis =
        std::ranges::find(grid.dimensions, *name, &Dimension::name) - grid.dimensions.begin();
    strides[axis] = std::exchange(stride, stride * sizes[axis]);
  }
  Index point = 0;
  for_each_offset(sizes, strides, 0, [&](Index entry) {
    mesh.points[3 * point++ + direction] = coordinate.values.at(entry);
  });
}

// A dimension's own coordinate, or else its indices.
Coordinate make_axis_coordinate(const Layout& layout, const Dimension& dimension) {
  const auto found = std::ranges::find(layout.coordinates, dimension.name, &Coordinate::name);
  if (found != layout.coordinates.end() && found->dimensions == std::vector{dimension.name})
    return *found;
  Coordinate indices{dimension.name, {dimension.name}, {}, {}, std::vector<double>(dimension.size)};
  for (Index i = 0; i < dimension.size; ++i) indices.values[i] = static_cast<double>(i);
  return indices;
}

// Dimensions that no spatial coordinate spans take the remaining directions, the last one first.
Mesh make_grid_mesh(const Layout& layout, const Grid& grid) {
  const std::array<const Coordinate*, 3> spatial = find_spatial_coordinates(layout, grid);
  Mesh mesh;
  mesh.points.resize(3 * grid.get_cell_count());
  for (int direction = 0; direction < 3; ++direction) {
    if (spatial[direction] != nullptr) fill_direction(*spatial[direction], grid, direction, mesh);
  }
  int direction = 0;
  for (auto dimension = grid.dimensions.rbegin(); dimension != grid.dimensions.rend();
       ++dimension) {
    if (dimension->size == 1) continue;
    mesh.shape.insert(mesh.shape.begin(), dimension->size);
    const auto spans = [&](const Coordinate* coordinate) {
      return coordinate != nullptr &&
             std::ranges::contains(coordinate->dimensions, dimension->name);
    };
    const bool is_spanned = std::ranges::any_of(spatial, spans);
    while (direction < 3 && spatial[direction] != nullptr) ++direction;
    if (mesh.shape.size() > 3 || (!is_spanned && direction == 3)) {
      throw InputError(
          "VTK has three spatial dimensions, and none is left for {}; write netCDF instead",
          dimension->name);
    }
    if (!is_spanned)
      fill_direction(make_axis_coordinate(layout, *dimension), grid, direction++, mesh);
  }
  // One dimension of scattered points has no neighbours to connect.
  if (mesh.shape.size() <= 1 && spatial[0] != nullptr && spatial[1] != nullptr &&
      spatial[0]->dimensions == spatial[1]->dimensions) {
    mesh.shape.clear();
    for (Index point = 0; point < grid.get_cell_count(); ++point)
      vtk_cells::append_structured_cells({}, point, mesh);
    return mesh;
  }
  mesh.shape.insert(mesh.shape.begin(), 3 - mesh.shape.size(), 1);
  return mesh;
}

// The points and explicit cells of `part`, which has no polyhedra.
void append_mesh(const Mesh& part, Mesh& whole) {
  const Index first = std::ssize(whole.points) / 3;
  whole.points.append_range(part.points);
  if (!part.shape.empty()) return vtk_cells::append_structured_cells(part.shape, first, whole);
  for (const Index end : part.cell_ends)
    whole.cell_ends.push_back(std::ssize(whole.connectivity) + end);
  for (const Index point : part.connectivity) whole.connectivity.push_back(first + point);
  whole.cell_types.append_range(part.cell_types);
}

std::optional<VtkGeometry::Lattice> find_lattice(const Mesh& mesh) {
  if (mesh.shape.empty()) return {};
  const auto points = RealMatrix::Map(mesh.points.data(), 3, std::ssize(mesh.points) / 3);
  const Eigen::Array3d counts(mesh.shape[2], mesh.shape[1], mesh.shape[0]);
  const Eigen::Vector3d origin = points.col(0);
  const Eigen::Array3d spacing =
      (counts > 1).select((points.rightCols<1>() - origin).array() / (counts - 1), 1.0);
  if (!(spacing > 0).all()) return {};
  for (Index p = 0; p < points.cols(); ++p) {
    const Eigen::Array3<Index> index(p % mesh.shape[2], p / mesh.shape[2] % mesh.shape[1],
                                     p / (mesh.shape[2] * mesh.shape[1]));
    if (!(((points.col(p) - origin).array() / spacing - index.cast<double>()).abs() < 1e-6).all())
      return {};
  }
  return VtkGeometry::Lattice{origin, spacing};
}

}  // namespace

VtkGeometry::VtkGeometry(const Layout& layout) : mesh(layout.mesh) {
  Mesh parts;
  for (Index q = 0; q < std::ssize(layout.quantities); ++q) {
    const auto [grid, component_count] = get_spatial_grid(layout, q);
    const bool is_cell_data = layout.mesh && !grid.dimensions.empty() &&
                              vtk_cells::is_cell_dimension(grid.dimensions.front());
    placements.push_back({is_cell_data, component_count, std::ssize(parts.points) / 3});
    if (layout.mesh) {
      const Index expected = is_cell_data ? get_cell_count() : get_point_count();
      if (grid.get_cell_count() != expected) {
        throw InputError("{} has {} values, but its mesh has {}", layout.quantities[q].name,
                         grid.get_cell_count(), expected);
      }
    } else if (!layout.grids.empty()) {
      append_mesh(make_grid_mesh(layout, grid), parts);
    } else if (q == 0) {
      mesh = std::make_shared<const Mesh>(make_grid_mesh(layout, grid));
    }
  }
  if (!mesh) mesh = std::make_shared<const Mesh>(std::move(parts));
  lattice = find_lattice(*mesh);
}

Index VtkGeometry::get_cell_count() const {
  if (mesh->shape.empty()) return std::ssize(mesh->cell_ends);
  Index count = 1;
  for (const Index size : mesh->shape) count *= std::max<Index>(size - 1, 1);
  return count;
}

std::string VtkGeometry::get_extension() const {
  return lattice ? ".vti" : mesh->shape.empty() ? ".vtu" : ".vts";
}

void VtkGeometry::make_unstructured() {
  if (mesh->shape.empty()) return;
  Mesh cells;
  append_mesh(*mesh, cells);
  mesh = std::make_shared<const Mesh>(std::move(cells));
  lattice.reset();
}

}  // namespace bayesdyn
