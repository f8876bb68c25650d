#include <ranges>

#include "bayesdyn/io/dmd_results.hpp"
#include "io/result/forced_posterior.hpp"
#include "io/result/header.hpp"
#include "io/result/layout.hpp"
#include "io/result/modes.hpp"
#include "io/write/netcdf_arrays.hpp"

namespace bayesdyn {
namespace {

using netcdf::get_columns;
using netcdf::get_matrix;
using netcdf::Group;

template <class S>
std::vector<EnsembleMember<S>> get_ensemble(const Group& model, const ModeSet& modes) {
  const Index members = model.dimension("member");
  const Index factors = model.dimension("factor");
  if (members == 0) throw InputError("its ensemble is empty");
  const ComplexMatrix rates = get_matrix<Complex>(model.variable("rate"), modes.modes(), members);
  const Matrix<S> loadings =
      get_matrix<S>(model.variable("loadings"), modes.columns(), factors * members);
  const RealVector noise = get_matrix<double>(model.variable("member_noise"), members, 1);
  std::vector<EnsembleMember<S>> ensemble(members);
  for (Index m = 0; m < members; ++m) {
    ensemble[m] = {rates.col(m), loadings.middleCols(m * factors, factors), noise[m]};
  }
  return ensemble;
}

}  // namespace

struct FitFile::State {
  std::string path;
  netcdf::File file;
};

FitFile::FitFile(std::string path) {
  netcdf::File file = netcdf::File::open(path);
  state_ = std::make_unique<State>(std::move(path), std::move(file));
}

FitFile::FitFile(FitFile&& other) noexcept = default;
FitFile::~FitFile() = default;

bool FitFile::is_complex() const {
  return reading_result(state_->path, [&] {
    return netcdf::required_count(state_->file.group("model"), "complex") != 0;
  });
}

Layout FitFile::layout(Index part, Index parts) const {
  return reading_result(state_->path, [&] { return get_layout(state_->file, part, parts); });
}

Draws FitFile::draws() const {
  return reading_result(state_->path, [&] {
    const Group posterior = state_->file.group("posterior");
    const Index chains = posterior.dimension("chain");
    const Index per_chain = posterior.dimension("draw");
    const Index modes = posterior.dimension("mode");
    const Index count = chains * per_chain;
    return Draws{chains,
                 per_chain,
                 get_matrix<double>(posterior.variable("frequency"), modes, count),
                 get_matrix<double>(posterior.variable("growth"), modes, count),
                 get_matrix<double>(posterior.variable("noise"), count, 1),
                 get_matrix<double>(state_->file.group("sample_stats").variable("lp"), count, 1)};
  });
}

ComplexVector FitFile::mode(Index mode, Index quantity, Index first, Index count) const {
  return reading_result(state_->path, [&] {
    const Group& root = state_->file;
    const std::string suffix = get_field_suffix(root, quantity);
    // The axes are [variable,] [trajectory,] mode, and then the grid.
    const std::vector<Dimension> axes = root.variable("mode_real" + suffix).dimensions();
    const auto grid_start =
        std::ranges::find(axes.rbegin(), axes.rend(), "mode", &Dimension::name).base();
    const Index start = mode * Grid{{grid_start, axes.end()}}.get_cell_count() + first;
    ComplexVector values(count);
    values.real() = read_map(root, "mode_real", quantity, start, count);
    values.imag() = read_map(root, "mode_imag", quantity, start, count);
    return values;
  });
}

template <class S>
SharedPosterior<S> FitFile::shared() const {
  return reading_result(state_->path, [&] {
    const Group model = state_->file.group("model");
    SharedPosterior<S> shared;
    shared.timeline = get_timeline(state_->file);
    shared.modes = get_mode_set(state_->file, model);
    const Index elapsed = model.dimension("elapsed");
    shared.elapsed = get_matrix<double>(model.variable("elapsed"), elapsed, 1);
    if (netcdf::required_count(state_->file, "format_version") > first_released_result_format) {
      const Index transform = netcdf::required_count(model, "transform");
      if (transform > static_cast<Index>(Transform::logit))
        throw InputError("attribute model/transform must be 0, 1 or 2; got {}", transform);
      shared.transform = static_cast<Transform>(transform);
      shared.noise_cycle_rate = model.variable("noise_cycle_rate").get_all<double>().at(0);
      shared.fill_variance_factor = model.variable("fill_variance_factor").get_all<double>().at(0);
      if (shared.transform != Transform::none) (void)model.variable("censoring_limit");
    }
    if (const auto forced = model.find_group("forced")) {
      shared.forced =
          get_forced_posterior<S>(*forced, netcdf::required_count(state_->file, "format_version"),
                                  shared.elapsed, shared.timeline.trajectories());
      if (shared.forced->factors() != model.dimension("function")) {
        throw InputError("dimension model/function is {}, but model/forced has {} factors",
                         model.dimension("function"), shared.forced->factors());
      }
      return shared;
    }
    shared.ensemble = get_ensemble<S>(model, shared.modes);
    const Index functions = model.dimension("function");
    shared.basis = get_matrix<S>(model.variable("basis"), elapsed, functions);
    if (const auto bounds = model.find_variable("coefficient_bounds")) {
      shared.coefficient_bounds = get_matrix<double>(*bounds, functions, 1);
    }
    shared.amplitude_inflation =
        get_matrix<double>(model.variable("amplitude_inflation"), shared.modes.columns(), 1);
    if (const auto shift = model.find_variable("prior_shift")) {
      const Index times = model.dimension("prior_time");
      shared.prior = {
          get_matrix<S>(*shift, times, model.dimension("factor")),
          get_matrix<double>(model.variable("prior_precision"), times, model.dimension("packed"))};
    }
    return shared;
  });
}

template <class S>
RowPosterior<S> FitFile::rows(Index first, Index count) const {
  return reading_result(state_->path, [&] {
    const Group model = state_->file.group("model");
    const Index runs = state_->file.group("layout").dimension("trajectory");
    first *= runs;
    count *= runs;
    RowPosterior<S> rows;
    rows.coefficients =
        get_columns<S>(model.variable("coefficients"), model.dimension("function"), first, count);
    rows.noise = get_columns<double>(model.variable("noise"), 1, first, count).transpose();
    if (const auto observed = model.find_variable("observed")) {
      rows.observed.resize((model.dimension("elapsed") + 7) / 8, count);
      if (observed->shape().size() != 2) throw InputError("its mask has the wrong shape");
      observed->get({{first, 0}, {count, rows.observed.rows()}},
                    reinterpret_cast<signed char*>(rows.observed.data()));
    } else {
      rows.observed.resize(0, count);
    }
    if (const auto scale = model.find_variable("scale")) {
      rows.scale = get_columns<double>(*scale, 1, first, count).transpose();
      rows.shift = get_columns<S>(model.variable("shift"), 1, first, count).transpose();
    }
    if (const auto limits = model.find_variable("censoring_limit"))
      rows.censoring_limits = get_columns<double>(*limits, 1, first, count).transpose();
    if (const auto harmonics = model.find_variable("noise_harmonics"))
      rows.noise_harmonics = get_columns<Complex>(*harmonics, 2, first, count);
    if (const auto corrections = model.find_variable("fill_correction"))
      rows.fill_corrections =
          get_columns<S>(*corrections, model.dimension("elapsed"), first, count);
    return rows;
  });
}

std::vector<OutlierPosition> FitFile::read_outliers(Index first, Index count) const {
  return reading_result(state_->path, [&] {
    std::vector<OutlierPosition> outliers;
    const auto group = state_->file.find_group("outliers");
    if (!group) return outliers;
    const netcdf::Variable rows = group->variable("row");
    const auto count_before = [&](Index row) {
      const auto entries = std::views::iota(Index{0}, group->dimension("outlier"));
      const auto is_before = [&](Index entry) {
        Index value = 0;
        rows.get({{entry}, {1}}, &value);
        return value < row;
      };
      return static_cast<Index>(std::ranges::partition_point(entries, is_before) - entries.begin());
    };
    const Index begin = count_before(first);
    Matrix<Index> values(count_before(first + count) - begin, 2);
    if (values.rows() <= 0) return outliers;
    rows.get({{begin}, {values.rows()}}, values.col(0).data());
    group->variable("snapshot").get({{begin}, {values.rows()}}, values.col(1).data());
    for (const auto& entry : values.rowwise()) outliers.push_back({entry[0], entry[1]});
    return outliers;
  });
}

template <class S>
KeptRows<S> FitFile::kept_rows() const {
  return reading_result(state_->path, [&] {
    const Group group = state_->file.group("observed_data");
    const std::vector<Index> rows = group.variable("row").get_all<Index>();
    return KeptRows<S>{
        rows, get_matrix<S>(group.variable("data"), group.dimension("snapshot"), std::ssize(rows))};
  });
}

#define BAYESDYN_INSTANTIATE(S)                                  \
  template SharedPosterior<S> FitFile::shared<S>() const;        \
  template RowPosterior<S> FitFile::rows<S>(Index, Index) const; \
  template KeptRows<S> FitFile::kept_rows<S>() const;
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
