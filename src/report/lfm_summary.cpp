#include <fmt/format.h>

#include "bayesdyn/io/lfm_result.hpp"
#include "bayesdyn/io/row_names.hpp"
#include "bayesdyn/io/system_file.hpp"
#include "bayesdyn/report/lfm_report.hpp"
#include "bayesdyn/report/summaries.hpp"
#include "report/lfm_tables.hpp"

namespace bayesdyn {
namespace {

Json named(const std::string& name, const Interval& value) {
  Json json{{"name", name}};
  json.update(json_of(value));
  return json;
}

std::string method_sentence(const Json& summary) {
  const Json& diagnostics = summary.at("diagnostics");
  std::string text =
      fmt::format("Method {}: {} after {}", summary.at("method").get<std::string>(),
                  diagnostics.at("converged").get<bool>() ? "converged" : "NOT converged",
                  counted(diagnostics.at("steps").get<Index>(),
                          diagnostics.contains("max_rhat") ? "sweep" : "step"));
  if (diagnostics.contains("max_rhat")) {
    text +=
        fmt::format(", with R-hat at most {:.3f} and at least {:.0f} effective draws",
                    number_of(diagnostics.at("max_rhat")), number_of(diagnostics.at("min_ess")));
  }
  return fmt::format("{}. RMSE {:.4g}.", text, number_of(summary.at("rmse")));
}

std::string kernel_sentence(const Json& summary) {
  std::vector<std::string> rivals;
  for (const Json& kernel : summary.at("kernels")) {
    rivals.push_back(fmt::format("{} {:.2f}", kernel.at("name").get<std::string>(),
                                 number_of(kernel.at("probability"))));
  }
  const std::string text =
      fmt::format("{} with the {} kernel", counted(std::ssize(summary.at("forces")), "force"),
                  summary.at("kernel").get<std::string>());
  if (rivals.size() < 2) return text + ".";
  return fmt::format("{} (probabilities: {}).", text, fmt::join(rivals, ", "));
}

}  // namespace

std::string lfm_json(const lfm::Fit& fit, const Layout& layout) {
  const lfm::Summary& summary = fit.summary;
  Json json = Json::parse(series_json("lfm", {}, {layout, fit.posterior.data.timeline, false}, {}));
  json.erase("files");
  json.erase("notes");
  json["data"]["observed_rows"] = layout.rows();
  json["data"]["observed_entries"] = summary.observed_entries;
  json["method"] = name_of(summary.method);
  json["rmse"] = summary.rmse;
  json["kernel"] = name_of(summary.kernels.front().kernel);
  for (const lfm::KernelEvidence& kernel : summary.kernels) {
    json["kernels"].push_back({{"name", name_of(kernel.kernel)},
                               {"log_evidence", kernel.log_evidence},
                               {"probability", kernel.probability}});
  }
  const std::vector<std::string> forces = force_names(summary.system);
  for (std::size_t r = 0; r < forces.size(); ++r) {
    json["forces"].push_back({{"name", forces[r]},
                              {"length_scale", json_of(summary.length_scale[r])},
                              {"amplitude", json_of(summary.amplitude[r])}});
  }
  for (Index c = 0; c < layout.rows(); ++c) {
    json["noise"].push_back(named(row_name(layout, c), summary.noise[c]));
  }
  json["discrepancy"] = Json::array();
  if (summary.discrepancy) json["discrepancy"].push_back(named("own", *summary.discrepancy));
  if (summary.shared_discrepancy) {
    json["discrepancy"].push_back(named("shared", *summary.shared_discrepancy));
  }
  json["learned"] = Json::array();
  for (const lfm::Estimate& entry : summary.unknowns) {
    json["learned"].push_back(named(entry.name, entry.value));
  }
  json["system"] = Json::parse(system_json(summary.system));
  Json& diagnostics =
      json["diagnostics"] = {{"converged", summary.converged}, {"steps", summary.steps}};
  if (!summary.objective.empty()) diagnostics["objective"] = summary.objective;
  if (summary.max_rhat) diagnostics["max_rhat"] = *summary.max_rhat;
  if (summary.min_ess) diagnostics["min_ess"] = *summary.min_ess;
  json["notes"] = summary.notes;
  return text_of(json);
}

std::vector<std::string> lfm_sentences(const Json& summary) {
  return {kernel_sentence(summary), method_sentence(summary)};
}

TextTable lfm_parameter_table(const Json& summary) {
  TextTable table{{"parameter", "estimate (95%)"}};
  const auto add = [&](const std::string& label, const Json& owner, const Json& value) {
    const bool fixed = value.at("lower") == value.at("upper");
    table.push_back({label + (owner.is_null() ? "" : owner.at("name").get<std::string>()),
                     fixed ? fmt::format("{:.6g} (fixed)", number_of(value.at("mean")))
                           : estimate_text(value)});
  };
  for (const Json& force : summary.at("forces")) {
    add("length-scale of ", force, force.at("length_scale"));
    add("amplitude of ", force, force.at("amplitude"));
  }
  const Json& noise = summary.at("noise");
  if (std::ranges::all_of(noise,
                          [&](const Json& one) { return one.at("mean") == noise[0].at("mean"); })) {
    add("noise", nullptr, noise.at(0));
  } else {
    for (const Json& channel : noise) add("noise of ", channel, channel);
  }
  for (const Json& part : summary.at("discrepancy")) add("discrepancy, ", part, part);
  for (const Json& entry : summary.at("learned")) add("", entry, entry);
  return table;
}

std::string lfm_table(const std::string& json) {
  return with_summary(json, [](const Json& summary) {
    const std::vector<std::string> sentences = lfm_sentences(summary);
    return paragraph(data_sentence(summary)) + paragraph(sentences[0]) + "\n" +
           format_table(lfm_parameter_table(summary)) + "\n" + paragraph(sentences[1]) +
           ending(summary);
  });
}

}  // namespace bayesdyn
