#include "report/tables.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "bayesdyn/report/summaries.hpp"

namespace bayesdyn {
namespace {

double number(const Json& object, const char* key) { return number_of(object.at(key)); }
Index count(const Json& object, const char* key) { return object.at(key).get<Index>(); }
std::string word(const Json& object, const char* key) { return object.at(key).get<std::string>(); }

// Never rounded up to 100%.
std::string percentage(double share) {
  if (share > 0.9999 && share < 1) return "over 99.99%";
  return fmt::format("{:.{}f}%", 100 * share, share > 0.999 && share < 1 ? 2 : 1);
}

// The data's units, if all variables share them, after a space.
std::string units_of(const Json& summary) {
  const Json& variables = summary.at("data").at("variables");
  const std::string units = word(variables.at(0), "units");
  for (const Json& variable : variables) {
    if (word(variable, "units") != units) return "";
  }
  return units.empty() || units == "1" ? "" : " " + units;
}

bool is_forced(const Json& object) { return object.value("forcing", "none") != "none"; }

std::string forcing_text(const Json& mode) {
  if (!is_forced(mode)) return "none";
  if (word(mode, "forcing") == "additive") return estimate_text(mode.at("forcing_strength"));
  return fmt::format("drifts by {:.2g}%", 100 * number(mode, "frequency_drift") /
                                              std::abs(number(mode.at("frequency"), "mean")));
}

std::string describe_trend(const Json& summary) {
  const Json& trend = summary.at("trend");
  if (trend.is_null()) return "";
  std::vector<std::string> parts;
  if (!trend.at("slope").is_null()) {
    parts.push_back(fmt::format("a mean slope of {}{} per {}", estimate_text(trend.at("slope")),
                                units_of(summary), singular_unit(word(summary, "time_unit"))));
  }
  const auto shifts = trend.at("level_shifts").get<std::vector<double>>();
  if (!shifts.empty())
    parts.push_back(fmt::format("{} at time {:.10g}", counted(std::ssize(shifts), "level shift"),
                                fmt::join(shifts, ", ")));
  return fmt::format(" A trend with {} carries {} of the signal.", fmt::join(parts, " and "),
                     percentage(number(trend, "variance_share")));
}

std::string describe_variable_errors(const Json& variables) {
  std::vector<std::string> parts;
  for (const Json& variable : variables) {
    const std::string units = word(variable, "units");
    parts.push_back(fmt::format("{:.4g}{} in {}", number(variable, "rmse"),
                                units.empty() || units == "1" ? "" : " " + units,
                                word(variable, "name")));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string describe_outliers(const Json& summary) {
  const Index outlier_count =
      summary.contains("outliers") ? count(summary.at("outliers"), "count") : 0;
  if (outlier_count == 0) return "";
  return fmt::format(
      " {} ({:.2g}% of the values) {} left out.", counted(outlier_count, "outlier"),
      100 * static_cast<double>(outlier_count) / number(summary.at("data"), "observed_entries"),
      outlier_count == 1 ? "was" : "were");
}

std::string modes_text(const Json& summary) {
  if (summary.at("modes").empty()) return "";
  return "\n" + format_table(mode_table(summary));
}

}  // namespace

std::string ending(const Json& summary) {
  std::string text;
  if (summary.contains("notes")) {
    for (const Json& note : summary.at("notes"))
      text += paragraph("Note: " + note.get<std::string>());
  }
  if (summary.contains("seconds")) {
    text += fmt::format("Took {:.2f} s.\n", number(summary.at("seconds"), "total"));
  }
  return text;
}

std::string estimate_text(const Json& estimate) {
  if (estimate.is_null()) return "-";
  const std::string unit = estimate.contains("unit") ? " " + word(estimate, "unit") : "";
  if (!estimate.contains("lower")) return fmt::format("{:.8g}{}", number(estimate, "mean"), unit);
  const double upper = estimate.at("upper").is_null() ? infinity : number(estimate, "upper");
  return format_estimate(number(estimate, "mean"), number(estimate, "lower"), upper) + unit;
}

TextTable mode_table(const Json& summary) {
  const std::string unit = singular_unit(word(summary, "time_unit"));
  const bool posterior = summary.at("kind") == "fit";
  TextTable table{{"mode", unit == "second" ? "frequency (Hz)" : "cycles per " + unit, "period",
                   "growth per " + unit, "amplitude"}};
  if (posterior) table[0].emplace_back("share");
  if (is_forced(summary)) table[0].emplace_back("forcing");
  for (const Json& mode : summary.at("modes")) {
    table.push_back({std::to_string(table.size()), estimate_text(mode.at("frequency")),
                     estimate_text(mode.at("period")), estimate_text(mode.at("growth")),
                     fmt::format("{:.4g}", number(mode.at("amplitude"), "mean"))});
    if (posterior)
      table.back().push_back(fmt::format("{:.1f}%", 100 * number(mode, "variance_share")));
    if (is_forced(summary)) table.back().push_back(forcing_text(mode));
  }
  return table;
}

std::string data_sentence(const Json& summary) {
  const Json& data = summary.at("data");
  const std::string unit = word(summary, "time_unit");
  const Index rows = count(data, "rows");
  const Index times = count(data, "times");
  std::string text =
      fmt::format("{} × {}", counted(rows, data.at("complex").get<bool>() ? "complex row" : "row"),
                  counted(times, "time"));
  if (count(data, "trajectories") > 1) {
    text += " in " + counted(count(data, "trajectories"), "trajectory", "trajectories");
  }
  if (data.contains("observed_rows")) {
    const Index seen = count(data, "observed_rows");
    const double entries = static_cast<double>(seen) * static_cast<double>(times);
    const double missing = 1 - number(data, "observed_entries") / entries;
    if (seen < rows) text += fmt::format("; {} never observed", counted(rows - seen, "row"));
    if (missing > 0) text += fmt::format("; {:.3g}% gaps", 100 * missing);
  }
  if (!data.contains("step")) return text + ".";
  if (unit == "samples") return text + ". The unit of time is one sample.";
  const double step = number(data, "step");
  return fmt::format("{}. The usual step is {:.6g} {}.", text, step,
                     step == 1 ? singular_unit(unit) : unit);
}

std::optional<double> rank_probability(const Json& summary) {
  const Json& choice = summary.at("rank_choice");
  if (!choice.at("automatic").get<bool>() || choice.at("drifting").get<bool>() ||
      is_forced(summary))
    return {};
  return number(choice, "probability");
}

std::string rank_sentence(const Json& summary) {
  std::string text = fmt::format("Rank {} ({}){}", count(summary, "rank"),
                                 counted(std::ssize(summary.at("modes")), "mode"),
                                 summary.at("offset").get<bool>() ? " and a steady offset" : "");
  if (const auto probability = rank_probability(summary)) {
    text += fmt::format(", chosen by evidence with probability {:.2f}", *probability);
  }
  return text + ".";
}

std::string forcing_sentence(const Json& summary) {
  const Json& choice = summary.at("forcing_choice");
  const bool automatic = choice.at("automatic").get<bool>();
  std::vector<std::string> errors;
  for (const auto& [kind, error] : choice.at("held_out_rmse").items()) {
    errors.push_back(fmt::format("{} {:.4g}", kind, number_of(error)));
  }
  const bool is_format_2 = !summary.contains("trend");
  if (errors.empty()) {
    return automatic ? "Forcing: none, since the residual is white noise or slight." : "";
  }
  // Between none and additive, the test for serial correlation decides.
  const bool is_decisive = is_format_2 || choice.at("held_out_rmse").contains("multiplicative");
  std::string text =
      fmt::format("Forcing: {}{} held-out RMSE ({}).", word(summary, "forcing"),
                  automatic && is_decisive ? ", chosen by" : ", with", fmt::join(errors, ", "));
  if (count(choice, "background") > 0) {
    text += fmt::format(" A background of {} carries {} of the signal.",
                        counted(count(choice, "background"), "forced component"),
                        percentage(number(choice, "background_share")));
  }
  return is_format_2 ? text : text + describe_trend(summary);
}

std::string quality_sentence(const Json& summary) {
  std::string text = fmt::format("RMSE {:.4g}{}", number(summary, "rmse"), units_of(summary));
  if (const std::string transform = summary.value("transform", "none"); transform != "none")
    text = fmt::format("RMSE {:.4g} in the {}", number(summary, "rmse"), transform);
  else if (const Json& variables = summary.at("data").at("variables");
           variables.size() > 1 && variables.at(0).contains("rmse"))
    text = "RMSE " + describe_variable_errors(variables);
  if (summary.at("modes").empty()) return text + "." + describe_outliers(summary);
  text += fmt::format("; the modes{} explain {} of the variance.",
                      is_forced(summary) ? " and the background" : "",
                      percentage(number(summary, "explained_variance")));
  if (number(summary, "widening") >= 1.05) {
    text += fmt::format(" Correlated residuals widen the intervals by up to {:.1f} times.",
                        number(summary, "widening"));
  }
  return text + describe_outliers(summary);
}

std::string sampling_sentence(const Json& summary) {
  const Json& diagnostics = summary.at("diagnostics");
  const bool converged = diagnostics.at("converged").get<bool>();
  if (count(diagnostics, "chains") == 0) {
    return fmt::format("{}No chain ran: the posterior is a Gaussian approximation.",
                       converged ? "" : "NOT CONVERGED. ");
  }
  std::string text =
      fmt::format("{}: R-hat at most {:.3f} and ESS at least {:.0f}, from {} of {}.",
                  converged ? "Converged" : "NOT CONVERGED", number(diagnostics, "max_rhat"),
                  number(diagnostics, "min_ess"), counted(count(diagnostics, "chains"), "chain"),
                  counted(count(diagnostics, "draws"), "draw"));
  if (std::ranges::any_of(summary.at("modes"), [](const Json& mode) {
        return mode.value("inference", "") == "gaussian";
      })) {
    text += " The chains sampled the steady modes; the others have Gaussian approximations.";
  }
  const auto list = [&](const char* key) {
    std::vector<double> values;
    for (const Json& value : diagnostics.at(key)) values.push_back(number_of(value));
    return fmt::format("{:.2f}", fmt::join(values, ", "));
  };
  if (!diagnostics.at("swap_rates").empty()) text += " Swap rates: " + list("swap_rates") + ".";
  if (diagnostics.at("peak_weights").size() > 1) {
    text += " The posterior has several peaks, of weights " + list("peak_weights") + ".";
  }
  return text;
}

std::string fit_table(const std::string& json) {
  return with_summary(json, [](const Json& summary) {
    const bool has_modes = !summary.at("modes").empty();
    const std::string forcing = forcing_sentence(summary);
    return paragraph(data_sentence(summary)) + (forcing.empty() ? "" : paragraph(forcing)) +
           paragraph(rank_sentence(summary) + (has_modes ? " Intervals are 95%." : "")) +
           modes_text(summary) + "\n" + paragraph(quality_sentence(summary)) +
           paragraph(sampling_sentence(summary)) + ending(summary);
  });
}

std::string dmd_table(const std::string& json) {
  return with_summary(json, [](const Json& summary) {
    return paragraph(data_sentence(summary)) +
           fmt::format("Rank {} by {} DMD.\n{}\nRMSE {:.4g}{}.\n", count(summary, "rank"),
                       word(summary, "method"), modes_text(summary), number(summary, "rmse"),
                       units_of(summary)) +
           ending(summary);
  });
}

std::string vmf_table(const std::string& json) {
  return with_summary(json, [](const Json& summary) {
    TextTable table{{"component", "prior scale"}};
    for (const Json& scale : summary.at("prior_scales")) {
      table.push_back({std::to_string(table.size()), fmt::format("{:.4g}", number_of(scale))});
    }
    return paragraph(data_sentence(summary)) +
           fmt::format(
               "Rank {}, by empirical Bayes.\n{}\nRMSE {:.4g}{}; noise {:.4g}. {} after {}.\n",
               count(summary, "rank"), table.size() > 1 ? "\n" + format_table(table) : "",
               number(summary, "rmse"), units_of(summary), number(summary, "noise"),
               summary.at("converged").get<bool>() ? "Converged" : "NOT CONVERGED",
               counted(std::ssize(summary.at("free_energy")), "iteration")) +
           ending(summary);
  });
}

std::string file_table(const std::string& json) {
  return with_summary(json, [](const Json& summary) {
    return fmt::format("Wrote {} ({:.2f} MB).\n", summary.at("files").at(0).get<std::string>(),
                       number(summary, "bytes") / 1e6);
  });
}

std::string series_table(const std::string& json) {
  return with_summary(json, [](const Json& summary) {
    std::string text = fmt::format(
        "Wrote {}: {}\n", fmt::join(summary.at("files").get<std::vector<std::string>>(), ", "),
        data_sentence(summary));
    if (summary.contains("modes")) {
      text += fmt::format("Planted {} in noise of {:.4g}.\n{}",
                          counted(std::ssize(summary.at("modes")), "mode"),
                          number(summary, "noise"), modes_text(summary));
    }
    return text + ending(summary);
  });
}

}  // namespace bayesdyn
