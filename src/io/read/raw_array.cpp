#include "io/read/raw_array.hpp"

#include <bit>
#include <cstring>
#include <span>

#include "io/read/memory.hpp"

namespace bayesdyn::reading {
namespace {

using Kind = Element::Kind;
using Converter = void (*)(const char* bytes, Index count, double* values);

template <class T, class Bits, bool swapped>
void convert(const char* bytes, Index count, double* values) {
  for (Index i = 0; i < count; ++i) {
    Bits bits;
    std::memcpy(&bits, bytes + i * sizeof bits, sizeof bits);
    if constexpr (swapped) bits = std::byteswap(bits);
    values[i] = static_cast<double>(Eigen::numext::bit_cast<T>(bits));
  }
}

bool is_swapped(const Element& element) {
  return element.big_endian != (std::endian::native == std::endian::big);
}

template <class Bits, class Float, bool swapped>
Converter get_converter(Kind kind) {
  if (kind == Kind::signed_integer) return convert<std::make_signed_t<Bits>, Bits, swapped>;
  if (kind == Kind::unsigned_integer) return convert<Bits, Bits, swapped>;
  if constexpr (std::is_void_v<Float>) {
    return nullptr;
  } else {
    return convert<Float, Bits, swapped>;
  }
}

template <bool swapped>
Converter get_converter(const Element& element) {
  if (element.bytes == 1) return get_converter<std::uint8_t, void, false>(element.kind);
  if (element.bytes == 2) return get_converter<std::uint16_t, Eigen::half, swapped>(element.kind);
  if (element.bytes == 4) return get_converter<std::uint32_t, float, swapped>(element.kind);
  if (element.bytes == 8) return get_converter<std::uint64_t, double, swapped>(element.kind);
  return nullptr;
}

class RawArray final : public Array {
 public:
  RawArray(std::shared_ptr<const Bytes> bytes, Index offset, const Element& element,
           std::vector<Index> shape)
      : bytes_(std::move(bytes)),
        offset_(offset),
        element_(element),
        shape_(std::move(shape)),
        strides_(compute_strides(shape_, element.bytes * element.parts())),
        convert_(is_swapped(element) ? get_converter<true>(element)
                                     : get_converter<false>(element)) {}

  [[nodiscard]] Access access() const override {
    return {!bytes_->is_sequential(), bytes_->is_sequential(), {}};
  }

  // The box is a set of equal runs of bytes, at rising offsets.
  void read(const Hyperslab& box, double* values) const override {
    if (box.size() == 0) return;
    Index outer = std::ssize(shape_);
    Index run = element_.parts();
    while (outer > 0) {
      run *= box.count[--outer];
      if (box.count[outer] != shape_[outer]) break;
    }
    Index first = offset_;
    Index end = offset_ + element_.bytes * element_.parts();
    for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
      first += box.start[axis] * strides_[axis];
      end += (box.start[axis] + box.count[axis] - 1) * strides_[axis];
    }
    // Skipping less than a page costs more in system calls than it saves in copying.
    const bool dense = outer > 0 && strides_[outer - 1] - run * element_.bytes < 4096;
    const bool native = element_.is_floating() && element_.bytes == 8 && !is_swapped(element_);
    window_end_ = 0;
    for_each_offset(std::span(box.count).first(outer), strides_, first, [&](Index offset) {
      if (native && !dense) {
        bytes_->read(offset, run * element_.bytes, values);
      } else {
        convert_run(offset, run, dense ? end : offset + run * element_.bytes, values);
      }
      values += run;
    });
  }

 private:
  // Through a window on the file, which may reach ahead as far as `end`.
  void convert_run(Index offset, Index count, Index end, double* values) const {
    constexpr Index window_bytes = 1 << 16;
    while (count > 0) {
      if (offset >= window_end_) {
        window_.resize(window_bytes);
        window_start_ = offset;
        window_end_ = std::min(offset + window_bytes, end);
        bytes_->read(offset, window_end_ - offset, window_.data());
      }
      const Index ready = std::min(count, (window_end_ - offset) / element_.bytes);
      convert_(window_.data() + (offset - window_start_), ready, values);
      offset += ready * element_.bytes;
      values += ready;
      count -= ready;
    }
  }

  std::shared_ptr<const Bytes> bytes_;
  Index offset_;
  Element element_;
  std::vector<Index> shape_;
  std::vector<Index> strides_;
  Converter convert_;
  mutable std::vector<char> window_;
  mutable Index window_start_ = 0;
  mutable Index window_end_ = 0;
};

class Pieces final : public Bytes {
 public:
  Pieces(std::shared_ptr<const Bytes> file, Index slabs, Index slab_bytes, Index piece_bytes,
         std::function<Index(Index)> start)
      : file_(std::move(file)),
        slabs_(slabs),
        slab_bytes_(slab_bytes),
        piece_bytes_(piece_bytes),
        start_(std::move(start)) {}

  [[nodiscard]] const std::string& name() const override { return file_->name(); }
  [[nodiscard]] Index size() const override { return slabs_ * slab_bytes_; }
  void read(Index offset, Index count, void* bytes) const override {
    const Index pieces_per_slab = (slab_bytes_ + piece_bytes_ - 1) / piece_bytes_;
    for (Index done = 0; done < count;) {
      const Index in_slab = (offset + done) % slab_bytes_;
      const Index in_piece = in_slab % piece_bytes_;
      const Index piece = (offset + done) / slab_bytes_ * pieces_per_slab + in_slab / piece_bytes_;
      const Index length = std::min({count - done, piece_bytes_ - in_piece, slab_bytes_ - in_slab});
      file_->read(start_(piece) + in_piece, length, static_cast<char*>(bytes) + done);
      done += length;
    }
  }

 private:
  std::shared_ptr<const Bytes> file_;
  Index slabs_;
  Index slab_bytes_;
  Index piece_bytes_;
  std::function<Index(Index)> start_;
};

}  // namespace

std::shared_ptr<const Bytes> join_pieces(std::shared_ptr<const Bytes> file, Index slabs,
                                         Index slab_bytes, Index piece_bytes,
                                         std::function<Index(Index piece)> start) {
  return std::make_shared<Pieces>(std::move(file), slabs, slab_bytes, piece_bytes,
                                  std::move(start));
}

bool is_supported(const Element& element) { return get_converter<false>(element) != nullptr; }

void require_bytes(const Bytes& file, double needed) {
  if (needed <= static_cast<double>(file.size())) return;
  throw InputError("{} is truncated: its header needs {:.0f} bytes ({}), but there are {}",
                   file.name(), needed, format_size(needed), file.size());
}

std::shared_ptr<const Array> make_raw_array(std::shared_ptr<const Bytes> bytes, Index offset,
                                            const Element& element, std::vector<Index> shape) {
  auto needed = static_cast<double>(element.bytes * element.parts());
  for (const Index size : shape) needed *= static_cast<double>(std::max<Index>(size, 1));
  require_bytes(*bytes, static_cast<double>(offset) + needed);
  return std::make_shared<RawArray>(std::move(bytes), offset, element, std::move(shape));
}

std::uint64_t decode_unsigned(std::string_view bytes, Index count, bool big_endian) {
  std::uint64_t value = 0;
  for (Index i = 0; i < count; ++i) {
    value = value << 8U | static_cast<unsigned char>(bytes.at(big_endian ? i : count - 1 - i));
  }
  return value;
}

}  // namespace bayesdyn::reading
