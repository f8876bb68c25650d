#include "io/read/vtk/pieces.hpp"

#include "io/read/vtk/encoding.hpp"
#include "io/words.hpp"

namespace bayesdyn::reading::vtk {
namespace {

double count_entries(const Hyperslab& box) {
  double count = 1;
  for (const Index length : box.count) count *= static_cast<double>(length);
  return count;
}

PieceExtent parse_structured_extent(const Document& document, pugi::xml_node piece) {
  constexpr double max_index = 0x1p31;
  const std::vector<double> bounds = document.parse_attribute(piece, "Extent", 6);
  if (std::ranges::max(bounds) > max_index || std::ranges::min(bounds) < -max_index) {
    throw InputError("{}: an Extent exceeds the limit of {}", document.get_path(), max_index);
  }
  PieceExtent extent;
  for (int axis = 2; axis >= 0; --axis) {
    const auto first = static_cast<Index>(bounds[2 * axis]);
    const Index count = std::max<Index>(static_cast<Index>(bounds[2 * axis + 1]) - first + 1, 0);
    for (Hyperslab& box : extent) box.start.push_back(first);
    extent[point_data].count.push_back(count);
    extent[cell_data].count.push_back(std::max<Index>(count - 1, 1));
  }
  return extent;
}

PieceExtent parse_unstructured_extent(const Document& document, pugi::xml_node piece) {
  Index cell_count = 0;
  if (document.get_type() == "PolyData") {
    for (const char* section : poly_sections)
      cell_count += document.parse_count(piece, fmt::format("NumberOf{}", section).c_str());
  } else {
    cell_count = document.parse_count(piece, "NumberOfCells");
  }
  return {Hyperslab{{0}, {document.parse_count(piece, "NumberOfPoints")}},
          Hyperslab{{0}, {cell_count}}};
}

}  // namespace

std::vector<Piece> list_pieces(const Document& document) {
  const std::string type = document.get_type();
  const bool is_structured = is_one_of(type, {"ImageData", "RectilinearGrid", "StructuredGrid"});
  if (!is_structured && !is_one_of(type, {"UnstructuredGrid", "PolyData"})) {
    throw InputError(
        "{} has the VTK type '{:.40}', which is not supported here; name its .vtu, .vti, .vts, "
        ".vtr or .vtp files",
        document.get_path(), type);
  }
  std::vector<Piece> pieces;
  double total = 0;
  for (const pugi::xml_node node : document.get_dataset().children("Piece")) {
    const PieceExtent extent = is_structured ? parse_structured_extent(document, node)
                                             : parse_unstructured_extent(document, node);
    if (count_entries(extent[point_data]) == 0) continue;
    total += std::max(count_entries(extent[point_data]), count_entries(extent[cell_data]));
    if (total > static_cast<double>(max_compression_ratio * document.get_file_size())) {
      throw InputError("{} claims {} points or cells, which its {} bytes cannot hold",
                       document.get_path(), total, document.get_file_size());
    }
    pieces.push_back({node, extent});
  }
  return pieces;
}

std::vector<std::string> list_serial_files(const std::vector<std::string>& paths) {
  std::vector<std::string> serial_paths;
  for (const std::string& path : paths) {
    if (!lower_case(std::filesystem::path(path).extension().string()).starts_with(".p")) {
      serial_paths.push_back(path);
      continue;
    }
    const Document document(path);
    if (document.get_type() == "Collection")
      throw InputError("{} is a collection within a collection, which is not supported", path);
    for (const pugi::xml_node piece : document.get_dataset().children("Piece")) {
      serial_paths.push_back(document.resolve_path(piece.attribute("Source").value()));
    }
  }
  return serial_paths;
}

Partition::Partition(std::vector<std::string> serial_paths,
                     const std::shared_ptr<const Document>& parsed)
    : paths(std::move(serial_paths)) {
  std::string type;
  std::array<std::vector<Hyperslab>, 2> boxes;
  double point_count = 0;
  for (const std::string& path : paths) {
    const auto opened = path == parsed->get_path() ? parsed : std::make_shared<Document>(path);
    const Document& document = *opened;
    if (type.empty()) type = document.get_type();
    if (document.get_type() != type)
      throw InputError("{} is a {:.40}, but {} is a {:.40}", path, document.get_type(),
                       paths.front(), type);
    pieces.emplace_back();
    for (const Piece& piece : list_pieces(document)) {
      if (!first_document) first_document = opened;
      PieceExtent placed = piece.extent;
      for (const Association a : {point_data, cell_data}) {
        // Unstructured pieces follow each other.
        if (placed[a].start.size() == 1 && !boxes[a].empty())
          placed[a].start[0] = boxes[a].back().start[0] + boxes[a].back().count[0];
        boxes[a].push_back(placed[a]);
      }
      point_count += count_entries(placed[point_data]);
      pieces.back().push_back({piece.extent, placed});
    }
  }
  if (point_count == 0)
    throw InputError("{} has no points", paths.empty() ? "the parallel VTK file" : paths.front());
  const Hyperslab bounds = compute_bounds(boxes[point_data]);
  if (count_entries(bounds) > point_count)
    throw InputError("the pieces in {} and its companions do not fill their extent", paths.front());
  shapes = {bounds.count, compute_bounds(boxes[cell_data]).count};
  for (std::size_t axis = 0; bounds.count.size() == 3 && axis < 3; ++axis) {
    shapes[cell_data][axis] = std::max<Index>(bounds.count[axis] - 1, 1);
    for (std::vector<Entry>& entries : pieces) {
      for (Entry& entry : entries) {
        for (Hyperslab& box : entry.placed) box.start[axis] -= bounds.start[axis];
      }
    }
  }
}

std::vector<Piece> Partition::list_matching_pieces(const Document& document,
                                                   std::size_t file) const {
  std::vector<Piece> found = list_pieces(document);
  if (!std::ranges::equal(found, pieces[file], {}, &Piece::extent, &Entry::stored)) {
    throw InputError("the mesh of {} differs from that of {}; resample the series onto one mesh",
                     document.get_path(), paths[file]);
  }
  return found;
}

void copy_intersection(const Hyperslab& from,
                       const std::function<void(Index, Index, double*)>& read, const Hyperslab& to,
                       double* values) {
  const Hyperslab part = intersect(from, to);
  if (part.size() == 0) return;
  const std::vector<Index> from_strides = compute_strides(from.count);
  const std::vector<Index> to_strides = compute_strides(to.count);
  Index first = 0;
  Index length = 1;
  Index target_length = 1;
  for (std::size_t axis = 0; axis < part.start.size(); ++axis) {
    first += (part.start[axis] - from.start[axis]) * from_strides[axis];
    values += (part.start[axis] - to.start[axis]) * to_strides[axis];
    length += (part.count[axis] - 1) * from_strides[axis];
    target_length += (part.count[axis] - 1) * to_strides[axis];
  }
  if (length == part.size() && target_length == length) return read(first, length, values);
  std::vector<double> range(length);
  read(first, length, range.data());
  // Moving the entries forward packs them without overwriting any that are still needed.
  double* next = range.data();
  for_each_offset(part.count, from_strides, 0, [&](Index offset) { *next++ = range[offset]; });
  next = range.data();
  for_each_offset(part.count, to_strides, 0, [&](Index offset) { values[offset] = *next++; });
}

}  // namespace bayesdyn::reading::vtk
