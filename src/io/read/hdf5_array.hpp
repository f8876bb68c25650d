#pragma once

#include <hdf5.h>

#include "io/local_file.hpp"
#include "io/read/array.hpp"

namespace bayesdyn::reading::hdf5 {

/// Owns an identifier of any kind. It may be that of a failed call.
class Handle {
 public:
  explicit Handle(hid_t id) : id_(id) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() {
    if (valid()) H5Idec_ref(id_);
  }

  [[nodiscard]] bool valid() const { return id_ >= 0; }
  [[nodiscard]] hid_t operator*() const { return id_; }

 private:
  hid_t id_;
};

/// The library's description of its last failure.
std::string get_last_error();

/// Throws InputError if a dataset with these creation properties is stored in other files, or
/// needs a filter that the library lacks.
void check_storage(hid_t creation, const std::string& path, const std::string& name);

/// Throws an InputError with `get_last_error`.
[[noreturn]] void fail(const std::string& path, std::string_view action);

/// Nothing unless the type is numeric, or a pair of real and imaginary parts.
std::optional<Element> get_element(hid_t type);

/// The values of a dataset in an open file.
std::shared_ptr<const Array> open_array(const std::shared_ptr<const Bytes>& bytes, hid_t file,
                                        const std::string& name, const std::vector<Index>& shape);

}  // namespace bayesdyn::reading::hdf5
