#pragma once

#include <memory>

#include "io/local_file.hpp"

namespace bayesdyn::reading {

/// The `size` bytes that a zlib stream in [offset, offset + length) of a file expands to. They are
/// decoded as they are asked for, and the checksum is verified when the last of them are.
std::shared_ptr<const Bytes> make_inflated_bytes(std::shared_ptr<const Bytes> file, Index offset,
                                                 Index length, Index size);

}  // namespace bayesdyn::reading
