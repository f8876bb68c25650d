// MATLAB's level 5 format, which `save -v6` and `-v7` write: a 128-byte header, then tagged
// elements. An array is an element that holds others: flags, dimensions, a name, and its values in
// column-major order. libmatio would bring a second, serial HDF5 into the process.

#include <cstring>

#include "io/read/formats.hpp"
#include "io/read/inflated.hpp"
#include "io/read/raw_array.hpp"

namespace bayesdyn::reading {
namespace {

constexpr Index matrix_type = 14;
constexpr Index compressed_type = 15;
constexpr Index struct_class = 2;
constexpr Index first_numeric_class = 6;
constexpr Index last_numeric_class = 15;
constexpr Index max_depth = 16;
constexpr Index max_variables = 100'000;

struct Tag {
  Index type = 0;
  Index data = 0;  // where its contents start
  Index size = 0;
  Index next = 0;
};

// The elements of the file itself, or of one compressed element.
class Stream {
 public:
  using Opener = std::function<std::shared_ptr<const Bytes>()>;

  Stream(Opener opener, bool big_endian)
      : opener_(std::move(opener)), bytes_(opener_()), big_endian_(big_endian) {}

  // A way to make another Stream later, which holds no decoder meanwhile.
  [[nodiscard]] std::function<Stream()> later() const {
    return [opener = opener_, big_endian = big_endian_] { return Stream(opener, big_endian); };
  }

  [[noreturn]] void malformed(std::string_view cause) const {
    throw InputError("{} is a damaged MATLAB file: {}", bytes_->name(), cause);
  }

  [[nodiscard]] Index word(std::string_view bytes, Index position) const {
    return static_cast<Index>(decode_unsigned(bytes.substr(4 * position), 4, big_endian_));
  }

  // The element at `offset`, which must end by `end`.
  [[nodiscard]] Tag tag(Index offset, Index end) const {
    if (offset + 8 > end) malformed("an element is cut short");
    const Index first = word(contents({0, offset, 4}), 0);
    if (first > 0xffff) {  // up to four bytes, packed into the tag
      if (first >> 16 > 4) malformed("a short element is too long");
      return {first & 0xffff, offset + 4, first >> 16, offset + 8};
    }
    const Index size = word(contents({0, offset + 4, 4}), 0);
    if (offset + 8 + size > end) {
      throw InputError("{} is truncated: an element needs {} bytes, but {} remain", bytes_->name(),
                       size, end - offset - 8);
    }
    const Index padded = first == compressed_type ? size : (size + 7) / 8 * 8;
    return {first, offset + 8, size, offset + 8 + padded};
  }

  [[nodiscard]] std::string contents(const Tag& tag) const {
    if (tag.size > 1 << 20) malformed("an array's description exceeds 1 MB");
    std::string bytes(tag.size, '\0');
    bytes_->read(tag.data, tag.size, bytes.data());
    return bytes;
  }

  // Values may be stored in a narrower type than their array's class.
  [[nodiscard]] Element element(const Tag& values) const {
    using enum Element::Kind;
    const Index type = values.type;
    if (type == 7 || type == 9) return {floating, type == 7 ? 4 : 8, false, big_endian_};
    if (type == 12) return {signed_integer, 8, false, big_endian_};
    if (type == 13) return {unsigned_integer, 8, false, big_endian_};
    if (type < 1 || type > 6) malformed("values have an unknown type");
    return {type % 2 == 1 ? signed_integer : unsigned_integer, Index{1} << ((type - 1) / 2), false,
            big_endian_};
  }

  [[nodiscard]] std::shared_ptr<const Array> array(const Tag& values, double count,
                                                   const std::vector<Index>& shape) const {
    const Element stored = element(values);
    const double needed = count * static_cast<double>(stored.bytes);
    if (needed != static_cast<double>(values.size)) {
      malformed(fmt::format("an array needs {:.0f} bytes, but has {}", needed, values.size));
    }
    return make_raw_array(bytes_, values.data, stored, shape);
  }

 private:
  Opener opener_;
  std::shared_ptr<const Bytes> bytes_;
  bool big_endian_;
};

class SplitComplex final : public Array {
 public:
  SplitComplex(std::shared_ptr<const Array> real, std::shared_ptr<const Array> imaginary)
      : parts_{std::move(real), std::move(imaginary)} {}

  [[nodiscard]] Access access() const override { return parts_[0]->access(); }
  void read(const Hyperslab& box, double* values) const override {
    std::vector<double> part(box.size());
    for (std::size_t k = 0; k < 2; ++k) {
      parts_[k]->read(box, part.data());
      for (std::size_t i = 0; i < part.size(); ++i) values[2 * i + k] = part[i];
    }
  }

