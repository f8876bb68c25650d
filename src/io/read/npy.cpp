// NumPy's format: a signature, a version, the header's length, and a Python dictionary such as
// {'descr': '<f8', 'fortran_order': False, 'shape': (256, 31), }. The values follow.

#include <charconv>

#include "io/read/formats.hpp"
#include "io/read/raw_array.hpp"
#include "io/words.hpp"

namespace bayesdyn::reading {
namespace {

constexpr Index max_header_bytes = 1 << 16;

class Header {
 public:
  Header(std::string text, std::string path) : text_(std::move(text)), path_(std::move(path)) {
    std::erase_if(text_, [](char c) { return is_blank(c) || c == '\n'; });
    std::ranges::replace(text_, '"', '\'');
  }

  [[nodiscard]] Element element() const {
    std::string_view type = after("'descr':");
    if (type.starts_with('[')) {
      throw InputError("{} holds records with named fields; save a plain numeric array", path_);
    }
    if (!type.starts_with('\'')) malformed("descr");
    type = type.substr(1, type.find('\'', 1) - 1);
    Element element{.big_endian = type.starts_with('>')};
    const std::string_view code =
        type.substr(std::min(type.find_first_not_of("<>|="), type.size()));
    element.bytes = 0;
    if (code.size() == 2 || code.size() == 3) {
      std::from_chars(code.begin() + 1, code.end(), element.bytes);
      element.complex = code[0] == 'c';
      element.bytes /= element.parts();
      if (code[0] == 'i') element.kind = Element::Kind::signed_integer;
      if (code[0] == 'u' || code[0] == 'b') element.kind = Element::Kind::unsigned_integer;
    }
    if (!is_supported(element) || !"iubfc"sv.contains(code.substr(0, 1))) {
      throw InputError(
          "{} holds values of type '{:.20}'; only integers and real or complex numbers up to "
          "double precision are read",
          path_, type);
    }
    return element;
  }

  // The CF units of datetime64 values, or nothing for other types.
  [[nodiscard]] std::string get_date_units() const {
    constexpr std::array<std::pair<std::string_view, std::string_view>, 9> units{{{"Y", "years"},
                                                                                  {"M", "months"},
                                                                                  {"D", "days"},
                                                                                  {"h", "h"},
                                                                                  {"m", "min"},
                                                                                  {"s", "s"},
                                                                                  {"ms", "ms"},
                                                                                  {"us", "us"},
                                                                                  {"ns", "ns"}}};
    for (const auto& [code, unit] : units) {
      if (after("'descr':").starts_with(fmt::format("'<M8[{}]'", code)))
        return fmt::format("{} since 1970-01-01", unit);
    }
    return {};
  }

  [[nodiscard]] bool is_fortran_order() const {
    const std::string_view value = after("'fortran_order':");
    if (!value.starts_with("True") && !value.starts_with("False")) malformed("fortran_order");
    return value.starts_with("True");
  }

  [[nodiscard]] std::vector<Dimension> dimensions() const {
    std::string_view rest = after("'shape':(");
    std::vector<Dimension> all;
    while (!rest.starts_with(')')) {
      Index size = 0;
      const auto [end, error] = std::from_chars(rest.begin(), rest.end(), size);
      if (error != std::errc() || size < 0) malformed("shape");
      rest = {end, rest.end()};
      if (rest.starts_with('L')) rest.remove_prefix(1);  // as Python 2 wrote it
      if (rest.starts_with(',')) rest.remove_prefix(1);
      all.push_back({"", size});
      if (std::ssize(all) > max_axes) throw InputError("{} has more than {} axes", path_, max_axes);
    }
    return all;
  }

 private:
  [[noreturn]] void malformed(std::string_view key) const {
    throw InputError("{} has a malformed .npy header, at {}", path_, key);
  }

  [[nodiscard]] std::string_view after(std::string_view key) const {
    const std::size_t position = text_.find(key);
    if (position == std::string::npos) malformed(key.substr(0, key.find(':')));
    return std::string_view(text_).substr(position + key.size());
  }

  std::string text_;
  std::string path_;
};

}  // namespace

Variable read_npy_variable(const std::shared_ptr<const Bytes>& file) {
  std::string start(12, '\0');
  file->read(0, std::ssize(start), start.data());
  const int version = static_cast<unsigned char>(start[6]);
  if (version < 1 || version > 3) {
    throw InputError("{} has .npy version {}; versions 1 to 3 are read", file->name(), version);
  }
  const Index length_bytes = version == 1 ? 2 : 4;
  const auto length = static_cast<Index>(decode_unsigned(start.substr(8), length_bytes, false));
  if (length > max_header_bytes) {
    throw InputError("{} claims a header of {} bytes; the limit is {}", file->name(), length,
                     max_header_bytes);
  }
  std::string text(length, '\0');
  file->read(8 + length_bytes, length, text.data());
  const Header header(std::move(text), file->name());

  Variable variable;
  variable.name = "data";
  const std::string units = header.get_date_units();
  variable.element = units.empty() ? header.element() : Element{Element::Kind::signed_integer, 8};
  if (!units.empty()) {
    constexpr double not_a_time = -0x1p63;
    variable.attributes = {{"units", units},
                           {"calendar", "proleptic_gregorian"},
                           {"_FillValue", std::vector{not_a_time}}};
    variable.holds_converted_dates = true;
  }
  variable.dimensions = header.dimensions();
  variable.reversed = header.is_fortran_order();
  variable.open = [file, offset = 8 + length_bytes + length, element = variable.element,
                   shape = variable.stored_shape()] {
    return make_raw_array(file, offset, element, shape);
  };
  return variable;
}

}  // namespace bayesdyn::reading
