#pragma once

#include <deque>
#include <functional>

#include "bayesdyn/core/progress.hpp"
#include "bayesdyn/io/dataset.hpp"
#include "bayesdyn/io/output_file.hpp"

namespace bayesdyn {

/// Computes `count` of this rank's rows, from its row `first`: for each field, a matrix with one
/// column per row. Does not communicate; may throw InputError.
template <class S>
using RowBlocks = std::function<std::vector<Matrix<S>>(Index first, Index count)>;

/// An array with values for every row.
struct Field {
  std::string name;
  /// Empty if the field is the input's own quantity, whose attributes it then takes.
  std::string long_name{};
  bool has_units = true;  ///< Those of the data.
};

/// Time series in the shape and axis order of a layout, in the format that the name's extension
/// gives: netCDF (.nc), a table (.csv), NumPy (.npy) or a VTK series (.pvd). A table has the fields
/// after the first in further columns, and NumPy in further files, both named with the suffix
/// _FIELD.
class SeriesOutput {
 public:
  /// Throws InputError unless the files can be written and are none of `inputs`. Collective.
  SeriesOutput(const Comm& comm, const std::string& name, std::vector<Field> fields,
               const std::vector<std::string>& inputs = {});

  [[nodiscard]] std::vector<std::string> names() const;
  [[nodiscard]] bool stores_times() const { return format_ != Format::npy; }

  /// Throws InputError if the format or the disk cannot hold that much. Collective.
  void require_space(Index rows, Index times, bool complex) const;

  /// Each rank computes and writes its own rows, a block at a time. Only netCDF keeps `attributes`.
  /// Collective.
  template <class S>
  void write(const Layout& layout, const Timeline& timeline, RowRange range,
             const RowBlocks<S>& blocks, const std::vector<Attribute>& attributes = {},
             const Progress& progress = {}) const;

 private:
  enum class Format { netcdf, csv, npy, pvd };

  const Comm& comm_;
  std::vector<Field> fields_;
  std::vector<std::string> inputs_;
  std::deque<OutputFile> files_;
  Format format_ = Format::netcdf;
};

}  // namespace bayesdyn