 private:
  std::array<std::shared_ptr<const Array>, 2> parts_;
};

void add_matrix(const Stream& stream, const Tag& matrix, std::string name, Index depth,
                std::vector<Variable>& variables);

void add_fields(const Stream& stream, Index offset, Index end, const std::string& owner,
                Index depth, std::vector<Variable>& variables) {
  if (depth >= max_depth) {
    stream.malformed(fmt::format("structures nest more than {} deep", max_depth));
  }
  const Tag width_tag = stream.tag(offset, end);
  if (width_tag.size != 4) stream.malformed("a structure has no field names");
  const Index width = stream.word(stream.contents(width_tag), 0);
  Tag field = stream.tag(width_tag.next, end);
  const std::string names = stream.contents(field);
  for (Index first = 0; width > 0 && first + width <= std::ssize(names); first += width) {
    field = stream.tag(field.next, end);
    add_matrix(stream, field, owner + '/' + names.substr(first, strnlen(&names[first], width)),
               depth + 1, variables);
  }
}

// Numeric arrays and the fields of single structures. Text, cells, sparse arrays and objects are
// passed over.
void add_matrix(const Stream& stream, const Tag& matrix, std::string name, Index depth,
                std::vector<Variable>& variables) {
  if (matrix.type != matrix_type || matrix.size == 0) return;
  const Index end = matrix.data + matrix.size;
  const Tag flags_tag = stream.tag(matrix.data, end);
  if (flags_tag.size != 8) stream.malformed("an array has no flags");
  const Index flags = stream.word(stream.contents(flags_tag), 0);
  const Index kind = flags & 0xff;
  if (kind != struct_class && (kind < first_numeric_class || kind > last_numeric_class)) return;

  Variable variable;
  const Tag sizes_tag = stream.tag(flags_tag.next, end);
  if (sizes_tag.size / 4 > max_axes) {
    stream.malformed(fmt::format("an array has more than {} axes", max_axes));
  }
  const std::string sizes = stream.contents(sizes_tag);
  for (Index axis = 0; axis < sizes_tag.size / 4; ++axis) {
    variable.dimensions.push_back({"", stream.word(sizes, axis)});
  }
  const Tag name_tag = stream.tag(sizes_tag.next, end);
  if (depth == 0) name = stream.contents(name_tag);
  if (name.empty() || variable.size() == 0) return;  // MATLAB's own workspace data have no name
  if (name.size() > 4096) stream.malformed("a name exceeds 4096 characters");
  if (kind == struct_class) {
    if (variable.size() == 1) add_fields(stream, name_tag.next, end, name, depth, variables);
    return;
  }

  const Tag real = stream.tag(name_tag.next, end);
  variable.name = std::move(name);
  variable.reversed = true;
  variable.element = stream.element(real);
  variable.element.complex = (flags & 0x800) != 0;
  variable.open = [again = stream.later(), real, end, complex = variable.element.complex,
                   count = variable.size(),
                   shape = variable.stored_shape()]() -> std::shared_ptr<const Array> {
    auto real_part = again().array(real, count, shape);
    if (!complex) return real_part;
    const Stream second = again();
    return std::make_shared<SplitComplex>(std::move(real_part),
                                          second.array(second.tag(real.next, end), count, shape));
  };
  if (std::ssize(variables) == max_variables) {
    stream.malformed(fmt::format("it holds more than {} arrays", max_variables));
  }
  variables.push_back(std::move(variable));
}

}  // namespace

std::vector<Variable> read_matlab5_variables(const std::shared_ptr<const Bytes>& file) {
  const bool big_endian = file->read_up_to(126, 2) == "MI";
  const Stream top([file] { return file; }, big_endian);
  std::vector<Variable> variables;
  for (Index offset = 128; offset < file->size();) {
    const Tag tag = top.tag(offset, file->size());
    offset = tag.next;
    if (tag.type == 0) top.malformed("an element has no type");
    if (tag.type != compressed_type) {
      add_matrix(top, tag, "", 0, variables);
      continue;
    }
    const Index size =
        8 + top.word(make_inflated_bytes(file, tag.data, tag.size, 8)->read_up_to(0, 8), 1);
    const Stream inner([=] { return make_inflated_bytes(file, tag.data, tag.size, size); },
                       big_endian);
    add_matrix(inner, inner.tag(0, size), "", 0, variables);
  }
  return variables;
}

}  // namespace bayesdyn::reading
