#include "report/channels.hpp"

#include <algorithm>

#include "bayesdyn/dmd/predict.hpp"
#include "bayesdyn/io/row_names.hpp"

namespace bayesdyn {
namespace {

constexpr Index most_channels = 24;
constexpr Index most_snapshots = 600;

std::vector<Index> rows_to_draw(const std::vector<Index>& kept, const Layout& layout,
                                const ReportOptions& options) {
  if (std::ssize(options.channels) > most_channels) {
    throw InputError("a report draws at most {} channels", most_channels);
  }
  std::vector<Index> rows;
  rows.reserve(most_channels);
  for (const std::string& name : options.channels) rows.push_back(find_row(layout, name));
  if (!rows.empty()) return rows;
  const Index count = std::min(std::ssize(kept), most_channels);
  for (Index i = 0; i < count; ++i) rows.push_back(kept[i * std::ssize(kept) / count]);
  return rows;
}

// A row's name, and its place on the grid.
std::string title_of(const Layout& layout, Index row) {
  std::string place;
  const std::vector<Index> starts = layout.get_quantity_starts();
  const Index quantity = find_segment_index(starts, row);
  Index stride = layout.cells(quantity);
  for (const Dimension& dimension : layout.get_grid(quantity).dimensions) {
    stride /= dimension.size;
    const auto found = std::ranges::find(layout.coordinates, dimension.name, &Coordinate::name);
    if (found == layout.coordinates.end() || std::ssize(found->values) != dimension.size) continue;
    const std::vector<double>& values = found->values;
    const double value = values[(row - starts[quantity]) / stride % dimension.size];
    // Single precision leaves specks such as 8e-06 where the equator is meant.
    const bool speck =
        std::abs(value) < 1e-3 * std::abs(values.back() - values[0]) / dimension.size;
    place += fmt::format("{}{} {:.4g}", place.empty() ? " at " : ", ", dimension.name,
                         speck ? 0 : value);
  }
  return row_name(layout, row) + place;
}

// The snapshots' own times, with more between them if they are few, and then the forecast.
RealVector curve_times(const RealVector& times, double step, Index horizon) {
  const Index between = std::clamp<Index>(most_snapshots / (times.size() + horizon), 1, 8);
  std::vector<double> curve;
  for (Index t = 0; t + 1 < times.size(); ++t) {
    for (Index i = 0; i < between; ++i) {
      curve.push_back(times[t] + (times[t + 1] - times[t]) * i / between);
    }
  }
  for (Index i = 0; i <= horizon * between; ++i) {
    curve.push_back(times[times.size() - 1] + step * i / between);
  }
  return RealVector::Map(curve.data(), std::ssize(curve));
}

}  // namespace

Timeline timeline_for(const RealVector& curve, const Timeline& fitted) {
  Timeline at{RealVector(curve.size() + fitted.trajectories() - 1)};
  at.times.head(curve.size()) = curve;
  for (Index j = 1; j < fitted.trajectories(); ++j) {
    at.starts.push_back(curve.size() + j - 1);
    at.times[at.starts.back()] = fitted.times[fitted.starts[j]];
  }
  return at;
}

template <class S>
void add_channels(Page& page, const FitFile& file, const Layout& layout,
                  const ReportOptions& options) {
  if (options.horizon && (*options.horizon < 0 || *options.horizon > most_snapshots)) {
    throw InputError("a report's horizon must be from 0 to {}", most_snapshots);
  }
  const SharedPosterior<S> shared = file.shared<S>();
  const KeptRows<S> kept = file.kept_rows<S>();
  if (kept.values.rows() != shared.timeline.size())
    throw InputError("the result's data are damaged");
  const Index length = shared.timeline.length(0);
  const Index drawn = std::min(length, most_snapshots);
  const RealVector times = shared.timeline.times.segment(length - drawn, drawn);

  std::string explanation = fmt::format(
      "{}Data (dots), the posterior mean, and the 95% predictive band of an observation.",
      is_complex<S> ? "Real parts. " : "");
  RealVector curve;
  std::optional<Predictor<S>> predictor;
  const auto prepare = [&](Index horizon) {
    curve = curve_times(times, shared.timeline.step(), horizon);
    predictor.emplace(shared, timeline_for(curve, shared.timeline));
    if (horizon > 0) explanation += " The shaded part is a forecast.";
  };
  try {
    prepare(options.horizon.value_or((drawn + 5) / 6));
  } catch (const InputError&) {
    prepare(0);
    explanation += " There is no forecast, since it would overflow.";
  }
  if (shared.timeline.trajectories() > 1) explanation += " The first trajectory is drawn.";
  if (drawn < length) explanation += fmt::format(" The last {} snapshots are drawn.", drawn);
  for (const std::string& note : predictor->notes()) explanation += " " + note;

  std::vector<Json> figures;
  for (const Index row : rows_to_draw(kept.rows, layout, options)) {
    const Band<S> band = (*predictor)(file.rows<S>(row, 1), 0, 1);
    const auto part = [&](const Matrix<S>& values) -> RealVector {
      return values.col(0).head(curve.size()).real();
    };
    const Index column = std::ranges::find(kept.rows, row) - kept.rows.begin();
    const bool has_data = column < kept.values.cols();
    const char* remark = is_gap(band.mean(0, 0)) ? " (never observed)"
                         : has_data              ? ""
                                                 : " (no data: see fit --keep-channels)";
    Json& figure =
        figures.emplace_back(band_figure(title_of(layout, row) + remark, layout.time, curve,
                                         part(band.mean), part(band.lower), part(band.upper)));
    figure["y"] = {
        {"label", layout.quantities[find_segment_index(layout.get_quantity_starts(), row)].units}};
    figure["forecast"] = times[drawn - 1];
    if (!has_data) continue;
    figure["data"] = {
        {"times", plot_values(times)},
        {"values", plot_values(kept.values.col(column).segment(length - drawn, drawn).real())}};
  }
  page.section("Channels", explanation);
  page.figures(figures, figures.size() > 1 ? 2 : 1);
}

#define BAYESDYN_INSTANTIATE(S) \
  template void add_channels<S>(Page&, const FitFile&, const Layout&, const ReportOptions&);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
