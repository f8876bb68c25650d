#pragma once

#include <utility>

#include "io/netcdf.hpp"

/// Small arrays in netCDF files, on one rank. A column-major matrix appears transposed, as
/// (columns, rows). Complex values take a last dimension `complex` of size 2.
namespace bayesdyn::netcdf {

/// Adds those of the dimensions that the group lacks. Values follow with `put`.
Variable add_array(const Group& group, const std::string& name, Type type,
                   std::vector<Dimension> dimensions, bool complex = false);

/// CF-1.8 has no 64-bit integers, so indices beyond 32 bits are stored as doubles, which is exact.
inline Type get_index_type(Index largest) {
  return std::in_range<std::int32_t>(largest) ? Type::int32 : Type::float64;
}

/// Defines and writes an array of double, Complex, Index or signed char.
template <class T>
Variable put_array(const Group& group, const std::string& name,
                   const std::vector<Dimension>& dimensions, const T* values,
                   const std::string& long_name = "", const std::string& units = "");

/// A coordinate variable that counts from `first`.
void put_counter(const Group& group, const Dimension& dimension, Index first);

/// A character array that xarray and netCDF4-python read as strings.
void put_labels(const Group& group, const std::string& name, const std::string& dimension,
                const std::vector<std::string>& labels);

/// Entries [first, first + count) of the first dimension, as columns. Throws InputError unless each
/// holds `rows` values.
template <class S>
Matrix<S> get_columns(const Variable& variable, Index rows, Index first, Index count);

/// All of a variable. Throws InputError unless it holds rows × cols values.
template <class S>
Matrix<S> get_matrix(const Variable& variable, Index rows, Index cols);

/// A text attribute, or an InputError.
std::string required_text(const Node& node, const std::string& attribute);
/// A numeric attribute that counts something, or an InputError.
Index required_count(const Node& node, const std::string& attribute);

}  // namespace bayesdyn::netcdf
