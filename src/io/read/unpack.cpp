#include "io/read/unpack.hpp"

#include <charconv>

#include "io/words.hpp"

namespace bayesdyn::reading {
namespace {

// What netCDF leaves where nothing was written. Bytes have none: all of their values may be data.
std::optional<double> get_default_fill(const Element& element) {
  if (element.bytes == 1) return {};
  if (element.is_floating()) return 9.969209968386869e36;
  const double span = std::ldexp(1.0, static_cast<int>(8 * element.bytes));
  return element.kind == Element::Kind::signed_integer ? 1 - span / 2 : span - 1;
}

// Old files give some of these as text.
std::vector<double> get_numbers(const Variable& variable, std::string_view attribute) {
  const std::string text(trimmed(variable.text(attribute)));
  double value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc()) {
    return {value};
  }
  return variable.numbers(attribute);
}

class Packing {
 public:
  explicit Packing(const Variable& variable) : element_(variable.element) {
    const auto type_of = [&](const std::string& attribute) {
      const auto found = variable.attribute_elements.find(attribute);
      return found == variable.attribute_elements.end() ? element_ : found->second;
    };
    if (element_.kind == Element::Kind::signed_integer &&
        lower_case(variable.text("_Unsigned")) == "true") {
      wrap_ = std::ldexp(1.0, static_cast<int>(8 * element_.bytes));
    }
    const std::vector<double> scale = get_numbers(variable, "scale_factor");
    const std::vector<double> offset = get_numbers(variable, "add_offset");
    if (!scale.empty()) scale_ = scale[0];
    if (!offset.empty()) offset_ = offset[0];
    single_ = (element_.bytes <= 2 || element_.is_single()) &&
              (scale.empty() || type_of("scale_factor").is_single()) &&
              (offset.empty() || type_of("add_offset").is_single());

    std::vector<double> marks = get_numbers(variable, "_FillValue");
    if (marks.empty() && variable.has_named_dimensions() && wrap_ == 0) {
      if (const auto fill = get_default_fill(element_)) marks.push_back(*fill);
    }
    for (const double mark : get_numbers(variable, "missing_value")) marks.push_back(mark);
    for (const double mark : marks) {
      if (!std::isnan(mark) && !std::ranges::contains(marks_, as_stored(mark))) {
        marks_.push_back(as_stored(mark));
      }
    }

    const auto bound = [&](const char* attribute, std::size_t size, std::size_t entry, int side) {
      const std::vector<double> values = variable.numbers(attribute);
      if (values.size() != size || std::isnan(values[entry])) return;
      // A real range on packed integers can only be meant for the unpacked values.
      if (is_packed() && !element_.is_floating() && type_of(attribute).is_floating()) {
        unpacked_range_[side] = values[entry];
      } else {
        range_[side] = as_stored(values[entry]);
      }
    };
    bound("valid_min", 1, 0, 0);
    bound("valid_max", 1, 0, 1);
    bound("valid_range", 2, 0, 0);
    bound("valid_range", 2, 1, 1);
  }

  [[nodiscard]] bool changes_nothing() const {
    return marks_.empty() && wrap_ == 0 && !is_packed() && range_ == everything;
  }

  // One simple loop per step, so that each is vectorised.
  void apply(std::span<double> values) const {
    if (const double wrap = wrap_; wrap != 0) {
      for (double& value : values) value += value < 0 ? wrap : 0;
    }
    for (const double mark : marks_) {
      for (double& value : values) value = value == mark ? gap : value;
    }
    keep_within(range_, values);
    if (!is_packed()) return;
    const double scale = scale_;
    const double offset = offset_;
    if (single_) {  // CF gives the result the type of the attributes
      for (double& value : values) value = to_single(to_single(value * scale) + offset);
    } else {
      for (double& value : values) value = value * scale + offset;
    }
    keep_within(unpacked_range_, values);
  }

 private:
  using Range = std::array<double, 2>;
  static constexpr Range everything{-infinity, infinity};

  static double to_single(double value) { return static_cast<float>(value); }

  static void keep_within(Range range, std::span<double> values) {
    if (range == everything) return;
    for (double& value : values) value = value < range[0] ? gap : value;
    for (double& value : values) value = value > range[1] ? gap : value;
  }

  [[nodiscard]] bool is_packed() const { return scale_ != 1 || offset_ != 0; }
  [[nodiscard]] double as_stored(double value) const {
    if (element_.is_single()) return to_single(value);
    return value < 0 ? value + wrap_ : value;
  }

  Element element_;
  double wrap_ = 0;
  double scale_ = 1;
  double offset_ = 0;
  bool single_ = false;
  std::vector<double> marks_;
  Range range_ = everything;
  Range unpacked_range_ = everything;
};

class Unpacked final : public Array {
 public:
  Unpacked(std::shared_ptr<const Array> stored, Packing packing, Index parts)
      : stored_(std::move(stored)), packing_(std::move(packing)), parts_(parts) {}

  [[nodiscard]] Access access() const override { return stored_->access(); }
  void read(const Hyperslab& box, double* values) const override {
    stored_->read(box, values);
    constexpr Index cached = 2048;
    const Index count = box.size() * parts_;
    for (Index first = 0; first < count; first += cached) {
      packing_.apply({values + first, values + std::min(first + cached, count)});
    }
  }

 private:
  std::shared_ptr<const Array> stored_;
  Packing packing_;
  Index parts_;
};

}  // namespace

std::shared_ptr<const Array> open_unpacked(const Variable& variable) {
  Packing packing(variable);
  if (packing.changes_nothing()) return variable.open();
  return std::make_shared<Unpacked>(variable.open(), std::move(packing), variable.element.parts());
}

std::vector<Attribute> get_unpacked_attributes(const Variable& variable) {
  std::vector<Attribute> attributes = variable.attributes;
  std::erase_if(attributes, [](const Attribute& attribute) {
    const std::string& name = attribute.name;
    return name.empty() || !is_letter(name[0]) || name.contains("/") ||
           name.starts_with("valid_") ||
           is_one_of(name, {"missing_value", "scale_factor", "add_offset", "actual_range", "bounds",
                            "climatology", "coordinates", "grid_mapping", "cell_measures",
                            "ancillary_variables", "formula_terms"});
  });
  return attributes;
}

}  // namespace bayesdyn::reading
