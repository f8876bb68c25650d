#include "io/read/vtk/encoding.hpp"

#include <lz4.h>
#include <lzma.h>
#include <zlib.h>

#include <boost/beast/core/detail/base64.hpp>
#include <cstring>

#include "bayesdyn/core/error.hpp"

namespace bayesdyn::reading::vtk {
namespace {

class Base64Bytes final : public Bytes {
 public:
  Base64Bytes(std::shared_ptr<const Bytes> text, Index offset)
      : text_(std::move(text)), offset_(offset) {}

  [[nodiscard]] const std::string& name() const override { return text_->name(); }
  [[nodiscard]] Index size() const override {
    return std::max<Index>(text_->size() - offset_, 0) / 4 * 3;
  }

  void read(Index offset, Index count, void* bytes) const override {
    const Index skipped = offset % 3;
    const std::string text =
        text_->read_up_to(offset_ + offset / 3 * 4, (skipped + count + 2) / 3 * 4);
    std::string decoded(text.size(), '\0');
    const auto length =
        boost::beast::detail::base64::decode(decoded.data(), text.data(), text.size()).first;
    if (static_cast<Index>(length) < skipped + count)
      throw InputError("{} has damaged or truncated base64 data", name());
    std::memcpy(bytes, decoded.data() + skipped, count);
  }

 private:
  std::shared_ptr<const Bytes> text_;
  Index offset_;
};

// These return whether the input expands to exactly the output's size.
using Decompressor = bool (*)(const std::string& input, std::string& output);

bool decompress_zlib(const std::string& input, std::string& output) {
  uLongf size = output.size();
  return uncompress(reinterpret_cast<Bytef*>(output.data()), &size,
                    reinterpret_cast<const Bytef*>(input.data()), input.size()) == Z_OK &&
         size == output.size();
}

bool decompress_lz4(const std::string& input, std::string& output) {
  return LZ4_decompress_safe(input.data(), output.data(), static_cast<int>(input.size()),
                             static_cast<int>(output.size())) == std::ssize(output);
}

bool decompress_lzma(const std::string& input, std::string& output) {
  std::uint64_t memory_limit = std::uint64_t{1} << 28U;
  std::size_t consumed = 0;
  std::size_t size = 0;
  return lzma_stream_buffer_decode(&memory_limit, 0, nullptr,
                                   reinterpret_cast<const std::uint8_t*>(input.data()), &consumed,
                                   input.size(), reinterpret_cast<std::uint8_t*>(output.data()),
                                   &size, output.size()) == LZMA_OK &&
         size == output.size();
}

class BlockBytes final : public Bytes {
 public:
  BlockBytes(std::shared_ptr<const Bytes> source, CompressedBlocks blocks, Decompressor decompress)
      : source_(std::move(source)), blocks_(std::move(blocks)), decompress_(decompress) {}

  [[nodiscard]] const std::string& name() const override { return source_->name(); }
  [[nodiscard]] Index size() const override { return blocks_.total_size; }

  void read(Index offset, Index count, void* bytes) const override {
    for (Index done = 0; done < count;) {
      load_block((offset + done) / blocks_.block_size);
      done += static_cast<Index>(block_.copy(static_cast<char*>(bytes) + done, count - done,
                                             (offset + done) % blocks_.block_size));
    }
  }

 private:
  void load_block(Index index) const {
    if (index == block_index_) return;
    block_index_ = -1;
    block_.resize(std::min(blocks_.block_size, size() - index * blocks_.block_size));
    const Index start = blocks_.offsets[index];
    std::string input(blocks_.offsets[index + 1] - start, '\0');
    source_->read(start, std::ssize(input), input.data());
    if (!decompress_(input, block_))
      throw InputError("{} has damaged compressed data, in block {}", name(), index + 1);
    block_index_ = index;
  }

  std::shared_ptr<const Bytes> source_;
  CompressedBlocks blocks_;
  Decompressor decompress_;
  mutable std::string block_;
  mutable Index block_index_ = -1;
};

}  // namespace

std::shared_ptr<const Bytes> decode_base64(std::shared_ptr<const Bytes> text, Index offset) {
  return std::make_shared<Base64Bytes>(std::move(text), offset);
}

std::shared_ptr<const Bytes> decompress_blocks(std::shared_ptr<const Bytes> source,
                                               CompressedBlocks blocks) {
  const std::string& name = blocks.compressor;
  const Decompressor decompress = name == "vtkZLibDataCompressor"   ? decompress_zlib
                                  : name == "vtkLZ4DataCompressor"  ? decompress_lz4
                                  : name == "vtkLZMADataCompressor" ? decompress_lzma
                                                                    : nullptr;
  if (decompress == nullptr) {
    throw InputError(
        "{} has the compressor '{:.40}', which is not supported; zlib, LZ4 and LZMA are",
        source->name(), name);
  }
  const Index compressed_size = blocks.offsets.back() - blocks.offsets.front();
  if (blocks.offsets.back() > source->size() ||
      blocks.total_size / max_compression_ratio > compressed_size) {
    throw InputError("{} is damaged or truncated: it claims that {} compressed bytes hold {}",
                     source->name(), compressed_size, blocks.total_size);
  }
  return std::make_shared<BlockBytes>(std::move(source), std::move(blocks), decompress);
}

}  // namespace bayesdyn::reading::vtk
