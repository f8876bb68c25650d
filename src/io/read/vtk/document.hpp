#pragma once

#include <pugixml.hpp>

#include "io/read/array.hpp"

namespace bayesdyn::reading::vtk {

/// One VTK XML file. Its markup is parsed at once, and its arrays are decoded on demand.
class Document {
 public:
  explicit Document(const std::string& path);

  [[nodiscard]] const std::string& get_path() const { return file_->name(); }
  [[nodiscard]] Index get_file_size() const { return file_->size(); }
  /// Such as "UnstructuredGrid", "PImageData" or "Collection".
  [[nodiscard]] std::string get_type() const { return root_.attribute("type").value(); }
  /// The element that is named after the type.
  [[nodiscard]] pugi::xml_node get_dataset() const { return root_.child(get_type().c_str()); }

  /// Nothing unless the DataArray holds numbers.
  [[nodiscard]] std::optional<Element> find_element(pugi::xml_node array) const;
  /// Values [first, first + count) of a DataArray, which must hold `total` of them.
  void read(pugi::xml_node array, Index total, Index first, Index count, double* values) const;
  [[nodiscard]] std::vector<double> read_all(pugi::xml_node array) const;

  /// The numbers of an attribute. Throws InputError unless there are `count` finite ones.
  [[nodiscard]] std::vector<double> parse_attribute(pugi::xml_node node, const char* name,
                                                    std::size_t count) const;
  /// A non-negative integer attribute, or `fallback` if it is absent.
  [[nodiscard]] Index parse_count(pugi::xml_node node, const char* name, Index fallback = 0) const;

  /// The path of a file that this one names. A stale absolute path means the file of that name
  /// beside this one.
  [[nodiscard]] std::string resolve_path(std::string reference) const;

 private:
  struct Payload;
  [[nodiscard]] Element get_element(pugi::xml_node array) const;
  [[nodiscard]] Payload open_payload(pugi::xml_node array) const;

  std::shared_ptr<const Bytes> file_;
  std::string markup_;  // Parsed in place.
  pugi::xml_document document_;
  pugi::xml_node root_;
  Index appended_offset_ = -1;
};

}  // namespace bayesdyn::reading::vtk
