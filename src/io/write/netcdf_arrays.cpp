#include "io/write/netcdf_arrays.hpp"

#include <algorithm>

#include "core/order.hpp"

namespace bayesdyn::netcdf {

Variable add_array(const Group& group, const std::string& name, Type type,
                   std::vector<Dimension> dimensions, bool complex) {
  if (complex) dimensions.push_back({"complex", 2});
  std::vector<std::string> names;
  for (const Dimension& dimension : dimensions) {
    const std::vector<Dimension> known = group.dimensions();
    const auto found = std::ranges::find(known, dimension.name, &Dimension::name);
    if (found == known.end()) {
      group.add_dimension(dimension.name, dimension.size);
    } else if (found->size != dimension.size) {
      throw InputError("two dimensions are called {}", dimension.name);
    }
    names.push_back(dimension.name);
  }
  return group.add_variable(name, type, names);
}

template <class T>
Variable put_array(const Group& group, const std::string& name,
                   const std::vector<Dimension>& dimensions, const T* values,
                   const std::string& long_name, const std::string& units) {
  Type type = sizeof(T) == 1 ? Type::int8 : Type::float64;
  if constexpr (std::is_same_v<T, Index>) {
    const std::span all(values, Grid{dimensions}.get_cell_count());
    type = get_index_type(all.empty() ? 0 : std::ranges::max(all));
  }
  const Variable variable = add_array(group, name, type, dimensions, is_complex<T>);
  if (!long_name.empty()) variable.set("long_name", long_name);
  if (!units.empty()) variable.set("units", units);
  if (Hyperslab::whole(variable.shape()).size() == 0) return variable;
  variable.put_all(reinterpret_cast<const std::conditional_t<is_complex<T>, double, T>*>(values));
  return variable;
}

void put_counter(const Group& group, const Dimension& dimension, Index first) {
  const std::vector<Index> values = consecutive(dimension.size, first);
  put_array(group, dimension.name, {dimension}, values.data());
}

void put_labels(const Group& group, const std::string& name, const std::string& dimension,
                const std::vector<std::string>& labels) {
  Index width = 1;
  for (const std::string& label : labels) width = std::max(width, std::ssize(label));
  const Variable variable = add_array(group, name, Type::character,
                                      {{dimension, std::ssize(labels)}, {name + "_length", width}});
  variable.set("_Encoding", "utf-8");
  variable.put_strings(labels);
}

template <class S>
Matrix<S> get_columns(const Variable& variable, Index rows, Index first, Index count) {
  Hyperslab box = Hyperslab::whole(variable.shape());
  const bool holds_them = !box.count.empty() && first + count <= box.count[0];
  if (holds_them) {
    box.start[0] = first;
    box.count[0] = count;
  }
  if (!holds_them || box.size() != rows * count * (is_complex<S> ? 2 : 1)) {
    throw InputError("the variable {} has the wrong shape", variable.name());
  }
  Matrix<S> values(rows, count);
  if (values.size() > 0) variable.get(box, reinterpret_cast<double*>(values.data()));
  return values;
}

template <class S>
Matrix<S> get_matrix(const Variable& variable, Index rows, Index cols) {
  const Hyperslab box = Hyperslab::whole(variable.shape());
  if (box.size() != rows * cols * (is_complex<S> ? 2 : 1)) {
    throw InputError("the variable {} has the wrong shape", variable.name());
  }
  Matrix<S> values(rows, cols);
  if (values.size() > 0) variable.get(box, reinterpret_cast<double*>(values.data()));
  return values;
}

std::string required_text(const Node& node, const std::string& attribute) {
  std::optional<std::string> text = node.text(attribute);
  if (!text) throw InputError("the attribute {} is missing", attribute);
  return std::move(*text);
}

Index required_count(const Node& node, const std::string& attribute) {
  const std::vector<double> values = node.numbers(attribute);
  if (values.size() != 1 || !(values[0] >= 0 && values[0] < 0x1p53)) {
    throw InputError("the attribute {} is missing or is not a count", attribute);
  }
  return static_cast<Index>(values[0]);
}

#define INSTANTIATE_PUT(T)                                                                        \
  template Variable put_array<T>(const Group&, const std::string&, const std::vector<Dimension>&, \
                                 const T*, const std::string&, const std::string&);
#define BAYESDYN_INSTANTIATE(S)                                            \
  INSTANTIATE_PUT(S)                                                       \
  template Matrix<S> get_columns<S>(const Variable&, Index, Index, Index); \
  template Matrix<S> get_matrix<S>(const Variable&, Index, Index);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE
INSTANTIATE_PUT(Index)
INSTANTIATE_PUT(signed char)

}  // namespace bayesdyn::netcdf
