#include "bayesdyn/report/baseline_summary.hpp"

#include <fmt/format.h>

#include "report/tables.hpp"

namespace bayesdyn {

std::string baseline_json(const BaselineSummary& summary, std::optional<Index> order,
                          const GibbsOptions& options, const std::vector<std::string>& files,
                          const DataDescription& data) {
  Json json = Json::parse(series_json("baseline", files, data, summary.notes));
  json["method"] = order ? "var" : "conventional";
  json[order ? "order" : "rank"] = order.value_or(std::ssize(summary.modes));
  json["seed"] = options.seed;
  json["rmse"] = summary.rmse;
  json["noise"] = json_of(summary.noise);
  json["modes"] = Json::array();
  for (const BaselineMode& mode : summary.modes) {
    json["modes"].push_back({{"frequency", json_of(mode.frequency)},
                             {"growth", json_of(mode.growth)},
                             {"rhat", mode.rhat}});
  }
  json["diagnostics"] = {{"converged", summary.converged()},
                         {"max_rhat", summary.convergence.rhat},
                         {"min_ess", summary.convergence.ess()},
                         {"warmup", options.warmup},
                         {"draws", options.draws}};
  return text_of(json);
}

std::string baseline_table(const std::string& json) {
  return with_summary(json, [](const Json& summary) {
    std::string text = paragraph(data_sentence(summary));
    if (summary.contains("order")) {
      text += fmt::format("Bayesian VAR({}).\n", summary.at("order").get<Index>());
    } else {
      const std::string unit = singular_unit(summary.at("time_unit").get<std::string>());
      TextTable table{{"eigenvalue", "cycles per " + unit, "growth per " + unit}};
      for (const Json& mode : summary.at("modes")) {
        table.push_back({std::to_string(table.size()), estimate_text(mode.at("frequency")),
                         estimate_text(mode.at("growth"))});
      }
      text += fmt::format("Conventional Bayesian DMD of rank {}. Intervals are 95%.\n\n{}\n",
                          table.size() - 1, format_table(table));
    }
    const Json& diagnostics = summary.at("diagnostics");
    text += paragraph(fmt::format(
        "RMSE {:.4g}; noise {}. {}: the noise has R-hat {:.3f} and ESS {:.0f}, from {}.",
        number_of(summary.at("rmse")), estimate_text(summary.at("noise")),
        diagnostics.at("converged").get<bool>() ? "Converged" : "NOT CONVERGED",
        number_of(diagnostics.at("max_rhat")), number_of(diagnostics.at("min_ess")),
        counted(diagnostics.at("draws").get<Index>(), "draw")));
    const auto files = summary.at("files").get<std::vector<std::string>>();
    if (!files.empty()) text += fmt::format("Wrote {}.\n", fmt::join(files, ", "));
    return text + ending(summary);
  });
}

}  // namespace bayesdyn
