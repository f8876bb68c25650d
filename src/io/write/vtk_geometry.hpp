#pragma once

#include "bayesdyn/io/dataset.hpp"

namespace bayesdyn {

/// A layout's quantities on one mesh: the input's, or else one made of its coordinates and indices.
struct VtkGeometry {
  /// Where a quantity's values lie.
  struct Placement {
    bool is_cell_data = false;
    Index component_count = 1;
    Index first = 0;  ///< Its first point, where the grids of several quantities make up the mesh.
  };
  /// An image's first point and its spacing, along x, y and z.
  struct Lattice {
    Eigen::Vector3d origin;
    Eigen::Vector3d spacing;
  };

  std::shared_ptr<const Mesh> mesh;
  std::vector<Placement> placements;  ///< By quantity.
  std::optional<Lattice> lattice;     ///< If the mesh is uniform and aligned with the axes.

  /// The layout must hold whole coordinates, and any mesh. Throws InputError for a grid of more
  /// than three dimensions.
  explicit VtkGeometry(const Layout& layout);

  [[nodiscard]] Index get_point_count() const { return std::ssize(mesh->points) / 3; }
  [[nodiscard]] Index get_cell_count() const;
  /// The most compact of .vti, .vts and .vtu that can hold it.
  [[nodiscard]] std::string get_extension() const;
  /// Gives a structured mesh explicit cells.
  void make_unstructured();
};

}  // namespace bayesdyn
