// The contents of an HDF5 file. netCDF-4 and MATLAB 7.3 are conventions on top of it: the one names
// dimensions with dimension scales, and the other reverses the axes. Reading netCDF-4 here rather
// than through its own library shows complex variables, and lets plain ones be streamed.

#include <cstring>
#include <set>

#include "io/read/formats.hpp"
#include "io/read/hdf5_array.hpp"
#include "io/read/memory.hpp"
#include "io/words.hpp"

namespace bayesdyn::reading {
namespace {

using hdf5::Handle;

constexpr hssize_t max_attribute_values = 1 << 16;

std::optional<std::string> read_text(hid_t attribute, hid_t type) {
  if (H5Tis_variable_str(type) > 0) {
    char* text = nullptr;
    if (H5Aread(attribute, type, static_cast<void*>(&text)) < 0) return {};
    const std::unique_ptr<char, herr_t (*)(void*)> owner(text, H5free_memory);
    return text != nullptr ? text : "";
  }
  if (H5Tget_size(type) > max_attribute_values) return {};
  std::string text(H5Tget_size(type), '\0');
  if (H5Aread(attribute, type, text.data()) < 0) return {};
  text.resize(std::strlen(text.c_str()));
  return text;
}

void add_attribute(hid_t dataset, const std::string& name, Variable& variable) {
  const Handle attribute(H5Aopen(dataset, name.c_str(), H5P_DEFAULT));
  const Handle type(H5Aget_type(*attribute));
  const hssize_t count = H5Sget_simple_extent_npoints(*Handle(H5Aget_space(*attribute)));
  if (count < 1 || count > max_attribute_values) return;
  if (H5Tget_class(*type) == H5T_STRING && count == 1) {
    if (auto text = read_text(*attribute, *type)) variable.attributes.push_back({name, *text});
  } else if (const auto element = hdf5::get_element(*type); element && !element->complex) {
    std::vector<double> values(count);
    if (H5Aread(*attribute, H5T_NATIVE_DOUBLE, values.data()) < 0) return;
    variable.attributes.push_back({name, std::move(values)});
    variable.attribute_elements[name] = *element;
  }
}

std::vector<std::string> list_attribute_names(hid_t dataset) {
  std::vector<std::string> names;
  const auto add = [](hid_t, const char* name, const H5A_info_t*, void* all) -> herr_t {
    static_cast<std::vector<std::string>*>(all)->emplace_back(name);
    return 0;
  };
  H5Aiterate2(dataset, H5_INDEX_NAME, H5_ITER_INC, nullptr, add, &names);
  return names;
}

// Dimension scales by their address in the file, which is what references to them hold.
using Scales = std::map<haddr_t, std::string>;

haddr_t get_address(hid_t object) {
  hobj_ref_t reference = HADDR_UNDEF;
  H5Rcreate(&reference, object, ".", H5R_OBJECT, -1);
  return reference;
}

// The datasets of a file, through hard and soft links. No other file is opened.
class DatasetWalker {
 public:
  struct Entry {
    std::string name;
    haddr_t address = HADDR_UNDEF;
    bool is_soft_link = false;
  };

  DatasetWalker(hid_t file, Catalog& catalog) : file_(file), catalog_(catalog) {
    const auto refuse = [](const char*, const char*, const char*, const char*, unsigned*, hid_t,
                           void*) -> herr_t { return -1; };
    H5Pset_elink_cb(*link_access_, refuse, nullptr);
    groups_.insert(get_address(file));
    visit_group(file, "", 0);
    // A dataset's own name comes before those of links to it.
    std::ranges::stable_sort(entries, {}, &Entry::is_soft_link);
  }

  std::vector<Entry> entries;

 private:
  static constexpr int max_depth = 64;

  using Links = std::vector<std::pair<std::string, H5L_type_t>>;

  [[nodiscard]] Links list_links(hid_t group) const {
    Links links;
    const auto add = [](hid_t, const char* name, const H5L_info_t* link, void* all) -> herr_t {
      static_cast<Links*>(all)->emplace_back(name, link->type);
      return 0;
    };
    if (H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, nullptr, add, &links) < 0)
      hdf5::fail(catalog_.path, "list");
    return links;
  }

