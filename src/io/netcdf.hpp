#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bayesdyn/io/dataset.hpp"
#include "io/hyperslab.hpp"

/// A thin layer over the netCDF library. Failures are InputErrors that name the file, thrown on the
/// calling rank alone; nothing here communicates.
namespace bayesdyn::netcdf {

enum class Type {
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  float32,
  float64,
  character,
  string,
  other
};

/// Small writes to a new file, which wait for a large one or for `File::close`. The library flushes
/// all metadata whenever a write follows a definition.
using DeferredWrites = std::vector<std::function<void()>>;

/// What groups and variables share: attributes.
class Node {
 public:
  [[nodiscard]] std::vector<Attribute> attributes() const;
  [[nodiscard]] std::optional<std::string> text(const std::string& attribute) const;
  /// Empty if the attribute is absent or not numeric.
  [[nodiscard]] std::vector<double> numbers(const std::string& attribute) const;
  [[nodiscard]] std::optional<Type> type_of(const std::string& attribute) const;

  void set(const std::string& attribute, const std::string& value) const;
  /// Stored as `type`.
  void set(const std::string& attribute, const std::vector<double>& values,
           Type type = Type::float64) const;
  void set(const Attribute& attribute) const;

 protected:
  Node(int group, int variable, std::shared_ptr<DeferredWrites> deferred)
      : group_(group), variable_(variable), deferred_(std::move(deferred)) {}
  void check(int status, std::string_view subject) const;
  void run_deferred_writes() const;

  int group_;
  int variable_;
  std::shared_ptr<DeferredWrites> deferred_;  // Null unless the file is new.
};

class Variable : public Node {
 public:
  Variable(int group, int variable, std::shared_ptr<DeferredWrites> deferred)
      : Node(group, variable, std::move(deferred)) {}

  [[nodiscard]] std::string name() const;
  [[nodiscard]] Type type() const;
  [[nodiscard]] bool is_numeric() const { return type() < Type::character; }
  [[nodiscard]] std::vector<Dimension> dimensions() const;
  [[nodiscard]] std::vector<Index> shape() const;

  /// A box in C order, converted from or to T: double, float, Index, int, signed char or char.
  template <class T>
  void get(const Hyperslab& box, T* values) const;
  template <class T>
  void put(const Hyperslab& box, const T* values) const;

  template <class T>
  [[nodiscard]] std::vector<T> get_all() const {
    const Hyperslab box = Hyperslab::whole(shape());
    std::vector<T> values(box.size());
    get(box, values.data());
    return values;
  }
  template <class T>
  void put_all(const T* values) const {
    put(Hyperslab::whole(shape()), values);
  }

  /// The entries of a string variable, or the rows of a character array.
  [[nodiscard]] std::vector<std::string> get_strings() const;
  /// Fills a two-dimensional character array, padding each row with zeros.
  void put_strings(const std::vector<std::string>& rows) const;

  /// Stores it in chunks, deflated if `level` is above 0.
  void set_chunks(const std::vector<Index>& sizes, int level = 0) const;

 private:
  template <class T>
  void put_now(const Hyperslab& box, const T* values) const;
};

class Group : public Node {
 public:
  Group(int group, std::shared_ptr<DeferredWrites> deferred);

  [[nodiscard]] std::string name() const;

  [[nodiscard]] std::vector<Variable> variables() const;
  /// Only this group's own.
  [[nodiscard]] std::vector<Dimension> dimensions() const;

  [[nodiscard]] std::optional<Group> find_group(const std::string& name) const;
  [[nodiscard]] std::optional<Variable> find_variable(const std::string& name) const;
  /// These throw if there is none.
  [[nodiscard]] Group group(const std::string& name) const;
  [[nodiscard]] Variable variable(const std::string& name) const;
  [[nodiscard]] Index dimension(const std::string& name) const;

  [[nodiscard]] Group add_group(const std::string& name) const;
  /// A size of 0 gives an unlimited dimension, which starts empty.
  void add_dimension(const std::string& name, Index size) const;
  /// On dimensions of this group or of those around it. It is not filled beforehand.
  Variable add_variable(const std::string& name, Type type,
                        const std::vector<std::string>& dimensions) const;
};

/// An open file, which is its own root group. Groups and variables are valid while it lives.
class File : public Group {
 public:
  /// For reading on this rank alone; any number of ranks may do so. Only local regular files.
  static File open(const std::string& path);
  /// For writing more into an existing file, on this rank alone.
  static File append(const std::string& path);
  /// A new netCDF-4 file.
  static File create(const std::filesystem::path& path);

  File(File&& other) noexcept;
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  File& operator=(File&&) = delete;
  ~File();

  /// Completes a file that was written to, and reports a failed write.
  void close();

 private:
  explicit File(int id, std::shared_ptr<DeferredWrites> deferred = {})
      : Group(id, std::move(deferred)) {}

  bool open_ = true;
};

}  // namespace bayesdyn::netcdf
