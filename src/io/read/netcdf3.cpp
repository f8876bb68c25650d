#include "io/netcdf.hpp"
#include "io/read/formats.hpp"
#include "io/read/raw_array.hpp"

namespace bayesdyn::reading {
namespace {

Element get_element(netcdf::Type type) {
  using enum Element::Kind;
  if (type == netcdf::Type::float32) return {floating, 4, false, true};
  if (type == netcdf::Type::float64) return {floating, 8, false, true};
  const int order = static_cast<int>(type);
  return {order % 2 == 0 ? signed_integer : unsigned_integer, Index{1} << (order / 2), false, true};
}

// Where each variable's values lie. The library does not tell; it also trusts the counts in a
// header and reads zeros beyond the end of a file, so this walk comes first and checks every claim.
class HeaderScanner {
 public:
  struct Extent {
    Index start = 0;
    Index bytes = 0;  // in each record, if it grows
    bool grows = false;
  };
  std::vector<Extent> extents;
  Index record_stride = 0;

  explicit HeaderScanner(const Bytes& file) : file_(file), version_(file.read_up_to(3, 1).at(0)) {
    const double records = count();
    std::vector<double> lengths;
    for_each_named([&] { lengths.push_back(count()); });
    skip_attributes();
    double record_bytes = 0;
    double record_end = 0;
    Index record_variables = 0;
    double unpadded = 0;
    for_each_named([&] {
      double bytes = 1;
      bool grows = false;
      const auto axes = static_cast<Index>(std::min(count(), 1e9));
      for (Index axis = 0; axis < axes; ++axis) {
        const double id = count();
        if (id >= static_cast<double>(lengths.size())) damaged();
        const double length = lengths[static_cast<std::size_t>(id)];
        grows = grows || length == 0;
        bytes *= std::max(length, 1.0);
      }
      skip_attributes();
      bytes *= type_bytes();
      count();
      const double start = take(version_ == 1 ? 4 : 8);
      const double end = start + bytes;
      const bool stored = !grows || records > 0;
      if (stored) require_bytes(file_, end);
      extents.push_back(stored ? Extent{static_cast<Index>(start), static_cast<Index>(bytes), grows}
                               : Extent{});
      if (!grows) return;
      ++record_variables;
      record_bytes += padded(bytes);
      unpadded = bytes;
      record_end = std::max(record_end, end);
    });
    if (record_variables == 1) record_bytes = unpadded;
    if (records == 0) return;
    require_bytes(file_, record_end + (records - 1) * record_bytes);
    record_stride = static_cast<Index>(record_bytes);
  }

 private:
  static double padded(double bytes) { return 4 * std::ceil(bytes / 4); }

  [[noreturn]] void damaged() const {
    throw InputError("{} has a damaged netCDF header, before byte {}", file_.name(), position_);
  }

  void skip(double bytes) {
    require_bytes(file_, static_cast<double>(position_) + bytes);
    position_ += static_cast<Index>(bytes);
  }
  double take(Index bytes) {
    skip(static_cast<double>(bytes));
    return static_cast<double>(
        decode_unsigned(file_.read_up_to(position_ - bytes, bytes), bytes, true));
  }
  double count() { return take(version_ == 5 ? 8 : 4); }

  double type_bytes() {
    constexpr std::array<double, 11> bytes{1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8};
    const double type = take(4);
    if (type < 1 || type > (version_ == 5 ? 11 : 6)) damaged();
    return bytes[static_cast<std::size_t>(type) - 1];
  }

  // A list is a tag, a count, and entries that each start with a name.
  void for_each_named(const std::function<void()>& take_rest) {
    take(4);
    const double entries = count();
    require_bytes(file_, 8 * entries);
    for (Index i = 0; i < static_cast<Index>(entries); ++i) {
      const double name_length = count();
      if (name_length < 1 || name_length > 256) damaged();
      skip(padded(name_length));
      take_rest();
    }
  }

  void skip_attributes() {
    for_each_named([&] {
      const double bytes = type_bytes();
      skip(padded(bytes * count()));
    });
  }

  const Bytes& file_;
  char version_;
  Index position_ = 4;
};

}  // namespace

Catalog read_netcdf3_catalog(const std::shared_ptr<const Bytes>& file) {
  const HeaderScanner header(*file);
  const netcdf::File source = netcdf::File::open(file->name());
  Catalog catalog{.path = file->name(), .feature_type = source.text("featureType").value_or("")};
  std::size_t number = 0;
  for (const netcdf::Variable& stored : source.variables()) {
    const HeaderScanner::Extent place = header.extents.at(number++);
    Variable variable;
    variable.name = stored.name();
    variable.dimensions = stored.dimensions();
    if (variable.axes() > max_axes) continue;
    variable.attributes = stored.attributes();
    if (!stored.is_numeric()) {
      if (variable.axes() > 0) variable.dimensions.pop_back();
      variable.read_strings = [path = file->name(), name = variable.name] {
        return netcdf::File::open(path).variable(name).get_strings();
      };
      catalog.text_variables.push_back(std::move(variable));
      continue;
    }
    for (const Attribute& attribute : variable.attributes) {
      const netcdf::Type type = *stored.type_of(attribute.name);
      if (type < netcdf::Type::character) {
        variable.attribute_elements[attribute.name] = get_element(type);
      }
    }
    if (place.grows) variable.record_axis = 0;
    variable.element = get_element(stored.type());
    variable.open = [file, place, stride = header.record_stride, element = variable.element,
                     shape = variable.shape()] {
      if (!place.grows || stride == place.bytes)
        return make_raw_array(file, place.start, element, shape);
      const auto start = [place, stride](Index record) { return place.start + record * stride; };
      return make_raw_array(join_pieces(file, shape[0], place.bytes, place.bytes, start), 0,
                            element, shape);
    };
    catalog.variables.push_back(std::move(variable));
  }
  return catalog;
}

}  // namespace bayesdyn::reading
