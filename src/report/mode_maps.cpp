#include "report/mode_maps.hpp"

#include <numbers>

#include "io/spatial_axes.hpp"
#include "report/raster.hpp"

namespace bayesdyn {
namespace {

constexpr Index most_maps = 12;
constexpr Index most_pixels = 240'000;  // Over all modes.

// A quantity, or one component of a vector.
struct MapPanel {
  std::string name;
  Index quantity = 0;
  SpatialGrid spatial;
  Index component = 0;
};

std::vector<MapPanel> list_panels(const Layout& layout) {
  std::vector<MapPanel> panels;
  for (Index q = 0; q < std::ssize(layout.quantities); ++q) {
    const SpatialGrid spatial = get_spatial_grid(layout, q);
    for (Index c = 0; c < spatial.component_count && std::ssize(panels) < most_maps; ++c) {
      const std::string& name = layout.quantities[q].name;
      panels.push_back(
          {spatial.component_count == 1 ? name : fmt::format("{} {}", name, c + 1), q, spatial, c});
    }
  }
  return panels;
}

// Each pixel takes its strongest cell, so that a narrow peak survives.
ComplexVector compute_pixels(const FitFile& file, Index mode, const MapPanel& panel,
                             const Raster& raster) {
  constexpr Index step = 1 << 16;
  const Index cells = panel.spatial.grid.get_cell_count();
  const Index stride = panel.spatial.component_count;
  ComplexVector pixels = ComplexVector::Constant(raster.pixels(), {gap, gap});
  for (Index first = 0; first < cells; first += step) {
    const Index count = std::min(step, cells - first);
    const ComplexVector values = file.mode(mode, panel.quantity, first * stride, count * stride);
    for (Index i = 0; i < count; ++i) {
      const Index pixel = raster.pixel_of(first + i);
      const Complex value = values[i * stride + panel.component];
      if (pixel < 0 || is_gap(value)) continue;
      if (!(std::norm(pixels[pixel]) >= std::norm(value))) pixels[pixel] = value;
    }
  }
  return raster.fill_sources.empty() ? pixels : ComplexVector(pixels(raster.fill_sources));
}

Json json_of(const RasterAxis& axis) {
  return {{"label", axis.label}, {"min", axis.least}, {"max", axis.most}};
}

Json map_figure(const std::string& title, const Raster& raster, const RealVector& values,
                double least, double most, const std::array<std::string, 2>& key) {
  Json levels = Json::array();
  for (const double value : values) {
    const double share = most > least ? (value - least) / (most - least) : 0;
    levels.push_back(std::isfinite(value) ? std::lround(255 * share) : -1);
  }
  return {{"type", "map"},
          {"title", title},
          {"x", json_of(raster.x)},
          {"y", json_of(*raster.y)},
          {"width", raster.x.pixels},
          {"height", raster.y->pixels},
          {"levels", levels},
          {"key", key}};
}

Json line_figure(const std::string& title, const Raster& raster, const Layout& layout,
                 const RealVector& values, Index mode) {
  constexpr Index most_labels = 40;
  RealVector positions(values.size());
  for (Index i = 0; i < values.size(); ++i) positions[i] = raster.x.centre_of(i);
  Json figure{
      {"type", "series"},
      {"title", title},
      {"x", json_of(raster.x)},
      {"positions", plot_values(positions)},
      {"series", Json::array({plot_values(values)})},
      {"colour", mode},
      {"style", values.size() <= most_labels || !layout.channels.empty() ? "stems" : "line"}};
  if (layout.channels.empty() || std::ssize(layout.channels) > most_labels) return figure;
  figure["x"].erase("label");
  for (std::size_t i = 0; i < layout.channels.size(); ++i) {
    figure["x"]["ticks"].push_back(
        {{"value", i}, {"label", fmt::format("{:.16}", layout.channels[i])}});
  }
  return figure;
}

std::array<Json, 2> mode_figures(const std::string& name, const ComplexVector& pixels,
                                 const Raster& raster, const Layout& layout, Index mode) {
  RealVector amplitude(pixels.size());
  RealVector phase(pixels.size());
  for (Index i = 0; i < pixels.size(); ++i) {
    amplitude[i] = std::abs(pixels[i]);
    phase[i] = std::arg(pixels[i]) * 180 / std::numbers::pi;
  }
  const std::array titles{name + ": amplitude", name + ": phase"};
  if (raster.y) {
    const double peak = amplitude.maxCoeff<Eigen::PropagateNumbers>();
    std::array figures{
        map_figure(titles[0], raster, amplitude, 0, peak, {"0", fmt::format("{:.3g}", peak)}),
        map_figure(titles[1], raster, phase, -180, 180, {"−180°", "180°"})};
    figures[1]["cyclic"] = true;
    return figures;
  }
  std::array figures{line_figure(titles[0], raster, layout, amplitude, mode),
                     line_figure(titles[1], raster, layout, phase, mode)};
  figures[0]["y"] = {{"min", 0}};
  figures[1]["y"] = {{"label", "degrees"}, {"min", -190}, {"max", 190}};
  figures[1]["style"] = "dots";
  return figures;
}

}  // namespace

void add_mode_maps(Page& page, const FitFile& file, const Layout& layout, const Json& summary) {
  const Json& modes = summary.at("modes");
  if (modes.empty() || layout.rows() == std::ssize(layout.quantities)) return;
  const std::vector<MapPanel> panels = list_panels(layout);
  const Index shown = std::min<Index>(std::ssize(modes), most_maps / std::ssize(panels));
  std::vector<Raster> rasters;
  rasters.reserve(panels.size());
  for (const MapPanel& panel : panels) {
    rasters.push_back(
        make_raster(layout, panel.spatial.grid,
                    std::min<Index>(most_pixels / (shown * std::ssize(panels)), 60'000)));
  }

  std::string explanation = "Amplitude, in the data's units, and phase at the first time.";
  if (summary.at("data").at("trajectories") != 1)
    explanation += " These are the first trajectory's.";
  if (rasters[0].y) explanation += " Grey means no data.";
  if (rasters[0].pixels() < layout.cells() || !rasters[0].fill_sources.empty()) {
    explanation += " Where several cells share a pixel, along any axis, the strongest is shown.";
  }
  if (shown < std::ssize(modes))
    explanation += fmt::format(" The strongest {} modes are drawn.", shown);
  page.section("Shapes of the modes", explanation);

  std::vector<Json> figures;
  for (Index k = 0; k < shown; ++k) {
    for (std::size_t p = 0; p < panels.size(); ++p) {
      std::string name = fmt::format("Mode {}", k + 1);
      if (const Json& period = modes[k].at("period"); !period.is_null()) {
        name += fmt::format(" ({:.4g} {})", number_of(period.at("mean")),
                            period.at("unit").get<std::string>());
      }
      if (panels.size() > 1) name += ", " + panels[p].name;
      for (Json& figure : mode_figures(name, compute_pixels(file, k, panels[p], rasters[p]),
                                       rasters[p], layout, k)) {
        figures.push_back(std::move(figure));
      }
    }
  }
  page.figures(figures, 2);
}

}  // namespace bayesdyn
