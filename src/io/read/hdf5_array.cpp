#include "io/read/hdf5_array.hpp"

#include <array>

#include "io/read/deflated_array.hpp"
#include "io/read/raw_array.hpp"
#include "io/words.hpp"

namespace bayesdyn::reading::hdf5 {
namespace {

std::string get_member_name(hid_t type, unsigned member) {
  const std::unique_ptr<char, herr_t (*)(void*)> name(H5Tget_member_name(type, member),
                                                      H5free_memory);
  return name ? name.get() : "";
}

// Whether values of this type are exactly as `make_raw_array` takes them.
bool is_plain(hid_t type) {
  if (H5Tget_class(type) == H5T_COMPOUND) {
    const Handle real(H5Tget_member_type(type, 0));
    const Handle imaginary(H5Tget_member_type(type, 1));
    return is_plain(*real) && H5Tequal(*real, *imaginary) > 0 &&
           H5Tget_member_offset(type, 0) == 0 && H5Tget_size(type) == 2 * H5Tget_size(*real);
  }
  if (H5Tget_class(type) == H5T_INTEGER) return H5Tget_precision(type) == 8 * H5Tget_size(type);
  const std::array floats{H5T_IEEE_F32LE, H5T_IEEE_F32BE, H5T_IEEE_F64LE, H5T_IEEE_F64BE};
  return std::ranges::any_of(floats, [&](hid_t known) { return H5Tequal(type, known) > 0; });
}

// The library matches the members of a compound type by name.
hid_t make_memory_type(hid_t type) {
  if (H5Tget_class(type) != H5T_COMPOUND) return H5Tcopy(H5T_NATIVE_DOUBLE);
  const hid_t pair = H5Tcreate(H5T_COMPOUND, 2 * sizeof(double));
  for (unsigned part = 0; part < 2; ++part) {
    H5Tinsert(pair, get_member_name(type, part).c_str(), part * sizeof(double), H5T_NATIVE_DOUBLE);
  }
  return pair;
}

class LibraryArray final : public Array {
 public:
  LibraryArray(std::shared_ptr<const Handle> dataset, hid_t type, std::vector<Index> chunks,
               std::string path, std::string name)
      : dataset_(std::move(dataset)),
        memory_type_(make_memory_type(type)),
        chunks_(std::move(chunks)),
        path_(std::move(path)),
        name_(std::move(name)) {}

  [[nodiscard]] Access access() const override { return {.chunks = chunks_}; }

  void read(const Hyperslab& box, double* values) const override {
    const std::vector<hsize_t> start(box.start.begin(), box.start.end());
    const std::vector<hsize_t> count(box.count.begin(), box.count.end());
    const Handle stored(H5Dget_space(**dataset_));
    const Handle memory(H5Screate_simple(static_cast<int>(count.size()), count.data(), nullptr));
    if (!count.empty()) {
      H5Sselect_hyperslab(*stored, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr);
    }
    if (H5Dread(**dataset_, *memory_type_, *memory, *stored, H5P_DEFAULT, values) < 0) {
      fail(path_, "read " + name_ + " in");
    }
  }

