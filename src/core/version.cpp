#include "bayesdyn/core/version.hpp"

namespace bayesdyn {

std::string_view version() { return BAYESDYN_VERSION; }

}  // namespace bayesdyn
