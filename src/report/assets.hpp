#pragma once

#include <string_view>

/// Files that the build embeds in the library.
namespace bayesdyn::assets {

extern const std::string_view chart_js;
extern const std::string_view report_js;
extern const std::string_view report_css;

}  // namespace bayesdyn::assets
