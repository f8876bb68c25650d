#include "bayesdyn/report/lfm_report.hpp"

#include <algorithm>

#include "bayesdyn/io/lfm_result.hpp"
#include "bayesdyn/io/row_names.hpp"
#include "report/lfm_tables.hpp"
#include "report/page.hpp"

namespace bayesdyn {
namespace {

constexpr Index most_drawn_times = 600;
constexpr Index most_drawn_paths = 8;
constexpr Index most_drawn_states = 24;

// The start of each trajectory, finely enough for smooth curves, and then `horizon` steps more.
struct Curves {
  Timeline at;
  lfm::Prediction values;
  std::vector<Index> snapshots;  // How many of each trajectory's are drawn.
};

Curves curves_of(const lfm::Posterior& posterior, Index horizon) {
  const Timeline& fitted = posterior.data.timeline;
  const double step = fitted.step();
  Curves curves;
  curves.at.starts.clear();
  std::vector<double> times;
  for (Index j = 0; j < fitted.trajectories(); ++j) {
    curves.at.starts.push_back(std::ssize(times));
    const Index count = j < most_drawn_paths ? std::min(fitted.length(j), most_drawn_times) : 1;
    const Index pieces = std::clamp<Index>(most_drawn_times / (2 * count), 1, 6);
    const auto own = fitted.times.segment(fitted.starts[j], count);
    for (Index i = 0; i < (count - 1) * pieces; ++i) {
      const Index t = i / pieces;
      times.push_back(own[t] + (own[t + 1] - own[t]) * double(i % pieces) / double(pieces));
    }
    for (Index k = 0; k <= (count == fitted.length(j) ? horizon : 0); ++k) {
      times.push_back(own[count - 1] + double(k) * step);
    }
    curves.snapshots.push_back(count);
  }
  curves.at.times = Eigen::Map<RealVector>(times.data(), std::ssize(times));
  curves.values = predict(Comm(), posterior, curves.at);
  return curves;
}

Json band_of(const std::string& title, const TimeAxis& axis, const RealVector& times,
             const lfm::Bands& bands, Index row, Index first) {
  const auto part = [&](const RealMatrix& values) -> RealVector {
    return values.row(row).segment(first, times.size());
  };
  return band_figure(title, axis, times, part(bands.mean), part(bands.lower), part(bands.upper));
}

void add_forces(Page& page, const LfmResult& result) {
  const lfm::Fit& fit = result.fit;
  const Index count = std::min(fit.times.size(), most_drawn_times);
  page.section("Forces", count < fit.times.size()
                             ? fmt::format("With 95% bands, over the first {} times.", count)
                             : "With 95% bands.");
  std::vector<Json> figures;
  for (const std::string& name : force_names(fit.posterior.system)) {
    figures.push_back(band_of(name, result.layout.time, fit.times.head(count), fit.forces,
                              std::ssize(figures), 0));
  }
  page.figures(figures, figures.size() > 1 ? 2 : 1);
}

bool only_rotates(const lfm::System& system) {
  const auto is_skew = [](const RealMatrix& matrix) {
    return !matrix.hasNaN() && (matrix + matrix.transpose()).norm() <= 1e-9 * matrix.norm();
  };
  const auto rotates = [&](const RealMatrix& matrix) {
    if (system.basis.empty() || !matrix.array().isNaN().all()) return is_skew(matrix);
    return std::ranges::all_of(system.basis, is_skew);
  };
  return system.additive.size() + system.offset.size() == 0 && rotates(system.drift) &&
         std::ranges::all_of(system.multiplicative, rotates);
}

// Each trajectory keeps its own radius, and is drawn at radius 1.
void add_sphere(Page& page, const LfmResult& result, const Curves& curves) {
  const lfm::Posterior& posterior = result.fit.posterior;
  const Index d = posterior.system.states();
  if (d < 2 || !only_rotates(posterior.system)) return;
  const Index drawn = std::min<Index>(d, 3);
  std::vector<std::string> names = state_names(posterior.system, result.layout);
  names.resize(drawn);
  Json figure{
      {"type", "sphere"}, {"title", d > 2 ? "Drag to turn" : "The circle"}, {"axes", names}};
  for (Index j = 0; j < std::min(curves.at.trajectories(), most_drawn_paths); ++j) {
    const RealMatrix path =
        curves.values.states.mean.middleCols(curves.at.starts[j], curves.at.length(j));
    RealMatrix seen = RealMatrix::Constant(d, curves.snapshots[j], gap);
    for (Index c = 0; c < result.layout.rows(); ++c) {
      seen.row(posterior.system.state_of(c)) =
          posterior.data.values.row(c).segment(posterior.data.timeline.starts[j], seen.cols());
    }
    Json entry;
    for (Index i = 0; i < drawn; ++i) {
      entry["line"].push_back(plot_values(path.row(i) / path.col(0).norm()));
      entry["dots"].push_back(plot_values(seen.row(i) / path.col(0).norm()));
    }
    figure["paths"].push_back(std::move(entry));
  }
  page.section(
      "Paths on the sphere",
      fmt::format("One colour for each trajectory; dots are observations.{}",
                  d > 3 ? " These are the first three coordinates, inside the ball." : ""));
  page.figures({figure}, 1);
}

void add_states(Page& page, const LfmResult& result, const Curves& curves,
                const ReportOptions& options) {
  const lfm::Posterior& posterior = result.fit.posterior;
  const Timeline& fitted = posterior.data.timeline;
  const std::vector<std::string> names = state_names(posterior.system, result.layout);
  std::vector<Index> states;
  states.reserve(names.size());
  for (const std::string& name : options.channels) {
    states.push_back(posterior.system.state_of(find_row(result.layout, name)));
  }
  for (Index i = 0; options.channels.empty() && i < std::min(std::ssize(names), most_drawn_states);
       ++i) {
    states.push_back(i);
  }
  const Index paths = std::clamp<Index>(most_drawn_states / std::ssize(states), 1,
                                        std::min(fitted.trajectories(), most_drawn_paths));
  page.section("States", "With 95% bands under the exact flow, and the observations as dots.");
  std::vector<Json> figures;
  for (Index j = 0; j < paths; ++j) {
    const std::string suffix =
        fitted.trajectories() > 1 ? ", trajectory " + trajectory_name(result.layout, j) : "";
    const RealVector times = fitted.times.segment(fitted.starts[j], curves.snapshots[j]);
    for (const Index state : states) {
      Json figure = band_of(names[state] + suffix, result.layout.time, curves.at.times_of(j),
                            curves.values.states, state, curves.at.starts[j]);
      if (options.horizon.value_or(0) > 0) figure["forecast"] = times[times.size() - 1];
      for (Index c = 0; c < result.layout.rows(); ++c) {
        if (posterior.system.state_of(c) != state) continue;
        const RealVector values =
            posterior.data.values.row(c).segment(fitted.starts[j], times.size());
        figure["data"] = {{"times", plot_values(times)}, {"values", plot_values(values)}};
      }
      figures.push_back(std::move(figure));
    }
  }
  page.figures(figures, states.size() % 3 == 0 ? 3 : 2);
}

void add_objective(Page& page, const Json& diagnostics) {
  if (!diagnostics.contains("objective")) return;
  Json figure{
      {"type", "series"}, {"title", "Objective"}, {"style", "line"}, {"x", {{"label", "step"}}}};
  figure["series"].push_back(diagnostics.at("objective"));
  for (std::size_t i = 0; i < diagnostics.at("objective").size(); ++i)
    figure["positions"].push_back(i);
  page.section("Convergence");
  page.figures({figure}, 1);
}

}  // namespace

std::string lfm_report(const std::string& path, const ResultHeader& header,
                       const ReportOptions& options) {
  const Index horizon = options.horizon.value_or(0);
  if (horizon < 0 || horizon > 10'000) throw InputError("--horizon must be from 0 to 10000");
  const LfmResult result = read_lfm_result(path);
  const Curves curves = curves_of(result.fit.posterior, horizon);
  return with_summary(header.summary, [&](const Json& summary) {
    Page page(options.title, data_sentence(summary));
    std::vector<std::string> sentences = lfm_sentences(summary);
    for (const Json& note : summary.at("notes")) sentences.push_back(note.get<std::string>());
    if (!summary.at("diagnostics").at("converged").get<bool>()) {
      page.verdict(Verdict::bad, "The fit did not converge", sentences);
    } else if (summary.at("notes").empty()) {
      page.verdict(Verdict::good, "The fit converged", sentences);
    } else {
      page.verdict(Verdict::caution, "The fit converged, with remarks", sentences);
    }
    add_forces(page, result);
    add_sphere(page, result, curves);
    add_states(page, result, curves, options);
    page.section("Parameters");
    page.table(lfm_parameter_table(summary));
    add_objective(page, summary.at("diagnostics"));
    page.section("Options of the fit");
    page.listing(fmt::format("{:.20000}", header.options));
    return page.html();
  });
}

}  // namespace bayesdyn