  void visit_group(hid_t group, const std::string& prefix, int depth) {
    if (depth > max_depth)
      throw InputError("{} nests groups more than {} deep", catalog_.path, max_depth);
    for (const auto& [base_name, type] : list_links(group)) {
      const std::string name = prefix + base_name;
      if (name.starts_with('#')) continue;  // MATLAB's own.
      const Handle object(H5Oopen(file_, name.c_str(), *link_access_));
      if (!object.valid()) {
        catalog_.unreadable.push_back({name, type == H5L_TYPE_EXTERNAL
                                                 ? "it is a link to another file"
                                                 : hdf5::get_last_error()});
      } else if (H5Iget_type(*object) == H5I_DATASET) {
        entries.push_back({name, get_address(*object), type != H5L_TYPE_HARD});
      } else if (H5Iget_type(*object) == H5I_GROUP && type == H5L_TYPE_HARD &&
                 groups_.insert(get_address(*object)).second) {
        visit_group(*object, name + '/', depth + 1);
      } else if (H5Iget_type(*object) == H5I_GROUP) {
        add_linked_group(*object, name);
      }
    }
  }

  // Only the datasets directly in it, since links may form cycles.
  void add_linked_group(hid_t group, const std::string& name) {
    for (const auto& [member, type] : list_links(group)) {
      const Handle object(H5Oopen(group, member.c_str(), *link_access_));
      if (object.valid() && H5Iget_type(*object) == H5I_DATASET)
        entries.push_back({fmt::format("{}/{}", name, member), get_address(*object), true});
    }
  }

  hid_t file_;
  Catalog& catalog_;
  Handle link_access_{H5Pcreate(H5P_LINK_ACCESS)};
  std::set<haddr_t> groups_;
};

// `length` is that of a character array's last axis, or else 1.
std::vector<std::string> read_hdf5_strings(hid_t file, const std::string& path,
                                           const std::string& name, Index length) {
  const Handle dataset(H5Dopen2(file, name.c_str(), H5P_DEFAULT));
  hdf5::check_storage(*Handle(H5Dget_create_plist(*dataset)), path, name);
  const Handle type(H5Dget_type(*dataset));
  const Handle space(H5Dget_space(*dataset));
  const auto count = static_cast<std::size_t>(H5Sget_simple_extent_npoints(*space));
  const std::size_t size = H5Tget_size(*type);
  require_memory(static_cast<double>(count) * static_cast<double>(size + sizeof(std::string)),
                 name);
  std::vector<char> buffer(count * size);
  if (H5Dread(*dataset, *type, H5S_ALL, H5S_ALL, H5P_DEFAULT, buffer.data()) < 0)
    hdf5::fail(path, "read " + name + " in");
  std::vector<std::string> strings;
  if (H5Tis_variable_str(*type) > 0) {
    for (const char* text : std::span(reinterpret_cast<char**>(buffer.data()), count))
      strings.emplace_back(text != nullptr ? text : "");
    H5Dvlen_reclaim(*type, *space, H5P_DEFAULT, buffer.data());
    return strings;
  }
  for (std::size_t first = 0; first < buffer.size(); first += size * length) {
    strings.emplace_back(&buffer[first], strnlen(&buffer[first], size * length));
  }
  return strings;
}

// The first scale attached to each axis.
std::vector<haddr_t> read_scales(hid_t dataset, Index axes) {
  if (H5Aexists(dataset, "DIMENSION_LIST") <= 0) return {};
  const Handle attribute(H5Aopen(dataset, "DIMENSION_LIST", H5P_DEFAULT));
  const Handle space(H5Aget_space(*attribute));
  const Handle type(H5Tvlen_create(H5T_STD_REF_OBJ));
  std::vector<hvl_t> lists(axes);
  if (H5Sget_simple_extent_npoints(*space) != axes ||
      H5Aread(*attribute, *type, lists.data()) < 0) {
    return {};
  }
  std::vector<haddr_t> addresses;
  addresses.reserve(lists.size());
  for (const hvl_t& list : lists) {
    addresses.push_back(list.len > 0 ? *static_cast<const hobj_ref_t*>(list.p) : HADDR_UNDEF);
  }
  H5Dvlen_reclaim(*type, *space, H5P_DEFAULT, lists.data());
  return addresses;
}

// Nothing unless it holds numbers or strings.
std::optional<Variable> describe(hid_t dataset, const std::string& name, const Scales& scales) {
  const Handle type(H5Dget_type(dataset));
  const std::optional<Element> element =
      H5Tget_class(*type) == H5T_STRING ? Element{} : hdf5::get_element(*type);
  const Handle space(H5Dget_space(dataset));
  const int axes = H5Sget_simple_extent_ndims(*space);
  if (!element || axes < 0 || H5Sget_simple_extent_type(*space) == H5S_NULL) return {};
  Variable variable;
  variable.name = name;
  variable.element = *element;
  for (const std::string& attribute : list_attribute_names(dataset)) {
    add_attribute(dataset, attribute, variable);
  }
  const std::string matlab_class = variable.text("MATLAB_class");
  if (variable.text("NAME").starts_with("This is a netCDF dimension but not") ||
      matlab_class == "char" || !variable.numbers("MATLAB_empty").empty() ||
      !variable.numbers("MATLAB_object_decode").empty()) {
    return {};
  }

  std::vector<hsize_t> sizes(axes);
  std::vector<hsize_t> limits(axes);
  H5Sget_simple_extent_dims(*space, sizes.data(), limits.data());
  const std::vector<haddr_t> attached = read_scales(dataset, axes);
  for (int axis = 0; axis < axes; ++axis) {
    const auto scale = attached.empty() ? scales.end() : scales.find(attached[axis]);
    variable.dimensions.push_back({scale == scales.end() ? "" : scale->second,
                                   static_cast<Index>(std::min(sizes[axis], hsize_t{1} << 62U))});
  }
  if (axes > 0 && variable.text("CLASS") == "DIMENSION_SCALE") {
    variable.dimensions[0].name = variable.base_name();
  }
  variable.reversed = !matlab_class.empty();
  if (variable.reversed) {
    std::ranges::reverse(variable.dimensions);
  } else if (std::ranges::count(limits, H5S_UNLIMITED) == 1) {
    variable.record_axis = std::ranges::find(limits, H5S_UNLIMITED) - limits.begin();
  }
  std::erase_if(variable.attributes, [](const Attribute& attribute) {
    return is_one_of(attribute.name, {"CLASS", "NAME"}) || attribute.name.starts_with("MATLAB_");
  });
  // netCDF's disguise for a variable that shares its name with a dimension
  constexpr std::string_view prefix = "_nc4_non_coord_";
  if (name.contains(prefix)) variable.name.erase(name.find(prefix), prefix.size());
  return variable;
}

}  // namespace

