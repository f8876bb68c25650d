#pragma once

#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "bayesdyn/core/types.hpp"

namespace bayesdyn {

/// Copies values to bytes, or back. It takes matrices, strings, vectors, anything trivially
/// copyable, and types that list their members in `auto fields() { return std::tie(a, b); }`.
class Archive {
 public:
  /// For writing.
  Archive() = default;
  /// For reading what was written. Throws std::length_error where the bytes run out.
  explicit Archive(std::string_view bytes) : reading_(true), unread_(bytes) {}

  template <class... Values>
  void operator()(Values&... values) {
    (transfer(values), ...);
  }

  [[nodiscard]] std::string written() && { return std::move(written_); }

 private:
  template <class Value>
  void transfer(Value& value) {
    if constexpr (requires { value.fields(); }) {
      std::apply(*this, value.fields());
    } else if constexpr (requires { value.resize(value.rows(), value.cols()); }) {
      const Index rows = extent(value.rows());
      const Index cols = extent(value.cols());
      value.resize(rows, cols);
      copy(value.data(), value.size() * sizeof(*value.data()));
    } else if constexpr (requires { value.resize(value.size()); }) {
      value.resize(extent(std::ssize(value)));
      if constexpr (std::is_arithmetic_v<typename Value::value_type>) {
        copy(value.data(), value.size() * sizeof(*value.data()));
      } else {
        for (auto& entry : value) transfer(entry);
      }
    } else {
      static_assert(std::is_trivially_copyable_v<Value>, "give the type a member fields()");
      copy(&value, sizeof value);
    }
  }

  Index extent(Index present);
  void copy(void* data, std::size_t size);

  bool reading_ = false;
  std::string_view unread_;
  std::string written_;
};

template <class... Values>
std::string archived(Values&... values) {
  Archive archive;
  archive(values...);
  return std::move(archive).written();
}

}  // namespace bayesdyn
