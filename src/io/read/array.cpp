#include "io/read/array.hpp"

#include <bit>
#include <sstream>

#include "io/read/raw_array.hpp"

namespace bayesdyn::reading {
namespace {

template <class Value>
Value get_value(const std::vector<Attribute>& attributes, std::string_view name) {
  const auto found = std::ranges::find(attributes, name, &Attribute::name);
  const Value* value = found == attributes.end() ? nullptr : std::get_if<Value>(&found->value);
  return value != nullptr ? *value : Value{};
}

class IndexedArray final : public Array {
 public:
  IndexedArray(std::shared_ptr<const Array> whole, Index axis, Index index)
      : whole_(std::move(whole)), axis_(axis), index_(index) {}

  [[nodiscard]] Access access() const override {
    Access access = whole_->access();
    if (!access.chunks.empty()) access.chunks.erase(access.chunks.begin() + axis_);
    return access;
  }
  void read(const Hyperslab& box, double* values) const override {
    whole_->read(box.with_axis(axis_, index_, 1), values);
  }

 private:
  std::shared_ptr<const Array> whole_;
  Index axis_;
  Index index_;
};

}  // namespace

Variable make_memory_variable(std::string name, std::vector<Dimension> dimensions,
                              const std::vector<double>& values) {
  Variable variable;
  variable.name = std::move(name);
  variable.dimensions = std::move(dimensions);
  variable.element.big_endian = std::endian::native == std::endian::big;
  std::string bytes(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double));
  variable.open = [bytes = std::make_shared<MemoryBytes>(variable.name, std::move(bytes)),
                   element = variable.element,
                   shape = variable.shape()] { return make_raw_array(bytes, 0, element, shape); };
  return variable;
}

Variable select_index(const Variable& variable, Index axis, Index index) {
  Variable selection = variable;
  selection.dimensions.erase(selection.dimensions.begin() + axis);
  selection.record_axis.reset();
  const Index stored_axis = variable.reversed ? variable.axes() - 1 - axis : axis;
  selection.open = [open = variable.open, stored_axis, index] {
    return std::make_shared<IndexedArray>(open(), stored_axis, index);
  };
  return selection;
}

std::vector<Index> Variable::shape() const {
  std::vector<Index> sizes;
  sizes.reserve(dimensions.size());
  for (const Dimension& dimension : dimensions) sizes.push_back(dimension.size);
  return sizes;
}

std::vector<Index> Variable::stored_shape() const {
  std::vector<Index> sizes = shape();
  if (reversed) std::ranges::reverse(sizes);
  return sizes;
}

double Variable::size() const {
  double count = 1;
  for (const Dimension& dimension : dimensions) {
    if (dimension.size == 0) return 0;
    count *= static_cast<double>(dimension.size);
  }
  return count;
}

Index Variable::long_axes() const {
  return std::ranges::count_if(dimensions, [](const Dimension& axis) { return axis.size > 1; });
}

bool Variable::has_named_dimensions() const {
  return std::ranges::any_of(dimensions, [](const Dimension& axis) { return !axis.name.empty(); });
}

std::string Variable::text(std::string_view attribute) const {
  return get_value<std::string>(attributes, attribute);
}

std::vector<double> Variable::numbers(std::string_view attribute) const {
  return get_value<std::vector<double>>(attributes, attribute);
}

std::vector<std::string> Variable::words(std::string_view attribute) const {
  std::istringstream stream(text(attribute));
  std::vector<std::string> all;
  for (std::string word; stream >> word;) all.push_back(word);
  return all;
}

const Variable* Catalog::find(std::string_view name) const {
  if (name.starts_with('/')) name.remove_prefix(1);
  const auto exact = std::ranges::find(variables, name, &Variable::name);
  if (exact != variables.end()) return &*exact;
  if (std::ranges::count(variables, name, &Variable::base_name) != 1) return nullptr;
  return &*std::ranges::find(variables, name, &Variable::base_name);
}

const Variable* Catalog::find_near(const Variable& user, std::string_view name) const {
  for (std::string group = user.name; !group.empty();) {
    group.pop_back();
    group.resize(group.rfind('/') + 1);
    const auto found = std::ranges::find(variables, group + std::string(name), &Variable::name);
    if (found != variables.end()) return &*found;
  }
  return nullptr;
}

std::string format_shape(const std::vector<Dimension>& dimensions) {
  std::string text;
  for (const Dimension& dimension : dimensions) {
    text += fmt::format("{}{}{}{}", text.empty() ? "" : " × ", dimension.name,
                        dimension.name.empty() ? "" : " ", dimension.size);
  }
  return text.empty() ? "one value" : text;
}

std::string format_variable_list(const std::vector<const Variable*>& variables) {
  constexpr std::size_t max_count = 20;
  std::string text;
  for (std::size_t i = 0; i < std::min(variables.size(), max_count); ++i) {
    text += fmt::format("{}{} ({})", i == 0 ? "" : ", ", variables[i]->name,
                        format_shape(variables[i]->dimensions));
  }
  if (variables.size() > max_count)
    text += fmt::format(" and {} more", variables.size() - max_count);
  return text.empty() ? "no numeric arrays" : text;
}

}  // namespace bayesdyn::reading
