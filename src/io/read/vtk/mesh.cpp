#include <Eigen/Core>

#include "io/read/memory.hpp"
#include "io/read/vtk/pieces.hpp"
#include "io/vtk_cells.hpp"

namespace bayesdyn::reading::vtk {
namespace {

// Of a piece, three for each point.
std::vector<double> read_points(const Document& document, const Piece& piece) {
  const Hyperslab& box = piece.extent[point_data];
  const std::string type = document.get_type();
  std::vector<double> points(3 * box.size());
  if (type != "ImageData" && type != "RectilinearGrid") {
    document.read(piece.node.child("Points").child("DataArray"), std::ssize(points), 0,
                  std::ssize(points), points.data());
    return points;
  }
  const pugi::xml_node image = document.get_dataset();
  const auto parse_or = [&](const char* name, const std::vector<double>& fallback) {
    return type == "ImageData" && !image.attribute(name).empty()
               ? document.parse_attribute(image, name, fallback.size())
               : fallback;
  };
  const Eigen::Vector3d origin(parse_or("Origin", {0, 0, 0}).data());
  const std::vector<double> spacing = parse_or("Spacing", {1, 1, 1});
  const Eigen::Matrix3d direction =
      Eigen::Matrix3d(parse_or("Direction", {1, 0, 0, 0, 1, 0, 0, 0, 1}).data()).transpose();
  std::array<std::vector<double>, 3> axes;
  pugi::xml_node stored = piece.node.child("Coordinates").child("DataArray");
  for (int axis = 0; axis < 3; ++axis, stored = stored.next_sibling("DataArray")) {
    const Index count = box.count[2 - axis];
    for (Index i = 0; i < count; ++i)
      axes[axis].push_back(static_cast<double>(box.start[2 - axis] + i) * spacing[axis]);
    if (type == "RectilinearGrid") document.read(stored, count, 0, count, axes[axis].data());
  }
  double* next = points.data();
  for (const double z : axes[2]) {
    for (const double y : axes[1]) {
      for (const double x : axes[0])
        Eigen::Vector3d::Map(std::exchange(next, next + 3)) =
            origin + direction * Eigen::Vector3d(x, y, z);
    }
  }
  return points;
}

// Appends the cells of one piece, whose first point has the index `first_point` in the mesh.
class CellAppender {
 public:
  CellAppender(const Document& document, const Piece& piece, Index first_point, Mesh& mesh)
      : document_(document), piece_(piece), first_point_(first_point), mesh_(mesh) {}

  void append_all() {
    const Index count = piece_.extent[cell_data].size();
    if (count == 0) return;
    if (document_.get_type() == "PolyData") return append_poly_cells();
    const pugi::xml_node cells = piece_.node.child("Cells");
    append_connectivity(cells, count);
    mesh_.cell_types.append_range(read_indices(cells, "types", count));
    if (find_array(cells, "faceoffsets")) append_face_streams(cells, count);
    if (find_array(cells, "polyhedron_offsets")) append_shared_faces(cells, count);
    if (!mesh_.face_ends.empty()) mesh_.face_ends.resize(mesh_.cell_ends.size(), -1);
  }

 private:
  static pugi::xml_node find_array(pugi::xml_node section, const char* name) {
    return section.find_child_by_attribute("DataArray", "Name", name);
  }

  void require_valid(bool is_valid, std::string_view array) const {
    if (!is_valid)
      throw InputError("{}: the cells' array '{}' is missing, or has a wrong size or index",
                       document_.get_path(), array);
  }

  // With any count if `count` is negative.
  [[nodiscard]] std::vector<Index> read_indices(pugi::xml_node section, const char* name,
                                                Index count = -1) const {
    const pugi::xml_node array = find_array(section, name);
    require_valid(!array.empty(), name);
    const std::vector<double> values = document_.read_all(array);
    require_valid(
        (count < 0 || std::ssize(values) == count) &&
            std::ranges::all_of(values, [](double value) { return std::abs(value) < 0x1p53; }),
        name);
    return {values.begin(), values.end()};
  }

  // The segments of `values` that end at each of `ends`.
  [[nodiscard]] std::vector<std::span<const Index>> split_segments(const std::vector<Index>& values,
                                                                   const std::vector<Index>& ends,
                                                                   std::string_view name) const {
    std::vector<std::span<const Index>> segments;
    segments.reserve(ends.size());
    Index begin = 0;
    for (const Index stored_end : ends) {
      const Index end = stored_end == -1 ? begin : stored_end;
      require_valid(end >= begin && end <= std::ssize(values), name);
      segments.emplace_back(values.data() + begin, values.data() + end);
      begin = end;
    }
    return segments;
  }

  void append_points(std::span<const Index> points, std::vector<Index>& target,
                     std::string_view name) const {
    const Index point_count = piece_.extent[point_data].count[0];
    for (const Index point : points) {
      require_valid(point >= 0 && point < point_count, name);
      target.push_back(first_point_ + point);
    }
  }

