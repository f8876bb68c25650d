#pragma once

#include <fmt/core.h>
#include <stdexcept>
#include <utility>

namespace bayesdyn {

/// A fault in the user's data or options; the message names the cause. A collective function throws
/// it on every rank or on none (see `all_or_throw`).
class InputError : public std::runtime_error {
 public:
  template <class... Args>
  explicit InputError(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

}  // namespace bayesdyn
