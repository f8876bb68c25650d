#pragma once

#include <optional>

#include "report/json.hpp"
#include "report/text.hpp"

/// Parts of the printed summaries that the report shows too.
namespace bayesdyn {

TextTable mode_table(const Json& summary);

/// If the evidence chose the rank of a fit without forces.
std::optional<double> rank_probability(const Json& summary);

/// One sentence each.
std::string data_sentence(const Json& summary);
std::string rank_sentence(const Json& summary);
/// Empty if forces were not considered.
std::string forcing_sentence(const Json& summary);
std::string quality_sentence(const Json& summary);
std::string sampling_sentence(const Json& summary);

/// The notes and the time taken, as whole lines.
std::string ending(const Json& summary);

/// A member of a mode, such as its frequency, with its interval if it has one.
std::string estimate_text(const Json& estimate);

}  // namespace bayesdyn
