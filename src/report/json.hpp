#pragma once

#include <nlohmann/json.hpp>

#include "bayesdyn/core/error.hpp"
#include "bayesdyn/core/types.hpp"

namespace bayesdyn {

using Json = nlohmann::ordered_json;

inline Json json_of(const Interval& value) {
  return {{"mean", value.mean}, {"sd", value.sd}, {"lower", value.lower}, {"upper", value.upper}};
}

/// JSON has null where a number is not finite.
inline double number_of(const Json& value) { return value.is_number() ? value.get<double>() : gap; }

inline std::string text_of(const Json& object, int indent = 2) {
  return object.dump(indent, ' ', false, Json::error_handler_t::replace);
}

/// Calls `use` on the parsed text, which may come from a damaged file.
template <class Use>
auto with_summary(const std::string& text, Use&& use) {
  constexpr int deepest = 32;
  const auto limit_depth = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > deepest) throw InputError("the result's summary is nested too deeply");
    return true;
  };
  try {
    return use(Json::parse(text, limit_depth));
  } catch (const Json::exception& error) {
    throw InputError("the result's summary is damaged: {:.200}", error.what());
  }
}

}  // namespace bayesdyn
