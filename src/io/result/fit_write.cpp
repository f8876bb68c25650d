#include <ranges>
#include <set>

#include "bayesdyn/io/dmd_results.hpp"
#include "bayesdyn/io/row_names.hpp"
#include "io/result/forced_posterior.hpp"
#include "io/result/forces.hpp"
#include "io/result/header.hpp"
#include "io/result/kept_rows.hpp"
#include "io/result/layout.hpp"
#include "io/result/modes.hpp"
#include "io/write/netcdf_arrays.hpp"

namespace bayesdyn {
namespace {

using netcdf::Group;
using netcdf::put_array;
using netcdf::Type;

void put_intervals(const Group& root, const std::string& name, Interval ModeSummary::* member,
                   const std::vector<ModeSummary>& modes, const std::string& meaning,
                   const std::string& units) {
  const auto put = [&](const char* suffix, double Interval::* part, const char* statistic) {
    std::vector<double> values;
    values.reserve(modes.size());
    for (const ModeSummary& mode : modes) values.push_back(mode.*member.*part);
    put_array(root, name + suffix, {{"mode", std::ssize(modes)}}, values.data(),
              meaning + ", " + statistic, units);
  };
  put("", &Interval::mean, "posterior mean");
  put("_sd", &Interval::sd, "standard deviation");
  put("_lower", &Interval::lower, "2.5% point");
  put("_upper", &Interval::upper, "97.5% point");
}

void put_draws(const Group& root, const Draws& draws, Index modes, const std::string& units) {
  const Dimension chain{"chain", draws.chains};
  const Dimension draw{"draw", draws.per_chain};
  const Dimension mode{"mode", modes};
  const auto add_group = [&](const char* name) {
    const Group group = root.add_group(name);
    group.set("inference_library", "bayesdyn");
    netcdf::put_counter(group, chain, 0);
    netcdf::put_counter(group, draw, 0);
    return group;
  };
  const Group posterior = add_group("posterior");
  netcdf::put_counter(posterior, mode, 1);
  put_array(posterior, "frequency", {chain, draw, mode}, draws.frequency.data(),
            "cycles per time unit", units);
  put_array(posterior, "growth", {chain, draw, mode}, draws.growth.data(), "e-folds per time unit",
            units);
  put_array(posterior, "noise", {chain, draw}, draws.noise.data(),
            "noise standard deviation, after weights and scaling");
  put_array(add_group("sample_stats"), "lp", {chain, draw}, draws.log_density.data(),
            "log posterior density, up to a constant");
}

template <class S>
void put_kept_rows(const Group& root, const KeptRows<S>& kept, const Layout& layout) {
  const Group group = root.add_group("observed_data");
  // A group inherits the root's dimensions, so a selection of a table's columns needs another name.
  const bool is_selection = std::ranges::contains(layout.dimensions, "channel", &Dimension::name) &&
                            (layout.channels.empty() || std::ssize(kept.rows) != layout.rows() ||
                             layout.quantities.size() > 1);
  const Dimension channel{is_selection ? "kept_channel" : "channel", std::ssize(kept.rows)};
  std::vector<std::string> names;
  names.reserve(kept.rows.size());
  for (const Index row : kept.rows) names.push_back(row_name(layout, row));
  netcdf::put_labels(group, channel.name, channel.name, names);
  put_array(group, "row", {channel}, kept.rows.data(), "row of the data matrix, from 0");
  put_array(group, "data", {channel, {"snapshot", kept.values.rows()}}, kept.values.data());
}

template <class S>
void put_ensemble(const Group& model, const SharedPosterior<S>& shared) {
  const Dimension member{"member", std::ssize(shared.ensemble)};
  const Dimension mode{"mode", shared.modes.modes()};
  const Dimension column{"column", shared.modes.columns()};
  const Dimension factor{"factor", shared.ensemble.at(0).loadings.cols()};
  std::vector<Complex> rates;
  std::vector<S> loadings;
  std::vector<double> noise;
  for (const EnsembleMember<S>& one : shared.ensemble) {
    rates.insert(rates.end(), one.rates.begin(), one.rates.end());
    loadings.insert(loadings.end(), one.loadings.data(), one.loadings.data() + one.loadings.size());
    noise.push_back(one.noise);
  }
  if (std::ssize(rates) != member.size * mode.size ||
      std::ssize(loadings) != member.size * factor.size * column.size) {
    throw std::logic_error("the ensemble's members differ in shape");
  }
  put_array(model, "rate", {member, mode}, rates.data());
  put_array(model, "loadings", {member, factor, column}, loadings.data());
  put_array(model, "member_noise", {member}, noise.data());
}

template <class S>
void put_shared(const Group& model, const SharedPosterior<S>& shared) {
  model.set("complex", {is_complex<S> ? 1.0 : 0.0}, Type::int32);
  model.set("offset", {shared.modes.offset ? 1.0 : 0.0}, Type::int32);
  model.set("transform", {static_cast<double>(shared.transform)}, Type::int32);
  put_array(model, "noise_cycle_rate", {}, &shared.noise_cycle_rate);
  put_array(model, "fill_variance_factor", {}, &shared.fill_variance_factor);
  put_array(model, "elapsed", {{"elapsed", shared.elapsed.size()}}, shared.elapsed.data());
  if (shared.forced) return put_forced_posterior(model.add_group("forced"), *shared.forced);
  put_ensemble(model, shared);
  const Dimension function{"function", shared.basis.cols()};
  put_array(model, "basis", {function, {"elapsed", shared.basis.rows()}}, shared.basis.data());
  if (shared.coefficient_bounds.size() > 0) {
    put_array(model, "coefficient_bounds", {function}, shared.coefficient_bounds.data());
  }
  put_array(model, "amplitude_inflation", {{"column", shared.amplitude_inflation.size()}},
            shared.amplitude_inflation.data());
  const FactorPrior<S>& prior = shared.prior;
  if (prior.shift.size() == 0) return;
  put_array(model, "prior_shift",
            {{"factor", prior.shift.cols()}, {"prior_time", prior.shift.rows()}},
            prior.shift.data());
  put_array(model, "prior_precision",
            {{"packed", prior.precision.cols()}, {"prior_time", prior.precision.rows()}},
            prior.precision.data());
}

void define_outliers(const Group& group, Index count, Type type) {
  netcdf::add_array(group, "row", type, {{"outlier", count}})
      .set("long_name", "row of the data matrix, from 0");
  netcdf::add_array(group, "snapshot", type, {{"outlier", count}})
      .set("long_name", "index along time, from 0");
}

// The variables of the group `model` that have an entry for each series.
template <class S>
class SeriesVariables {
 public:
  // A rank without rows cannot tell which parts exist, so the ranks agree on that first.
  SeriesVariables(const Comm& comm, const RowPosterior<S>& rows, Index total, Index runs)
      : rows_(rows),
        total_(total),
        runs_(runs),
        functions_(comm.max(rows.coefficients.rows())),
        mask_bytes_(comm.max(rows.observed.rows())),
        scaled_(comm.any(rows.scale.size() > 0)),
        is_censored_(comm.any(rows.censoring_limits.size() > 0)),
        harmonic_count_(comm.max(rows.noise_harmonics.rows())),
        corrected_times_(comm.max(rows.fill_corrections.rows())) {
    const auto fits = [&](Index size, Index each) { return size == each * rows.noise.size(); };
    if (!fits(rows.coefficients.size(), functions_) || !fits(rows.observed.size(), mask_bytes_) ||
        !fits(rows.shift.size(), Index{scaled_}) || !fits(rows.scale.size(), Index{scaled_})) {
      throw std::logic_error("the ranks' row posteriors differ in shape");
    }
  }