Catalog read_hdf5_catalog(const std::shared_ptr<const Bytes>& file) {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  const auto source = std::make_shared<const Handle>(
      H5Fopen(local_path(file->name()).c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
  if (!source->valid()) hdf5::fail(file->name(), "open");

  Catalog catalog{file->name()};
  if (H5Aexists(**source, "featureType") > 0) {
    Variable root;
    add_attribute(**source, "featureType", root);
    catalog.feature_type = root.text("featureType");
  }
  const std::vector<DatasetWalker::Entry> entries = DatasetWalker(**source, catalog).entries;
  Scales scales;
  for (const auto& entry : entries)
    scales.try_emplace(entry.address, entry.name.substr(entry.name.rfind('/') + 1));
  std::set<haddr_t> described;
  for (const auto& [name, address, is_soft_link] : entries) {
    const Handle dataset(H5Dopen2(**source, name.c_str(), H5P_DEFAULT));
    const Handle type(H5Dget_type(*dataset));
    const H5T_class_t type_class = H5Tget_class(*type);
    std::optional<Variable> variable = describe(*dataset, name, scales);
    if (!variable) {
      if (type_class > H5T_ARRAY) {
        catalog.unreadable.push_back(
            {name, "its type is not supported; save plain numeric arrays"});
      }
      continue;
    }
    variable->is_auxiliary = !described.insert(address).second;
    if (type_class != H5T_STRING) {
      variable->open = [file, source, name, shape = variable->stored_shape()] {
        return hdf5::open_array(file, **source, name, shape);
      };
      catalog.variables.push_back(std::move(*variable));
      continue;
    }
    Index length = 1;
    if (H5Tget_size(*type) == 1 && variable->axes() > 0) {
      length = std::max<Index>(variable->dimensions.back().size, 1);
      variable->dimensions.pop_back();
    }
    variable->read_strings = [source, path = file->name(), name, length] {
      return read_hdf5_strings(**source, path, name, length);
    };
    catalog.text_variables.push_back(std::move(*variable));
  }
  return catalog;
}

}  // namespace bayesdyn::reading
