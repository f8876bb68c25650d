#pragma once

#include <string_view>

namespace bayesdyn {

std::string_view version();

}  // namespace bayesdyn