  void declare(GridFile& file) const {
    file.add_columns("model/coefficients", rows_.coefficients, runs_ * functions_);
    file.add_columns("model/noise", rows_.noise, runs_);
    if (mask_bytes_ > 0) file.add_columns("model/observed", rows_.observed, runs_ * mask_bytes_);
    if (is_censored_) file.add_columns("model/censoring_limit", rows_.censoring_limits, runs_);
    if (harmonic_count_ > 0)
      file.add_columns("model/noise_harmonics", rows_.noise_harmonics, runs_ * harmonic_count_);
    if (corrected_times_ > 0)
      file.add_columns("model/fill_correction", rows_.fill_corrections, runs_ * corrected_times_);
    if (!scaled_) return;
    file.add_columns("model/shift", rows_.shift, runs_);
    file.add_columns("model/scale", rows_.scale, runs_);
  }

  void define(const Group& model) const {
    const Dimension series{"series", total_ * runs_};
    netcdf::add_array(model, "coefficients", Type::float64, {series, {"function", functions_}},
                      is_complex<S>);
    netcdf::add_array(model, "noise", Type::float64, {series});
    if (mask_bytes_ > 0) {
      netcdf::add_array(model, "observed", Type::int8, {series, {"mask_byte", mask_bytes_}})
          .set("_Unsigned", "true");
    }
    if (is_censored_) netcdf::add_array(model, "censoring_limit", Type::float64, {series});
    if (harmonic_count_ > 0)
      netcdf::add_array(model, "noise_harmonics", Type::float64,
                        {series, {"harmonic", harmonic_count_}}, true);
    if (corrected_times_ > 0)
      netcdf::add_array(model, "fill_correction", Type::float64,
                        {series, {"elapsed", corrected_times_}}, is_complex<S>);
    if (!scaled_) return;
    netcdf::add_array(model, "shift", Type::float64, {series}, is_complex<S>);
    netcdf::add_array(model, "scale", Type::float64, {series});
  }

