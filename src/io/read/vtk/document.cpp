#include "io/read/vtk/document.hpp"

#include <fast_float/fast_float.h>

#include "io/read/memory.hpp"
#include "io/read/raw_array.hpp"
#include "io/read/vtk/encoding.hpp"
#include "io/words.hpp"

namespace bayesdyn::reading::vtk {
namespace {

constexpr Index max_item_count = Index{1} << 40;
constexpr Index max_block_size = (Index{1} << 31) - 1;

bool is_xml_space(char c) { return c == ' ' || c == '\n' || c == '\t' || c == '\r'; }

// Calls `visit(index, token)` for each token, and returns their count.
template <class Visit>
Index for_each_token(std::string_view text, const Visit& visit) {
  Index count = 0;
  for (const char* at = text.begin();
       (at = std::find_if_not(at, text.end(), is_xml_space)) != text.end();) {
    const char* const first = std::exchange(at, std::find_if(at, text.end(), is_xml_space));
    visit(count++, std::string_view(first, at));
  }
  return count;
}

// As VTK does, single precision is rounded before it is widened.
double parse_token(std::string_view token, bool is_single, const std::string& path) {
  double value = 0;
  if (token.starts_with('+')) token.remove_prefix(1);
  if (fast_float::from_chars(token.begin(), token.end(), value).ptr != token.end()) {
    throw InputError("{}: '{:.40}' is not a number", path, token);
  }
  return is_single ? static_cast<float>(value) : value;
}

// An array's text may follow child elements, such as its InformationKeys.
std::string_view get_text(pugi::xml_node array) { return array.text().get(); }

bool is_ascii(pugi::xml_node array) {
  return array.attribute("format").as_string("ascii") == "ascii"sv;
}

}  // namespace

struct Document::Payload {
  std::shared_ptr<const Bytes> bytes;
  Index offset = 0;
  Index size = 0;
};

// Appended data are not XML, so the markup is cut off before them.
Document::Document(const std::string& path) : file_(std::make_shared<LocalFile>(path)) {
  std::size_t appended = std::string::npos;
  std::size_t marker = std::string::npos;
  while (marker == std::string::npos && std::ssize(markup_) < file_->size()) {
    const Index done = std::ssize(markup_);
    const Index count = std::min(std::max<Index>(3 * done, 1 << 14), file_->size() - done);
    require_memory(2 * static_cast<double>(done + count), "the XML of " + path);
    markup_.resize(done + count);
    file_->read(done, count, markup_.data() + done);
    if (appended == std::string::npos)
      appended = markup_.find("<AppendedData", std::max<Index>(done - 16, 0));
    marker = markup_.find('_', markup_.find('>', appended));
  }
  if (marker != std::string::npos) {
    appended_offset_ = static_cast<Index>(marker) + 1;
    markup_.resize(marker);
    markup_ += "</AppendedData></VTKFile>";
  }
  const pugi::xml_parse_result result =
      document_.load_buffer_inplace(markup_.data(), markup_.size(), pugi::parse_escapes);
  if (!result)
    throw InputError("{} has damaged or truncated XML at byte {}: {}", path, result.offset,
                     result.description());
  root_ = document_.child("VTKFile");
  if (!get_dataset())
    throw InputError("{} is not a VTK XML file: it has no element for its type '{:.40}'", path,
                     get_type());
}

std::optional<Element> Document::find_element(pugi::xml_node array) const {
  std::string_view type = array.attribute("type").value();
  Element element{.big_endian = root_.attribute("byte_order").value() == "BigEndian"sv};
  if (type.starts_with("Int")) element.kind = Element::Kind::signed_integer;
  if (type.starts_with("UInt")) element.kind = Element::Kind::unsigned_integer;
  if (element.is_floating() && !type.starts_with("Float")) return {};
  type.remove_prefix(std::min(type.find_first_of("0123456789"), type.size()));
  element.bytes = parse_integer(type).value_or(0) / 8;
  return is_supported(element) ? std::optional(element) : std::nullopt;
}

Element Document::get_element(pugi::xml_node array) const {
  if (const std::optional<Element> element = find_element(array)) return *element;
  throw InputError("{}: the array '{:.40}' has the type '{:.20}', which is not numeric", get_path(),
                   array.attribute("Name").value(), array.attribute("type").value());
}

// A header of words precedes the values. It gives their size or, if they are compressed, the block
// count, the block size, the last block's size and each block's compressed size.
Document::Payload Document::open_payload(pugi::xml_node array) const {
  std::shared_ptr<const Bytes> source = file_;
  Index start = 0;
  bool is_base64 = true;
  if (array.attribute("format").value() == "appended"sv) {
    if (appended_offset_ < 0)
      throw InputError("{} is truncated: it has no AppendedData", get_path());
    start = appended_offset_ + parse_count(array, "offset");
    is_base64 = root_.child("AppendedData").attribute("encoding").value() != "raw"sv;
  } else {
    std::string text(get_text(array));
    std::erase_if(text, is_xml_space);
    source = std::make_shared<MemoryBytes>(get_path(), std::move(text));
  }
  const Index word_size = root_.attribute("header_type").value() == "UInt64"sv ? 8 : 4;
  const bool is_big_endian = get_element(array).big_endian;
  const Payload header = is_base64 ? Payload{decode_base64(source, start)} : Payload{source, start};
  const auto read_words = [&](Index count) {
    require_bytes(*header.bytes, static_cast<double>(header.offset + count * word_size));
    const std::string bytes = header.bytes->read_up_to(header.offset, count * word_size);
    std::vector<Index> words(count);
    for (Index i = 0; i < count; ++i) {
      const std::uint64_t word =
          decode_unsigned(std::string_view(bytes).substr(i * word_size), word_size, is_big_endian);
      words[i] = static_cast<Index>(std::min<std::uint64_t>(word, max_item_count));
    }
    return words;
  };
  // In base64, a header that was encoded separately ends in padding.
  const auto skip_header = [&](Index word_count) {
    const Index size = word_count * word_size;
    const Index text_end = start + (size + 2) / 3 * 4;
    const bool is_separate = is_base64 && source->read_up_to(text_end - 1, 1) == "=";
    return is_separate ? Payload{decode_base64(source, text_end)}
                       : Payload{header.bytes, header.offset + size};
  };

  const Index first_word = read_words(1)[0];
  CompressedBlocks blocks{.compressor = root_.attribute("compressor").value(), .offsets = {}};
  if (blocks.compressor.empty() || first_word == 0) {
    Payload payload = skip_header(1);
    payload.size = first_word;
    return payload;
  }
  const std::vector<Index> words = read_words(3 + first_word);
  const Payload compressed = skip_header(std::ssize(words));
  blocks.block_size = words[1];
  if (blocks.block_size == 0 || words[2] > blocks.block_size ||
      std::ranges::max(words) > max_block_size) {
    throw InputError("{} has a damaged compression header: its block size is {}, and the limit {}",
                     get_path(), blocks.block_size, max_block_size);
  }
  blocks.total_size =
      (first_word - 1) * blocks.block_size + (words[2] > 0 ? words[2] : blocks.block_size);
  blocks.offsets = {compressed.offset};
  for (Index i = 0; i < first_word; ++i)
    blocks.offsets.push_back(blocks.offsets.back() + words[3 + i]);
  const Index size = blocks.total_size;
  return {decompress_blocks(compressed.bytes, std::move(blocks)), 0, size};
}

void Document::read(pugi::xml_node array, Index total, Index first, Index count,
                    double* values) const {
  const Element element = get_element(array);
  const auto require_total = [&](Index stored) {
    if (stored == total) return;
    throw InputError("{}: the array '{:.40}' has {} values, but its piece needs {}", get_path(),
                     array.attribute("Name").value(), stored, total);
  };
  if (is_ascii(array)) {
    return require_total(for_each_token(get_text(array), [&](Index i, std::string_view token) {
      if (i >= first && i < first + count)
        values[i - first] = parse_token(token, element.is_single(), get_path());
    }));
  }
  const Payload payload = open_payload(array);
  require_total(payload.size / element.bytes);
  if (count > 0)
    make_raw_array(payload.bytes, payload.offset, element, {total})
        ->read({{first}, {count}}, values);
}

std::vector<double> Document::read_all(pugi::xml_node array) const {
  const Element element = get_element(array);
  std::vector<double> values;
  if (is_ascii(array)) {
    for_each_token(get_text(array), [&](Index, std::string_view token) {
      values.push_back(parse_token(token, element.is_single(), get_path()));
    });
    return values;
  }
  const Payload payload = open_payload(array);
  const Index count = payload.size / element.bytes;
  if (count == 0) return values;
  const auto stored = make_raw_array(payload.bytes, payload.offset, element, {count});
  require_memory(16 * static_cast<double>(count), "the mesh in " + get_path());
  values.resize(count);
  stored->read({{0}, {count}}, values.data());
  return values;
}

std::vector<double> Document::parse_attribute(pugi::xml_node node, const char* name,
                                              std::size_t count) const {
  const std::string_view text = node.attribute(name).value();
  std::vector<double> values;
  for_each_token(text, [&](Index, std::string_view token) {
    values.push_back(parse_token(token, false, get_path()));
  });
  if (values.size() != count ||
      !std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) {
    throw InputError("{}: the attribute {} must hold {} finite numbers; got '{:.60}'", get_path(),
                     name, count, text);
  }
  return values;
}

Index Document::parse_count(pugi::xml_node node, const char* name, Index fallback) const {
  if (!node.attribute(name)) return fallback;
  const double value = parse_attribute(node, name, 1)[0];
  if (value < 0 || value > max_item_count) {
    throw InputError("{}: the attribute {} must be in [0, {}]; got {}", get_path(), name,
                     max_item_count, value);
  }
  return static_cast<Index>(value);
}

std::string Document::resolve_path(std::string reference) const {
  std::ranges::replace(reference, '\\', '/');
  const std::filesystem::path directory = std::filesystem::path(get_path()).parent_path();
  const std::filesystem::path stated = directory / reference;
  const std::filesystem::path beside = directory / stated.filename();
  std::error_code ignored;
  return !std::filesystem::exists(stated, ignored) &&
                 std::filesystem::is_regular_file(beside, ignored) &&
                 !std::filesystem::path(reference).is_relative()
             ? beside
             : stated;
}

}  // namespace bayesdyn::reading::vtk
