#include "io/read/deflated_array.hpp"

#include <libdeflate.h>

#include "io/read/memory.hpp"
#include "io/read/raw_array.hpp"

namespace bayesdyn::reading::hdf5 {
namespace {

// The shuffle filter stores byte b of value i at b · count + i.
template <Index value_bytes>
void unshuffle(const char* source, Index count, Index first, Index length, char* target) {
  for (Index i = 0; i < length; ++i) {
    for (Index b = 0; b < value_bytes; ++b)
      target[i * value_bytes + b] = source[b * count + first + i];
  }
}

// One inflated chunk, which is unshuffled as it is read.
struct ChunkBytes final : Bytes {
  [[nodiscard]] const std::string& name() const override { return label; }
  [[nodiscard]] Index size() const override { return std::ssize(inflated); }
  void read(Index offset, Index count, void* bytes) const override {
    const auto copy = shuffle_bytes == 8   ? unshuffle<8>
                      : shuffle_bytes == 4 ? unshuffle<4>
                      : shuffle_bytes == 2 ? unshuffle<2>
                                           : unshuffle<1>;
    copy(inflated.data(), size() / shuffle_bytes, offset / shuffle_bytes, count / shuffle_bytes,
         static_cast<char*>(bytes));
  }

  std::string label = "a chunk";
  std::vector<char> inflated;
  Index shuffle_bytes = 1;
};

class DeflatedArray final : public Array {
 public:
  DeflatedArray(std::shared_ptr<const Handle> dataset, const Element& element, bool is_shuffled,
                std::shared_ptr<const Array> library_array)
      : dataset_(std::move(dataset)),
        element_(element),
        library_array_(std::move(library_array)),
        chunk_shape_(library_array_->access().chunks) {
    chunk_->shuffle_bytes = is_shuffled ? element.bytes : 1;
  }

  [[nodiscard]] Access access() const override { return library_array_->access(); }

  void read(const Hyperslab& box, double* values) const override {
    if (box.size() == 0) return;
    Hyperslab chunk{box.start, chunk_shape_};
    // HDF5 itself supplies fill values for unwritten chunks, and describes corrupt ones.
    if (!read_chunks(box, 0, chunk, values)) library_array_->read(box, values);
  }

 private:
  // Steps `chunk` along `axis` and the later axes. False if a chunk cannot be inflated.
  bool read_chunks(const Hyperslab& box, std::size_t axis, Hyperslab& chunk, double* values) const {
    if (axis == chunk_shape_.size()) {
      if (!inflate_chunk(chunk.start)) return false;
      copy_chunk(chunk, box, values);
      return true;
    }
    for (chunk.start[axis] = box.start[axis] - box.start[axis] % chunk_shape_[axis];
         chunk.start[axis] < box.start[axis] + box.count[axis];
         chunk.start[axis] += chunk_shape_[axis]) {
      if (!read_chunks(box, axis + 1, chunk, values)) return false;
    }
    return true;
  }

  [[nodiscard]] bool inflate_chunk(const std::vector<Index>& start) const {
    const std::vector<hsize_t> offset(start.begin(), start.end());
    const Index inflated_size = Hyperslab::whole(chunk_shape_).size() * element_.bytes;
    hsize_t size = 0;
    if (H5Dget_chunk_storage_size(**dataset_, offset.data(), &size) < 0 || size == 0 ||
        std::cmp_greater(size, 2 * inflated_size + 1024))
      return false;
    deflated_.resize(size);
    std::uint32_t skipped_filters = 0;
#if H5_VERSION_GE(2, 0, 0)
    std::size_t capacity = size;
    const herr_t status = H5Dread_chunk2(**dataset_, H5P_DEFAULT, offset.data(), &skipped_filters,
                                         deflated_.data(), &capacity);
#else
    const herr_t status =
        H5Dread_chunk(**dataset_, H5P_DEFAULT, offset.data(), &skipped_filters, deflated_.data());
#endif
    if (status < 0 || skipped_filters != 0) return false;
    chunk_->inflated.resize(inflated_size);
    return libdeflate_zlib_decompress(decompressor_.get(), deflated_.data(), size,
                                      chunk_->inflated.data(), inflated_size,
                                      nullptr) == LIBDEFLATE_SUCCESS;
  }

  // Converts the chunk's part of the box, in the longest runs that are contiguous in `values`.
  void copy_chunk(const Hyperslab& chunk, const Hyperslab& box, double* values) const {
    const std::shared_ptr<const Array> array = make_raw_array(chunk_, 0, element_, chunk_shape_);
    const std::vector<Index> strides = compute_strides(box.count);
    Hyperslab part = intersect(chunk, box);
    for (std::size_t axis = 0; axis < strides.size(); ++axis) {
      values += (part.start[axis] - box.start[axis]) * strides[axis];
      part.start[axis] -= chunk.start[axis];
    }
    std::size_t outer = strides.size() - 1;
    while (outer > 0 && part.count[outer] == box.count[outer]) --outer;
    const Index run = part.count[outer] * strides[outer];
    if (run == part.size()) return array->read(part, values);
    converted_.resize(part.size());
    array->read(part, converted_.data());
    const double* source = converted_.data();
    for_each_offset(std::span(part.count).first(outer), strides, 0, [&](Index offset) {
      std::copy_n(source, run, values + offset);
      source += run;
    });
  }

  std::shared_ptr<const Handle> dataset_;
  Element element_;
  std::shared_ptr<const Array> library_array_;
  std::vector<Index> chunk_shape_;
  std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> decompressor_{
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor};
  std::shared_ptr<ChunkBytes> chunk_ = std::make_shared<ChunkBytes>();
  mutable std::vector<char> deflated_;
  mutable std::vector<double> converted_;
};

}  // namespace

std::shared_ptr<const Array> open_deflated_array(std::shared_ptr<const Handle> dataset,
                                                 const Element& element,
                                                 std::shared_ptr<const Array> library_array) {
  const Handle creation(H5Dget_create_plist(**dataset));
  std::vector<H5Z_filter_t> filters(std::max(H5Pget_nfilters(*creation), 0));
  for (unsigned i = 0; i < filters.size(); ++i)
    filters[i] = H5Pget_filter2(*creation, i, nullptr, nullptr, nullptr, 0, nullptr, nullptr);
  const bool is_shuffled = filters == std::vector{H5Z_FILTER_SHUFFLE, H5Z_FILTER_DEFLATE};
  const std::vector<Index> chunk_shape = library_array->access().chunks;
  if (element.complex || chunk_shape.empty() ||
      !(is_shuffled || filters == std::vector{H5Z_FILTER_DEFLATE}))
    return library_array;
  require_memory(std::ranges::fold_left(chunk_shape, static_cast<double>(element.bytes),
                                        std::multiplies<double>()),
                 "one compressed chunk");
  return std::make_shared<DeflatedArray>(std::move(dataset), element, is_shuffled,
                                         std::move(library_array));
}

}  // namespace bayesdyn::reading::hdf5
