#pragma once

#include <array>

#include "io/read/vtk/document.hpp"

namespace bayesdyn::reading::vtk {

/// The index of points or of cells in the arrays below.
enum Association : std::uint8_t { point_data, cell_data };
inline constexpr std::array<const char*, 2> section_names{"PointData", "CellData"};

/// In the order in which PolyData numbers its cells.
inline constexpr std::array<const char*, 4> poly_sections{"Verts", "Lines", "Polys", "Strips"};

/// The points and the cells of a piece: ranges along z, y and x if it is structured, and otherwise
/// along one axis.
using PieceExtent = std::array<Hyperslab, 2>;

struct Piece {
  pugi::xml_node node;
  PieceExtent extent;  ///< As the file gives it.
};

/// The pieces of a serial file that have points. Throws InputError for other types of file.
std::vector<Piece> list_pieces(const Document& document);

/// The serial files of a snapshot: each of `paths`, or the files that it names if it is parallel.
/// Opens only those whose extension starts with ".p".
std::vector<std::string> list_serial_files(const std::vector<std::string>& paths);

/// How the pieces of a snapshot's serial files make up the whole mesh.
struct Partition {
  struct Entry {
    PieceExtent stored;
    PieceExtent placed;  ///< Within the whole mesh.
  };
  std::vector<std::string> paths;
  std::vector<std::vector<Entry>> pieces;    ///< By file.
  std::array<std::vector<Index>, 2> shapes;  ///< Of all points and of all cells.

  /// The first file with points, which stays parsed.
  std::shared_ptr<const Document> first_document;

  /// `parsed` is any document, which is used if it is one of the files.
  Partition(std::vector<std::string> serial_paths, const std::shared_ptr<const Document>& parsed);

  [[nodiscard]] std::shared_ptr<const Document> open_document(const std::string& path) const {
    return path == first_document->get_path() ? first_document : std::make_shared<Document>(path);
  }

  /// The pieces of the file at this index in any snapshot. Throws InputError if their extents
  /// differ from the first snapshot's.
  [[nodiscard]] std::vector<Piece> list_matching_pieces(const Document& document,
                                                        std::size_t file) const;
};

/// Copies the part of a C-order box `from` that lies within the box `to`. `read(first, count,
/// values)` gives a range of the former's values.
void copy_intersection(const Hyperslab& from,
                       const std::function<void(Index, Index, double*)>& read, const Hyperslab& to,
                       double* values);

Mesh load_mesh(const Partition& partition);

}  // namespace bayesdyn::reading::vtk
