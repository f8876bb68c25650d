#include "report/raster.hpp"

#include <algorithm>

#include "io/spatial_axes.hpp"

namespace bayesdyn {
namespace {

std::string label_of(const Coordinate& coordinate) {
  std::string units = get_text_attribute(coordinate, "units");
  if (units == "degrees_north") units = "°N";
  if (units == "degrees_east") units = "°E";
  return units.empty() ? coordinate.name : fmt::format("{} ({})", coordinate.name, units);
}

// A dimension, by the values of its coordinate if they are about evenly spaced, or else by index.
struct GridAxis {
  std::string label;
  Index size = 1;
  Index stride = 1;  // In cells.
  double first = 0;
  double step = 1;
  bool eastward = false;

  [[nodiscard]] double position_of(Index cell) const {
    return first + step * static_cast<double>(cell / stride % size);  // NOLINT(*-integer-division)
  }
  // Each pixel takes `merged` cells.
  [[nodiscard]] RasterAxis binned(Index merged) const {
    const auto [least, most] = std::minmax({first - step / 2, first + step * (size - 0.5)});
    return {label, least, most, (size + merged - 1) / merged};
  }
};

GridAxis grid_axis(const Layout& layout, const Dimension& dimension, Index stride) {
  GridAxis axis{dimension.name + " (index)", dimension.size, stride};
  const auto found = std::ranges::find(layout.coordinates, dimension.name, &Coordinate::name);
  if (found == layout.coordinates.end() || std::ssize(found->values) != axis.size) return axis;
  const std::vector<double>& values = found->values;
  axis.eastward = get_text_attribute(*found, "axis") == "X" ||
                  get_text_attribute(*found, "units").ends_with("east");
  const double step = (values.back() - values.front()) / static_cast<double>(axis.size - 1);
  for (Index i = 0; i < axis.size; ++i) {
    if (!(std::abs(values[i] - values.front() - i * step) < std::abs(step))) return axis;
  }
  return {label_of(*found), axis.size, stride, values.front(), step, axis.eastward};
}

Raster plane(const RasterAxis& x, const RasterAxis& y, const std::function<double(Index)>& x_of,
             const std::function<double(Index)>& y_of) {
  return {x, y, [=](Index cell) -> Index {
            const double across = x_of(cell);
            const double up = y_of(cell);
            if (!std::isfinite(across + up)) return -1;
            return (y.pixels - 1 - y.pixel_of(up)) * x.pixels + x.pixel_of(across);
          }};
}

// Breadth-first search from the pixels that hold points. Each spreads as far as its own points are
// apart, so that coarse regions are filled and obstacles within fine ones stay empty.
std::vector<Index> find_fill_sources(const Raster& raster, Index cell_count) {
  const Index width = raster.x.pixels;
  std::vector<Index> sources(raster.pixels(), -1);
  std::vector<Index> distances(raster.pixels());
  std::vector<Index> spacings(raster.pixels(), 0);  // To the nearest other source, in steps.
  std::vector<Index> queue;
  for (Index cell = 0; cell < cell_count; ++cell) {
    const Index pixel = raster.pixel_of(cell);
    if (pixel >= 0 && std::exchange(sources[pixel], pixel) < 0) queue.push_back(pixel);
  }
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const Index pixel = queue[next];
    const Index column = pixel % width;
    for (const Index neighbor : {column > 0 ? pixel - 1 : -1, column + 1 < width ? pixel + 1 : -1,
                                 pixel - width, pixel + width}) {
      if (neighbor < 0 || neighbor >= raster.pixels()) continue;
      if (sources[neighbor] < 0) {
        sources[neighbor] = sources[pixel];
        distances[neighbor] = distances[pixel] + 1;
        queue.push_back(neighbor);
      } else if (sources[neighbor] != sources[pixel] && spacings[sources[pixel]] == 0) {
        spacings[sources[pixel]] = distances[pixel] + distances[neighbor] + 1;
      }
    }
  }
  constexpr Index max_spacings = 2;
  for (Index pixel = 0; pixel < raster.pixels(); ++pixel) {
    if (sources[pixel] < 0 || distances[pixel] > max_spacings * spacings[sources[pixel]])
      sources[pixel] = pixel;
  }
  return sources;
}

// Projects the points onto the two directions in which they extend furthest.
std::optional<Raster> make_scattered_raster(const Layout& layout, const Grid& grid, Index budget) {
  const Index count = grid.get_cell_count();
  std::vector<std::pair<const Coordinate*, RasterAxis>> sides;
  for (const Coordinate* coordinate : find_spatial_coordinates(layout, grid)) {
    if (coordinate == nullptr || std::ssize(coordinate->values) != count) continue;
    const auto values = RealVector::Map(coordinate->values.data(), count);
    sides.push_back({coordinate,
                     {label_of(*coordinate), values.minCoeff<Eigen::PropagateNumbers>(),
                      values.maxCoeff<Eigen::PropagateNumbers>()}});
  }
  const auto get_length = [](const auto& side) { return side.second.most - side.second.least; };
  if (sides.size() == 3) sides.erase(std::ranges::min_element(sides, {}, get_length));
  if (sides.size() < 2) return {};
  const double aspect = get_length(sides[0]) / get_length(sides[1]);
  if (!(aspect > 0 && std::isfinite(aspect))) return {};
  // A graded mesh needs finer pixels than its mean spacing.
  const auto pixel_count =
      static_cast<double>(std::min(std::max<Index>(16 * count, 10'000), budget));
  const double width = std::sqrt(pixel_count * std::clamp(aspect, 1.0 / 16, 16.0));
  sides[0].second.pixels = static_cast<Index>(width);
  sides[1].second.pixels = static_cast<Index>(pixel_count / width);
  Raster raster = plane(
      sides[0].second, sides[1].second,
      [x = sides[0].first](Index cell) { return x->values[cell]; },
      [y = sides[1].first](Index cell) { return y->values[cell]; });
  raster.fill_sources = find_fill_sources(raster, count);
  return raster;
}

}  // namespace

Index RasterAxis::pixel_of(double position) const {
  const double place = (position - least) / (most - least) * static_cast<double>(pixels);
  return std::clamp<Index>(static_cast<Index>(place), 0, pixels - 1);
}

Raster make_raster(const Layout& layout, const Grid& grid, Index budget) {
  std::vector<GridAxis> axes;
  Index stride = grid.get_cell_count();
  for (const Dimension& dimension : grid.dimensions) {
    stride /= dimension.size;
    if (dimension.size > 1) axes.push_back(grid_axis(layout, dimension, stride));
  }
  if (axes.size() < 2 || layout.mesh) {
    if (std::optional<Raster> raster = make_scattered_raster(layout, grid, budget)) return *raster;
  }
  if (axes.size() < 2) {
    constexpr Index longest_line = 600;
    const GridAxis along = axes.empty() ? GridAxis{} : axes.front();
    const RasterAxis x = along.binned((along.size + longest_line - 1) / longest_line);
    return {x, {}, [=](Index cell) { return x.pixel_of(along.position_of(cell)); }};
  }
  GridAxis across = axes.back();
  GridAxis up = axes[axes.size() - 2];
  if (up.eastward) std::swap(across, up);
  constexpr Index longest_side = 480;
  const auto merged =
      static_cast<Index>(std::ceil(std::sqrt(1.0 * across.size * up.size / budget)));
  const auto side = [&](const GridAxis& axis) {
    return axis.binned(std::max(std::min(merged, (axis.size + 31) / 32),
                                (axis.size + longest_side - 1) / longest_side));
  };
  return plane(
      side(across), side(up), [=](Index cell) { return across.position_of(cell); },
      [=](Index cell) { return up.position_of(cell); });
}

}  // namespace bayesdyn
