#pragma once

#include "io/local_file.hpp"
#include "io/read/array.hpp"

namespace bayesdyn::reading {

/// Whether `make_raw_array` can read such numbers.
bool is_supported(const Element& element);

/// Throws InputError, with the size needed, if a header claims more than its file holds.
void require_bytes(const Bytes& file, double needed);

/// An array stored plainly in C order from `offset`, if the bytes hold it all.
std::shared_ptr<const Array> make_raw_array(std::shared_ptr<const Bytes> bytes, Index offset,
                                            const Element& element, std::vector<Index> shape);

/// The bytes of an array that a file stores in pieces: `slabs` times, `slab_bytes` are cut into
/// pieces of `piece_bytes`, of which the last may be shorter. `start` gives each piece's offset.
std::shared_ptr<const Bytes> join_pieces(std::shared_ptr<const Bytes> file, Index slabs,
                                         Index slab_bytes, Index piece_bytes,
                                         std::function<Index(Index piece)> start);

/// The unsigned integer in the first `count` bytes.
std::uint64_t decode_unsigned(std::string_view bytes, Index count, bool big_endian);

}  // namespace bayesdyn::reading
