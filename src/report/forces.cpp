#include "report/forces.hpp"

#include "bayesdyn/dmd/predict.hpp"
#include "report/channels.hpp"

namespace bayesdyn {
namespace {

constexpr Index most_forces = 8;
constexpr Index most_force_times = 600;

}  // namespace

template <class S>
void add_forces(Page& page, const FitFile& file, const Layout& layout) {
  const SharedPosterior<S> shared = file.shared<S>();
  if (!shared.forced) return;
  // A modulation is smooth, so the whole record can be thinned. An additive force is not.
  const bool modulated = shared.forced->modulated() > 0;
  const RealVector all = shared.timeline.times_of(0);
  const Index count = std::min(all.size(), most_force_times);
  const RealVector times = modulated
                               ? RealVector::LinSpaced(count, all[0], all[all.size() - 1]).eval()
                               : all.tail(count).eval();
  const Band<double> band = forces_at(shared, timeline_for(times, shared.timeline));
  std::vector<Json> figures;
  for (Index k = 0; k < std::min(band.mean.cols(), most_forces); ++k) {
    std::string title = shared.forced->force_names[k];
    std::ranges::replace(title, '_', ' ');
    figures.push_back(band_figure(title, layout.time, times, band.mean.col(k).head(count),
                                  band.lower.col(k).head(count), band.upper.col(k).head(count)));
  }
  page.section(
      "Forces",
      fmt::format("Posterior means and 95% bands. {}An additive force is the rate at which "
                  "it changes its mode, or a leading pattern of the background.",
                  modulated ? "Growth and frequency are instantaneous. " : ""));
  page.figures(figures, figures.size() > 1 ? 2 : 1);
}

template void add_forces<double>(Page&, const FitFile&, const Layout&);
template void add_forces<Complex>(Page&, const FitFile&, const Layout&);

}  // namespace bayesdyn
