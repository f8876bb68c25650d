#pragma once

#include <memory>
#include <vector>

#include "io/local_file.hpp"

namespace bayesdyn::reading::vtk {

/// No supported compressor expands its input by more than this factor.
inline constexpr Index max_compression_ratio = 10'000;

/// The bytes that base64 text from `offset` on encodes, decoded as they are read.
std::shared_ptr<const Bytes> decode_base64(std::shared_ptr<const Bytes> text, Index offset);

/// Separately compressed blocks of equal size, of which the last may be shorter.
struct CompressedBlocks {
  std::string compressor;  ///< As VTK names it.
  Index block_size = 0;
  Index total_size = 0;
  std::vector<Index> offsets;  ///< Where each block starts, and where the last ends.
};

/// Their contents. Only the blocks that are read are decompressed.
std::shared_ptr<const Bytes> decompress_blocks(std::shared_ptr<const Bytes> source,
                                               CompressedBlocks blocks);

}  // namespace bayesdyn::reading::vtk
