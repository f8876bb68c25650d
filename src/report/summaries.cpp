#include "bayesdyn/report/summaries.hpp"

#include "bayesdyn/core/version.hpp"
#include "bayesdyn/io/calendar.hpp"
#include "bayesdyn/io/row_names.hpp"
#include "report/json.hpp"

namespace bayesdyn {
namespace {

constexpr std::array kind_names{"pair", "real", "alternating", "complex"};
constexpr std::array forcing_names{"auto", "none", "additive", "multiplicative"};
constexpr std::array transform_names{"none", "log", "logit"};

struct PeriodUnit {
  std::string name;
  double per_time_unit = 1;
};

// The unit in which a person would say the period.
PeriodUnit unit_for(double period, const TimeAxis& time) {
  if (!time.seconds) return {time.unit};
  struct Step {
    const char* name;
    double seconds;
    double from;  // The least count that is said in this unit.
  };
  const std::array<Step, 8> steps{{{"years", seconds_per_year(time), 1.9},
                                   {"days", 86400, 2},
                                   {"hours", 3600, 2},
                                   {"minutes", 60, 2},
                                   {"seconds", 1, 1},
                                   {"ms", 1e-3, 1},
                                   {"µs", 1e-6, 1},
                                   {"ns", 1e-9, 0}}};
  for (const Step& step : steps) {
    if (period * *time.seconds >= step.from * step.seconds) {
      return {step.name, *time.seconds / step.seconds};
    }
  }
  return {time.unit};
}

// The upper bound is null if the frequency may be zero.
Json period_of(const Interval& frequency, const TimeAxis& time, bool bounds) {
  if (frequency.mean == 0) return nullptr;
  const PeriodUnit unit = unit_for(1 / std::abs(frequency.mean), time);
  Json period{{"mean", unit.per_time_unit / std::abs(frequency.mean)}};
  if (bounds) {
    const auto [slowest, fastest] =
        std::minmax({std::abs(frequency.lower), std::abs(frequency.upper)});
    const bool may_be_zero = frequency.lower <= 0 && frequency.upper >= 0;
    period["lower"] = unit.per_time_unit / fastest;
    period["upper"] = may_be_zero ? infinity : unit.per_time_unit / slowest;
  }
  period["unit"] = unit.name;
  return period;
}

Json point_mode(double frequency, double growth, double amplitude, const TimeAxis& time) {
  return {{"frequency", {{"mean", frequency}}},
          {"growth", {{"mean", growth}}},
          {"period", period_of({frequency}, time, false)},
          {"amplitude", {{"mean", amplitude}}}};
}

Json json_of(const ModeSummary& mode, const TimeAxis& time) {
  return {{"frequency", bayesdyn::json_of(mode.frequency)},
          {"growth", bayesdyn::json_of(mode.growth)},
          {"damping_ratio", bayesdyn::json_of(mode.damping_ratio)},
          {"inference", mode.inference == Inference::mcmc ? "mcmc" : "gaussian"},
          {"period", period_of(mode.frequency, time, true)},
          {"amplitude", bayesdyn::json_of(mode.amplitude)},
          {"kind", kind_names.at(static_cast<std::size_t>(mode.kind))},
          {"forcing", forcing_names.at(static_cast<std::size_t>(mode.forcing))},
          {"forcing_strength", bayesdyn::json_of(mode.strength)},
          {"frequency_drift", mode.drift},
          {"variance_share", mode.variance_share},
          {"widening", mode.widening},
          {"rhat", mode.rhat},
          {"ess", mode.ess}};
}

Json json_of(const ForcingChoice& choice) {
  Json errors = Json::object();
  const std::array scores{choice.held_out_none, choice.held_out_additive,
                          choice.held_out_multiplicative};
  for (std::size_t k = 0; k < scores.size(); ++k) {
    if (!is_gap(scores.at(k))) errors[forcing_names.at(k + 1)] = scores.at(k);
  }
  return {{"automatic", choice.automatic},
          {"held_out_rmse", errors},
          {"background", choice.background},
          {"background_share", choice.background_share}};
}

Json json_of(const FitDiagnostics& diagnostics, Index draws) {
  return {{"converged", diagnostics.converged},
          {"max_rhat", diagnostics.max_rhat},
          {"min_ess", std::min(diagnostics.min_bulk_ess, diagnostics.min_tail_ess)},
          {"min_bulk_ess", diagnostics.min_bulk_ess},
          {"min_tail_ess", diagnostics.min_tail_ess},
          {"chains", diagnostics.chains},
          {"draws", draws},
          {"sweeps", diagnostics.sweeps},
          {"acceptance", diagnostics.acceptance},
          {"temperatures", diagnostics.temperatures},
          {"swap_rates", diagnostics.swap_rates},
          {"peak_weights", diagnostics.peak_weights},
          {"surrogate", diagnostics.surrogate},
          {"surrogate_verified", diagnostics.surrogate_verified},
          {"em_steps", diagnostics.em_steps},
          {"em_converged", diagnostics.em_converged}};
}

Json format_trend(const std::optional<TrendSummary>& trend) {
  if (!trend) return nullptr;
  return {{"slope", trend->slope.sd > 0 ? bayesdyn::json_of(trend->slope) : Json()},
          {"variance_share", trend->variance_share},
          {"level_shifts", trend->level_shifts}};
}

Json format_outliers(const FitSummary& summary, const DataDescription& data) {
  Json positions = Json::array();
  for (const auto& [row, snapshot] : summary.first_outliers) {
    positions.push_back({{"row", row},
                         {"name", row_name(data.layout, row)},
                         {"snapshot", snapshot},
                         {"time", data.timeline.times[snapshot]}});
  }
  return {{"count", summary.outlier_count}, {"positions", positions}};
}

// The members that all summaries start with.
Json opening(std::string_view kind, const DataDescription& data) {
  Json variables = Json::array();
  for (const Quantity& quantity : data.layout.quantities) {
    variables.push_back({{"name", quantity.name}, {"units", quantity.units}});
  }
  Json grid = Json::array();
  for (const Dimension& axis : data.layout.dimensions) {
    grid.push_back({{"name", axis.name}, {"size", axis.size}});
  }
  return {{"kind", kind},
          {"version", version()},
          {"time_unit", data.layout.time.unit},
          {"data",
           {{"rows", data.layout.rows()},
            {"times", data.timeline.size()},
            {"trajectories", data.timeline.trajectories()},
            {"step", data.timeline.step()},
            {"complex", data.complex},
            {"variables", variables},
            {"grid", grid}}}};
}

}  // namespace

std::string fit_json(const FitSummary& summary, const FitOptions& options,
                     const DataDescription& data, Index draws_per_chain) {
  Json json = opening("fit", data);
  json["data"]["observed_rows"] = summary.observed_rows;
  json["data"]["observed_entries"] = summary.observed_entries;
  for (std::size_t v = 0; const VariableSummary& variable : summary.variables) {
    json["data"]["variables"][v++].update(
        {{"rmse", variable.rmse}, {"noise", variable.noise}, {"outliers", variable.outlier_count}});
  }
  json["transform"] = transform_names.at(static_cast<std::size_t>(options.transform));
  json["rank"] = summary.rank;
  json["offset"] = summary.offset;
  json["prior"] = options.prior == Prior::vmf ? "vmf" : "centred";
  json["forcing"] = forcing_names.at(static_cast<std::size_t>(summary.forcing.chosen));
  json["seed"] = options.seed;
  json["rmse"] = summary.rmse;
  json["explained_variance"] = summary.explained_variance;
  json["widening"] = summary.widening;
  json["noise"] = json_of(summary.noise);
  json["modes"] = Json::array();
  for (const ModeSummary& mode : summary.modes) {
    json["modes"].push_back(json_of(mode, data.layout.time));
  }
  const RankChoice& choice = summary.rank_choice;
  json["rank_choice"] = {{"automatic", choice.automatic},
                         {"subspace", choice.subspace},
                         {"probability", choice.probability},
                         {"drifting", choice.drifting},
                         {"ranks", choice.ranks},
                         {"log_evidence", choice.log_evidence}};
  json["forcing_choice"] = json_of(summary.forcing);
  json["diagnostics"] = json_of(summary.diagnostics, draws_per_chain);
  json["trend"] = format_trend(summary.trend);
  json["outliers"] = format_outliers(summary, data);
  json["unexplained_peaks"] = summary.unexplained_peaks;
  json["notes"] = summary.notes;
  return text_of(json);
}

bool fit_converged(const std::string& json) {
  return with_summary(json, [](const Json& summary) {
    return summary.at("diagnostics").at("converged").get<bool>();
  });
}

std::string dmd_json(const DmdEstimate& estimate, std::string_view method,
                     const DataDescription& data) {
  Json json = opening("dmd", data);
  json["method"] = method;
  json["rank"] = estimate.modes.rank();
  json["rmse"] = estimate.rmse;
  json["modes"] = Json::array();
  for (Index k = 0; k < estimate.modes.modes(); ++k) {
    json["modes"].push_back(point_mode(estimate.frequency[k], estimate.growth[k],
                                       estimate.amplitude[k], data.layout.time));
    json["modes"].back()["kind"] = kind_names.at(static_cast<std::size_t>(estimate.modes.kinds[k]));
  }
  json["notes"] = estimate.notes;
  return text_of(json);
}

template <class S>
std::string vmf_json(const Factorisation<S>& factors, const DataDescription& data) {
  Json json = opening("vmf", data);
  json["rank"] = factors.temporal.cols();
  json["rmse"] = factors.rmse;
  json["noise"] = factors.noise;
  json["prior_scales"] = std::vector(factors.prior_scales.begin(), factors.prior_scales.end());
  json["converged"] = factors.converged;
  json["free_energy"] = factors.free_energy;
  return text_of(json);
}

template std::string vmf_json(const Factorisation<double>&, const DataDescription&);
template std::string vmf_json(const Factorisation<Complex>&, const DataDescription&);

std::string series_json(std::string_view command, const std::vector<std::string>& files,
                        const DataDescription& data, const std::vector<std::string>& notes,
                        const WavesOptions* truth) {
  Json json = opening(command, data);
  if (command == "predict") json["data"].erase("step");  // Its times may be in any order.
  json["files"] = files;
  if (truth != nullptr) {
    json["noise"] = truth->noise;
    json["modes"] = Json::array();
    for (std::size_t k = 0; k < truth->frequency.size(); ++k) {
      json["modes"].push_back(
          point_mode(truth->frequency[k], truth->growth[k], truth->amplitude[k], data.layout.time));
    }
  }
  json["notes"] = notes;
  return text_of(json);
}

std::string file_json(std::string_view command, const std::string& file, Index bytes) {
  return text_of({{"kind", command}, {"version", version()}, {"files", {file}}, {"bytes", bytes}});
}

std::string with_seconds(const std::string& json,
                         const std::vector<std::pair<std::string, double>>& seconds) {
  return with_summary(json, [&](Json object) {
    for (const auto& [phase, time] : seconds)
      object["seconds"][phase] = std::round(time * 1e6) / 1e6;
    return text_of(object);
  });
}

}  // namespace bayesdyn
