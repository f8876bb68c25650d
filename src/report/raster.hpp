#pragma once

#include <functional>

#include "bayesdyn/io/dataset.hpp"

namespace bayesdyn {

/// One side of a picture: `pixels` equal bins from `least` to `most`.
struct RasterAxis {
  std::string label;
  double least = 0;
  double most = 1;
  Index pixels = 1;

  [[nodiscard]] Index pixel_of(double position) const;
  [[nodiscard]] double centre_of(Index pixel) const {
    return least +
           (static_cast<double>(pixel) + 0.5) * (most - least) / static_cast<double>(pixels);
  }
};

/// Where a layout's cells fall in a picture.
struct Raster {
  RasterAxis x;
  std::optional<RasterAxis> y;  ///< Unset if the cells lie along a line.
  /// Counted line by line from the top; negative if the cell has no position.
  std::function<Index(Index cell)> pixel_of;
  /// For scattered points, the pixel whose value each pixel shows; otherwise empty.
  std::vector<Index> fill_sources{};

  [[nodiscard]] Index pixels() const { return x.pixels * (y ? y->pixels : 1); }
};

/// The last two axes of a grid, the coordinates of scattered points or of a mesh, or else a line,
/// in about `budget` pixels at most. The layout must outlive the raster.
Raster make_raster(const Layout& layout, const Grid& grid, Index budget);

}  // namespace bayesdyn
