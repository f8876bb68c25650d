#include "io/read/inflated.hpp"

#include <zlib.h>

#include <algorithm>
#include <vector>

#include "bayesdyn/core/error.hpp"

namespace bayesdyn::reading {
namespace {

constexpr Index buffer_bytes = 1 << 16;

class Inflated final : public Bytes {
 public:
  Inflated(std::shared_ptr<const Bytes> file, Index offset, Index length, Index size)
      : file_(std::move(file)), start_(offset), end_(offset + length), size_(size), next_(offset) {
    if (inflateInit(&stream_) != Z_OK) throw std::bad_alloc();
  }
  ~Inflated() override { inflateEnd(&stream_); }

  [[nodiscard]] const std::string& name() const override { return file_->name(); }
  [[nodiscard]] Index size() const override { return size_; }
  [[nodiscard]] bool is_sequential() const override { return true; }

  void read(Index offset, Index count, void* bytes) const override {
    if (offset < position()) {
      inflateReset(&stream_);
      stream_.avail_in = 0;
      next_ = start_;
    }
    skip_to(offset);
    if (decode(static_cast<Bytef*>(bytes), count) < count) damaged("it ends early");
    // What may follow the last value is padding.
    if (count > 0 && size_ > 8 && position() > size_ - 8) {
      std::vector<Bytef> rest(16);
      decode(rest.data(), std::ssize(rest));
    }
  }

 private:
  [[nodiscard]] Index position() const { return static_cast<Index>(stream_.total_out); }

  [[noreturn]] void damaged(std::string_view cause) const {
    throw InputError("{} has damaged compressed data: {}", name(), cause);
  }

  void skip_to(Index offset) const {
    std::vector<Bytef> ignored(std::min(offset - position(), buffer_bytes));
    while (position() < offset) {
      if (decode(ignored.data(), std::min(offset - position(), buffer_bytes)) == 0) {
        damaged("it ends early");
      }
    }
  }

  // Fewer than `count` bytes only at the stream's end.
  Index decode(Bytef* bytes, Index count) const {
    const Index first = position();
    for (int status = Z_OK; status != Z_STREAM_END && position() < first + count;) {
      if (stream_.avail_in == 0) {
        input_ = file_->read_up_to(next_, std::min(buffer_bytes, end_ - next_));
        next_ += std::ssize(input_);
        stream_.next_in = reinterpret_cast<Bytef*>(input_.data());
        stream_.avail_in = static_cast<uInt>(input_.size());
      }
      stream_.next_out = bytes + (position() - first);
      stream_.avail_out = static_cast<uInt>(std::min<Index>(first + count - position(), 1 << 30));
      status = inflate(&stream_, Z_NO_FLUSH);
      if (status != Z_OK && status != Z_STREAM_END) {
        damaged(stream_.msg != nullptr ? stream_.msg : "it ends early");
      }
    }
    return position() - first;
  }

  std::shared_ptr<const Bytes> file_;
  Index start_;
  Index end_;
  Index size_;
  mutable Index next_;
  mutable z_stream stream_{};
  mutable std::string input_;
};

}  // namespace

std::shared_ptr<const Bytes> make_inflated_bytes(std::shared_ptr<const Bytes> file, Index offset,
                                                 Index length, Index size) {
  constexpr Index best_ratio = 1032;  // of the deflate format
  if (size / best_ratio > length) {
    throw InputError("{} claims that {} compressed bytes hold {}, which they cannot", file->name(),
                     length, size);
  }
  return std::make_shared<Inflated>(std::move(file), offset, length, size);
}

}  // namespace bayesdyn::reading
