#pragma once

#include <functional>
#include <map>
#include <memory>

#include "bayesdyn/io/dataset.hpp"
#include "io/hyperslab.hpp"
#include "io/local_file.hpp"

/// The formats that hold arrays all describe their contents as a Catalogue, so that choosing
/// variables, finding times and applying conventions are written once.
namespace bayesdyn::reading {

inline constexpr Index max_axes = 32;

/// How a file stores one number.
struct Element {
  enum class Kind { signed_integer, unsigned_integer, floating };

  Kind kind = Kind::floating;
  Index bytes = 8;  ///< Of each part, if complex.
  bool complex = false;
  bool big_endian = false;

  [[nodiscard]] bool is_floating() const { return kind == Kind::floating; }
  [[nodiscard]] bool is_single() const { return is_floating() && bytes == 4; }
  [[nodiscard]] Index parts() const { return complex ? 2 : 1; }
};

/// The values of an array, with the axes in the order of storage.
class Array {
 public:
  virtual ~Array() = default;

  /// A box in C order. A complex value takes two doubles.
  virtual void read(const Hyperslab& box, double* values) const = 0;

  struct Access {
    /// Any box can be read again at the cost of a copy.
    bool cheap = false;
    /// Boxes should be read in the order of storage.
    bool sequential = false;
    /// The shape of the pieces that are decoded whole, if there are any.
    std::vector<Index> chunks;
  };
  [[nodiscard]] virtual Access access() const = 0;
};

/// An array in a file, of numbers or of strings.
struct Variable {
  std::string name;  ///< With its groups, as in "flow/u".
  /// In the order in which the file's users index it. Names are empty if the format has none.
  std::vector<Dimension> dimensions;
  bool reversed = false;  ///< Stored with the first dimension varying fastest.
  Element element;
  std::vector<Attribute> attributes;
  std::map<std::string, Element> attribute_elements;
  /// The dimension that can grow, if there is one.
  std::optional<Index> record_axis;
  /// The stored numbers, before any unpacking. Keeps the file open.
  std::function<std::shared_ptr<const Array>()> open;
  /// Instead of `open`, for an array of strings, whose `dimensions` omit the strings' length.
  std::function<std::vector<std::string>()> read_strings;
  /// It is never chosen by default: it repeats another variable, or describes the mesh.
  bool is_auxiliary = false;
  /// Its values were stored as dates, so its `units` say nothing of the time scale.
  bool holds_converted_dates = false;

  [[nodiscard]] Index axes() const { return std::ssize(dimensions); }
  [[nodiscard]] std::vector<Index> shape() const;
  [[nodiscard]] std::vector<Index> stored_shape() const;
  /// The number of values, which a header may put beyond any integer.
  [[nodiscard]] double size() const;
  /// How many dimensions are longer than 1.
  [[nodiscard]] Index long_axes() const;
  [[nodiscard]] bool has_named_dimensions() const;
  /// The name without its groups.
  [[nodiscard]] std::string base_name() const { return name.substr(name.rfind('/') + 1); }

  /// These are empty if there is no such attribute.
  [[nodiscard]] std::string text(std::string_view attribute) const;
  [[nodiscard]] std::vector<double> numbers(std::string_view attribute) const;
  [[nodiscard]] std::vector<std::string> words(std::string_view attribute) const;
};

/// An object that may hold data, but cannot be read.
struct UnreadableObject {
  std::string name;
  std::string cause;
};

/// The geometry of a file's variables.
struct MeshSource {
  std::function<Mesh()> load;
  /// Each coordinate of a structured mesh varies along one axis only.
  bool is_rectilinear = false;
};

struct Catalog {
  std::string path;
  std::vector<Variable> variables{};  ///< The numeric ones.
  std::vector<Variable> text_variables{};
  std::vector<UnreadableObject> unreadable{};
  std::string feature_type{};  ///< CF's global attribute, such as "timeSeries".
  std::optional<MeshSource> mesh{};
  /// Of the other files that it names.
  std::vector<FileVersion> versions{};

  /// By its full name, or else by the name within its group if only one has that.
  [[nodiscard]] const Variable* find(std::string_view name) const;
  /// The variable that `user` means by `name`: in its own group or in the nearest around it.
  [[nodiscard]] const Variable* find_near(const Variable& user, std::string_view name) const;
};

/// A variable of doubles in memory, in C order.
Variable make_memory_variable(std::string name, std::vector<Dimension> dimensions,
                              const std::vector<double>& values);

/// The variable at one index of an axis, without that axis.
Variable select_index(const Variable& variable, Index axis, Index index);

/// Such as "7 × 11", or "time 54 × lat 18".
std::string format_shape(const std::vector<Dimension>& dimensions);

/// Their names and shapes, cut short if they are many.
std::string format_variable_list(const std::vector<const Variable*>& variables);

}  // namespace bayesdyn::reading
