#pragma once

#include <set>

#include "bayesdyn/io/write.hpp"
#include "io/write/netcdf_frame.hpp"
#include "io/write/row_arrays.hpp"

namespace bayesdyn {

/// A netCDF file with the dimensions, coordinates, times and labels of an input. All ranks declare
/// the same contents, and then call `write`. What is declared must live until then.
class GridFile {
 public:
  /// `reserved` are further names that the root group will use. The input's own names give way to
  /// these and to the fields', by taking the prefix "input_".
  GridFile(const Comm& comm, const Layout& layout, const Timeline& timeline, RowRange range,
           std::set<std::string> reserved = {});

  /// Fields over time, in the input's axis order.
  template <class S>
  void add_series(const std::vector<Field>& fields, RowBlocks<S> blocks);

  /// Fields on (axes..., grid). A row's values count through `axes` in C order.
  template <class S>
  void add_maps(const std::vector<Field>& fields, const std::vector<Dimension>& axes,
                RowBlocks<S> blocks);

  /// This rank's part of a variable "group/name" that `write`'s definitions add with the rows as
  /// its first dimension. Each row has `each` values.
  template <class Derived>
  void add_columns(std::string path, const Eigen::PlainObjectBase<Derived>& values, Index each) {
    pieces_.push_back({std::move(path), each * Index{sizeof(typename Derived::Scalar)}, [&values] {
                         return std::as_bytes(std::span(values.data(), values.size()));
                       }});
  }

  /// This rank's part, from entry `first`, of a variable of indices that `write`'s definitions add
  /// with this type. Its one dimension is not the rows.
  void add_indices(std::string path, const std::vector<Index>& values, Index first,
                   netcdf::Type type) {
    index_lists_.push_back({std::move(path), values, first, type});
  }

  /// Has the rows written so many at a time. What was declared then describes only the rows that
  /// `load` was last given, and counts from the first of them.
  void write_in_slabs(Index rows, std::function<void(Index first, Index count)> load) {
    slab_rows_ = rows;
    load_ = std::move(load);
  }

  /// `axes` after the dimension `trajectory`, if there are several.
  [[nodiscard]] std::vector<Dimension> by_trajectory(std::vector<Dimension> axes) const;
  /// The name in the file of one of the input's dimensions or coordinates.
  [[nodiscard]] std::string stored_name(const std::string& name) const;
  [[nodiscard]] Dimension time() const {
    return {stored_name(layout_.time.name), timeline_.size()};
  }

  /// Writes the output's temporary file. `define` runs on the first rank alone. Collective.
  void write(const OutputFile& output, const Definitions& define, const Progress& progress = {});

  /// What follows a field's name in the variable of a quantity with a grid of its own.
  [[nodiscard]] const std::string& get_suffix(std::size_t quantity) const {
    return stacks_[quantity].suffix;
  }

 private:
  // The quantities on one grid, which share each field's variable.
  struct Stack {
    Grid grid;
    std::span<const Quantity> quantities;
    Index first_row;
    std::string suffix;
  };
  struct FieldSet {
    std::vector<Field> fields;
    const Stack* stack;
    std::optional<std::vector<Dimension>> axes;  // Unset: time.
    bool complex;
    std::function<void(const std::vector<ArrayLocation>&, RowRange, const Progress&)> write;
  };
  struct Piece {
    std::string path;
    Index row_bytes;
    std::function<std::span<const std::byte>()> bytes;
  };

  struct IndexList {
    std::string path;
    std::span<const Index> values;
    Index first;
    netcdf::Type type;
  };

  template <class S>
  void add(const std::vector<Field>& fields, std::optional<std::vector<Dimension>> axes,
           RowBlocks<S> blocks);
  [[nodiscard]] std::vector<Dimension> get_stored_dimensions(
      std::vector<Dimension> dimensions) const;
  void define_grid(const netcdf::Group& root) const;
  void define_fields(const netcdf::Group& root, const FieldSet& set) const;
  void describe(const netcdf::Variable& variable, const Field& field, const FieldSet& set) const;

  const Comm& comm_;
  const Layout& layout_;
  const Timeline& timeline_;
  RowRange range_;
  std::set<std::string> reserved_;
  std::vector<Stack> stacks_;
  std::vector<FieldSet> sets_;
  std::vector<Piece> pieces_;
  std::vector<IndexList> index_lists_;
  Index slab_rows_ = std::numeric_limits<Index>::max();
  std::function<void(Index, Index)> load_;
};

}  // namespace bayesdyn
