#include "bayesdyn/core/archive.hpp"

#include <stdexcept>

namespace bayesdyn {

Index Archive::extent(Index present) {
  copy(&present, sizeof present);
  if (present < 0) throw std::length_error("a saved state has a negative size");
  return present;
}

void Archive::copy(void* data, std::size_t size) {
  if (size == 0) return;
  if (!reading_) {
    written_.append(static_cast<const char*>(data), size);
    return;
  }
  if (size > unread_.size()) throw std::length_error("a saved state ends early");
  unread_.remove_prefix(unread_.copy(static_cast<char*>(data), size));
}

}  // namespace bayesdyn