  void append_connectivity(pugi::xml_node section, Index count) {
    const std::vector<Index> connectivity = read_indices(section, "connectivity");
    for (const auto cell :
         split_segments(connectivity, read_indices(section, "offsets", count), "offsets")) {
      append_points(cell, mesh_.connectivity, "connectivity");
      mesh_.cell_ends.push_back(std::ssize(mesh_.connectivity));
    }
  }

  void append_poly_cells() {
    for (const std::string_view section : poly_sections) {
      const Index count =
          document_.parse_count(piece_.node, fmt::format("NumberOf{}", section).c_str());
      if (count > 0) append_connectivity(piece_.node.child(std::string(section).c_str()), count);
      for (std::size_t c = mesh_.cell_types.size(); c < mesh_.cell_ends.size(); ++c) {
        const Index size = mesh_.cell_ends[c] - (c > 0 ? mesh_.cell_ends[c - 1] : 0);
        using namespace vtk_cells;
        mesh_.cell_types.push_back(section == "Verts"    ? (size == 1 ? vertex : poly_vertex)
                                   : section == "Lines"  ? (size == 2 ? line : poly_line)
                                   : section == "Strips" ? triangle_strip
                                   : size == 3           ? triangle
                                   : size == 4           ? quad
                                                         : polygon);
      }
    }
  }

  void append_face(std::span<const Index> points) {
    mesh_.faces.push_back(std::ssize(points));
    append_points(points, mesh_.faces, "faces");
  }

  // As `Mesh` stores them.
  void append_face_streams(pugi::xml_node cells, Index count) {
    const std::vector<Index> streams = read_indices(cells, "faces");
    mesh_.face_ends.resize(mesh_.cell_ends.size() - count, -1);
    for (std::span<const Index> stream :
         split_segments(streams, read_indices(cells, "faceoffsets", count), "faceoffsets")) {
      mesh_.face_ends.push_back(stream.empty() ? -1 : std::ssize(mesh_.faces) + std::ssize(stream));
      if (stream.empty()) continue;
      mesh_.faces.push_back(stream[0]);
      for (stream = stream.subspan(1); !stream.empty(); stream = stream.subspan(1 + stream[0])) {
        require_valid(stream[0] >= 0 && stream[0] < std::ssize(stream), "faces");
        append_face(stream.subspan(1, stream[0]));
      }
    }
  }

  // From file version 2.3 on, polyhedra refer to one list of faces.
  void append_shared_faces(pugi::xml_node cells, Index count) {
    const std::vector<Index> points = read_indices(cells, "face_connectivity");
    const auto faces = split_segments(points, read_indices(cells, "face_offsets"), "face_offsets");
    const std::vector<Index> references = read_indices(cells, "polyhedron_to_faces");
    mesh_.face_ends.resize(mesh_.cell_ends.size() - count, -1);
    for (const auto cell : split_segments(
             references, read_indices(cells, "polyhedron_offsets", count), "polyhedron_offsets")) {
      if (!cell.empty()) mesh_.faces.push_back(std::ssize(cell));
      for (const Index face : cell) {
        require_valid(face >= 0 && face < std::ssize(faces), "polyhedron_to_faces");
        append_face(faces[face]);
      }
      mesh_.face_ends.push_back(cell.empty() ? -1 : std::ssize(mesh_.faces));
      require_memory(16 * static_cast<double>(mesh_.faces.size()), "the mesh");
    }
  }

  const Document& document_;
  const Piece& piece_;
  Index first_point_;
  Mesh& mesh_;
};

}  // namespace

Mesh load_mesh(const Partition& partition) {
  const Hyperslab whole = Hyperslab::whole(partition.shapes[point_data]);
  require_memory(72 * static_cast<double>(whole.size()), "the mesh in " + partition.paths.front());
  Mesh mesh;
  mesh.points.assign(3 * whole.size(), gap);
  const Index axes = std::ssize(whole.count);
  if (axes == 3) mesh.shape = whole.count;
  for (std::size_t file = 0; file < partition.paths.size(); ++file) {
    const auto opened = partition.open_document(partition.paths[file]);
    const Document& document = *opened;
    const std::vector<Piece> pieces = partition.list_matching_pieces(document, file);
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      const Hyperslab& box = partition.pieces[file][i].placed[point_data];
      const std::vector<double> points = read_points(document, pieces[i]);
      const auto read = [&](Index first, Index count, double* values) {
        std::copy_n(points.begin() + first, count, values);
      };
      copy_intersection(box.with_axis(axes, 0, 3), read, whole.with_axis(axes, 0, 3),
                        mesh.points.data());
      if (axes == 1) CellAppender(document, pieces[i], box.start[0], mesh).append_all();
    }
  }
  return mesh;
}

}  // namespace bayesdyn::reading::vtk
