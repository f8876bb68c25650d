#pragma once

#include "command.hpp"

namespace bayesdyn {

/// `simulate sphere`, `kubo` and `additive`.
void simulate_lfm(const Invocation& call);

}  // namespace bayesdyn