 private:
  const RowPosterior<S>& rows_;
  Index total_;  // Of the rows.
  Index runs_;
  Index functions_;
  Index mask_bytes_;
  bool scaled_;
  bool is_censored_;
  Index harmonic_count_;
  Index corrected_times_;
};

}  // namespace

template <class S>
void write_fit(const ResultContext<S>& context, const Fit<S>& fit,
               const std::vector<Index>& requested) {
  const auto& [comm, output, header, layout, data] = context;
  const KeptRows<S> kept = keep_rows(comm, data, fit, requested);
  const Index runs = data.timeline.trajectories();

  std::set<std::string> names = mode_names();
  names.insert({"posterior", "sample_stats", "observed_data", "model", "outliers"});
  // The dimensions of the groups, which inherit those of the root.
  names.insert({"chain", "draw", "snapshot", "member", "factor", "column", "elapsed", "function",
                "series", "mask_byte", "prior_time", "packed", "harmonic", "outlier"});
  if (fit.shared.forced) names.merge(force_variable_names());
  GridFile file(comm, layout, data.timeline, data.range, names);
  RowPosterior<S> slab_rows;
  SpatialModes slab_spatial;
  const RowPosterior<S>& rows = fit.slabs ? slab_rows : fit.rows;
  const SpatialModes& spatial = fit.slabs ? slab_spatial : fit.spatial;
  if (fit.slabs) {
    const auto load = [&](Index first, Index count) {
      fit.slabs->compute(first, count, slab_rows, slab_spatial);
    };
    file.write_in_slabs(fit.slabs->rows, load);
    // One row shows which variables there are.
    all_or_throw(comm, [&] { load(0, std::min<Index>(context.data.range.count, 1)); });
  }
  add_mode_maps<S>(file, fit.shared.modes, runs, spatial.mean, &spatial.sd);
  file.add_maps<double>({{"noise", "noise standard deviation"}}, file.by_trajectory({}),
                        [&](Index first, Index count) {
                          const double* start = rows.noise.data() + first * runs;
                          return std::vector{RealMatrix(RealMatrix::Map(start, runs, count))};
                        });
  const SeriesVariables<S> series(comm, rows, data.range.total, runs);
  series.declare(file);
  const RowRange outlier_range = range_of(comm, std::ssize(fit.outliers));
  const auto list_outliers = [&](Index OutlierPosition::* member) {
    return fit.outliers | std::views::transform(member) | std::ranges::to<std::vector>();
  };
  const std::vector<Index> outlier_rows = list_outliers(&OutlierPosition::row);
  const std::vector<Index> outlier_snapshots = list_outliers(&OutlierPosition::snapshot);
  const Type index_type = netcdf::get_index_type(std::max(data.range.total, data.timeline.size()));
  if (outlier_range.total > 0) {
    file.add_indices("outliers/row", outlier_rows, outlier_range.first, index_type);
    file.add_indices("outliers/snapshot", outlier_snapshots, outlier_range.first, index_type);
  }

  file.write(output, [&](const Group& root) {
    put_result_header(root, context.header);
    put_mode_kinds(root, fit.shared.modes);
    const std::vector<ModeSummary>& modes = fit.summary.modes;
    const std::string units = rate_units(context.layout.time);
    put_intervals(root, "frequency", &ModeSummary::frequency, modes, "cycles per time unit", units);
    put_intervals(root, "growth", &ModeSummary::growth, modes, "e-folds per time unit", units);
    put_intervals(root, "damping_ratio", &ModeSummary::damping_ratio, modes,
                  "-growth / |growth + 2 pi i frequency|", "1");
    put_intervals(root, "amplitude", &ModeSummary::amplitude, modes,
                  "root mean square at the first time, or over the record if forced", "");
    if (fit.shared.forced) put_forces(root, fit.shared, file.time(), units);
    put_draws(root, fit.draws, std::ssize(modes), units);
    put_kept_rows(root, kept, context.layout);
    put_layout(root, file, context.layout, context.data.timeline);
    if (outlier_range.total > 0)
      define_outliers(root.add_group("outliers"), outlier_range.total, index_type);
    const Group model = root.add_group("model");
    put_shared(model, fit.shared);
    series.define(model);
  });
  output.commit();
}

#define BAYESDYN_INSTANTIATE(S) \
  template void write_fit<S>(const ResultContext<S>&, const Fit<S>&, const std::vector<Index>&);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