 private:
  std::shared_ptr<const Handle> dataset_;
  Handle memory_type_;
  std::vector<Index> chunks_;
  std::string path_;
  std::string name_;
};

// Uncompressed chunks that are each one run of the array, such as a snapshot, can be streamed.
// Null if they are not, if some were never written, or if they are too many to look up quickly.
std::shared_ptr<const Bytes> join_chunks(const std::shared_ptr<const Bytes>& file, hid_t dataset,
                                         Index value_bytes, const std::vector<Index>& shape,
                                         const std::vector<Index>& chunk) {
  auto bytes = static_cast<double>(value_bytes);
  for (const Index size : shape) bytes *= static_cast<double>(size);
  if (bytes == 0 || bytes > static_cast<double>(file->size())) return nullptr;
  Index cut = std::ssize(shape) - 1;  // the axis along which a run ends
  while (cut > 0 && chunk[cut] == shape[cut]) --cut;
  if (std::any_of(chunk.begin(), chunk.begin() + cut, [](Index size) { return size != 1; }))
    return nullptr;
  const Index stride = compute_strides(shape, value_bytes)[cut];
  const Index slabs = static_cast<Index>(bytes) / (stride * shape[cut]);
  const Index per_slab = (shape[cut] + chunk[cut] - 1) / chunk[cut];
  // Each look-up walks the index from its start.
  const auto count = static_cast<double>(slabs * per_slab);
  if (200 * count * count > bytes) return nullptr;

  std::vector<Index> starts;
  for (Index piece = 0; piece < slabs * per_slab; ++piece) {
    const Index entry = piece / per_slab * shape[cut] + piece % per_slab * chunk[cut];
    const std::vector<Index> start =
        split_into_hyperslabs(shape, entry * stride / value_bytes, 1)[0].start;
    haddr_t address = HADDR_UNDEF;
    hsize_t size = 0;
    unsigned skipped_filters = 0;
    H5Dget_chunk_info_by_coord(dataset, std::vector<hsize_t>(start.begin(), start.end()).data(),
                               &skipped_filters, &address, &size);
    if (size == 0 || address >= static_cast<haddr_t>(file->size())) return nullptr;
    starts.push_back(static_cast<Index>(address));
  }
  return join_pieces(file, slabs, stride * shape[cut], stride * chunk[cut],
                     [starts = std::move(starts)](Index piece) { return starts[piece]; });
}

}  // namespace

void check_storage(hid_t creation, const std::string& path, const std::string& name) {
  if (H5Pget_external_count(creation) > 0 || H5Pget_layout(creation) == H5D_VIRTUAL) {
    throw InputError("{} in {} is stored in other files; name those instead", name, path);
  }
  for (int i = 0; i < H5Pget_nfilters(creation); ++i) {
    std::array<char, 64> title{};
    const H5Z_filter_t filter =
        H5Pget_filter2(creation, i, nullptr, nullptr, nullptr, title.size(), title.data(), nullptr);
    if (H5Zfilter_avail(filter) > 0) continue;
    throw InputError(
        "{} in {} is compressed with filter {} ({}), which this HDF5 library lacks; save it with "
        "gzip, or set HDF5_PLUGIN_PATH",
        name, path, filter, title.data());
  }
}

std::string get_last_error() {
  std::string cause;
  const auto keep_first = [](unsigned position, const H5E_error2_t* error, void* text) -> herr_t {
    if (position == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &cause);
  return cause.substr(0, cause.find('\n'));
}

void fail(const std::string& path, std::string_view action) {
  throw InputError("cannot {} {}: {}", action, path, get_last_error());
}

std::optional<Element> get_element(hid_t type) {
  using enum Element::Kind;
  const H5T_class_t kind = H5Tget_class(type);
  if (kind == H5T_ENUM) return get_element(*Handle(H5Tget_super(type)));  // h5py's booleans
  if (kind == H5T_COMPOUND) {
    if (H5Tget_nmembers(type) != 2 ||
        !is_one_of(lower_case(get_member_name(type, 0)), {"r", "re", "real"}) ||
        !is_one_of(lower_case(get_member_name(type, 1)), {"i", "im", "imag"})) {
      return {};
    }
    std::optional<Element> part = get_element(*Handle(H5Tget_member_type(type, 0)));
    if (!part || part->complex) return {};
    part->complex = true;
    return part;
  }
  if (kind != H5T_INTEGER && kind != H5T_FLOAT) return {};
  Element element{floating, static_cast<Index>(H5Tget_size(type)), false,
                  H5Tget_order(type) == H5T_ORDER_BE};
  if (kind == H5T_INTEGER) {
    element.kind = H5Tget_sign(type) == H5T_SGN_NONE ? unsigned_integer : signed_integer;
  }
  return element;
}

std::shared_ptr<const Array> open_array(const std::shared_ptr<const Bytes>& bytes, hid_t file,
                                        const std::string& name, const std::vector<Index>& shape) {
  // Each chunk is asked for once, so a cache would only add a copy.
  const Handle access(H5Pcreate(H5P_DATASET_ACCESS));
  H5Pset_chunk_cache(*access, 1, 0, 1);
  auto dataset = std::make_shared<const Handle>(H5Dopen2(file, name.c_str(), *access));
  if (!dataset->valid()) fail(bytes->name(), "open " + name + " in");
  const Handle creation(H5Dget_create_plist(**dataset));
  check_storage(*creation, bytes->name(), name);

  const Handle type(H5Dget_type(**dataset));
  const Element element = get_element(*type).value();
  std::vector<hsize_t> sizes(H5Pget_layout(*creation) == H5D_CHUNKED ? shape.size() : 0);
  if (!sizes.empty()) H5Pget_chunk(*creation, static_cast<int>(sizes.size()), sizes.data());
  std::vector<Index> chunks(sizes.begin(), sizes.end());
  if (is_plain(*type) && is_supported(element) && H5Pget_nfilters(*creation) == 0) {
    if (H5Pget_layout(*creation) == H5D_CONTIGUOUS && H5Dget_storage_size(**dataset) > 0) {
      const auto offset = static_cast<Index>(H5Dget_offset(**dataset));
      if (offset > 0) return make_raw_array(bytes, offset, element, shape);
    }
    // Releases of the library disagree on whether a chunk's address counts a user's block.
    hsize_t user_block = 0;
    H5Pget_userblock(*Handle(H5Fget_create_plist(file)), &user_block);
    if (!chunks.empty() && user_block == 0) {
      auto joined = join_chunks(bytes, **dataset, element.bytes * element.parts(), shape, chunks);
      if (joined) return make_raw_array(std::move(joined), 0, element, shape);
    }
  }
  auto array =
      std::make_shared<LibraryArray>(dataset, *type, std::move(chunks), bytes->name(), name);
  if (!is_plain(*type) || !is_supported(element)) return array;
  return open_deflated_array(std::move(dataset), element, std::move(array));
}

}  // namespace bayesdyn::reading::hdf5
