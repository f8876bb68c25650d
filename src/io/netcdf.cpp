#include "io/netcdf.hpp"

#include <netcdf.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "io/local_file.hpp"

namespace bayesdyn::netcdf {
namespace {

// In the order of Type.
constexpr std::array<nc_type, 12> type_codes{NC_BYTE,  NC_UBYTE,  NC_SHORT, NC_USHORT,
                                             NC_INT,   NC_UINT,   NC_INT64, NC_UINT64,
                                             NC_FLOAT, NC_DOUBLE, NC_CHAR,  NC_STRING};

Type to_type(nc_type code) {
  return static_cast<Type>(std::ranges::find(type_codes, code) - type_codes.begin());
}

nc_type to_type_code(Type type) { return type_codes.at(static_cast<std::size_t>(type)); }

using Name = std::array<char, NC_MAX_NAME + 1>;

// Never empty, since the library reads one entry even for a scalar.
std::vector<std::size_t> to_sizes(const std::vector<Index>& values) {
  std::vector<std::size_t> sizes(values.begin(), values.end());
  if (sizes.empty()) sizes.push_back(0);
  return sizes;
}

void check_file(int status, std::string_view action, const std::string& path) {
  if (status != NC_NOERR) throw InputError("cannot {} {}: {}", action, path, nc_strerror(status));
}

void check_in(int group, int status, std::string_view subject) {
  if (status == NC_NOERR) return;
  std::size_t length = 0;
  nc_inq_path(group, &length, nullptr);
  std::string path(length, '\0');
  nc_inq_path(group, nullptr, path.data());
  throw InputError("{}, {}: {}", path, subject, nc_strerror(status));
}

// The ids that `list(&count, ids)` gives.
template <class List>
std::vector<int> list_ids(int group, List list) {
  int count = 0;
  check_in(group, list(&count, nullptr), "its contents");
  std::vector<int> ids(count);
  check_in(group, list(&count, ids.data()), "its contents");
  return ids;
}

std::vector<Dimension> get_dimensions(int group, const std::vector<int>& ids) {
  std::vector<Dimension> dimensions;
  for (const int id : ids) {
    Name name{};
    std::size_t size = 0;
    check_in(group, nc_inq_dim(group, id, name.data(), &size), "a dimension");
    dimensions.push_back({name.data(), static_cast<Index>(size)});
  }
  return dimensions;
}

std::vector<std::string> take_strings(std::vector<char*>& entries) {
  std::vector<std::string> strings;
  strings.reserve(entries.size());
  for (const char* entry : entries) strings.emplace_back(entry != nullptr ? entry : "");
  nc_free_string(entries.size(), entries.data());
  return strings;
}

}  // namespace

void Node::check(int status, std::string_view subject) const { check_in(group_, status, subject); }

void Node::run_deferred_writes() const {
  if (!deferred_) return;
  for (const auto& write : std::exchange(*deferred_, {})) write();
}

std::optional<Type> Node::type_of(const std::string& attribute) const {
  nc_type code = NC_NAT;
  if (nc_inq_atttype(group_, variable_, attribute.c_str(), &code) != NC_NOERR) return {};
  return to_type(code);
}

std::optional<std::string> Node::text(const std::string& attribute) const {
  const std::optional<Type> type = type_of(attribute);
  if (type != Type::character && type != Type::string) return {};
  std::size_t length = 0;
  check(nc_inq_attlen(group_, variable_, attribute.c_str(), &length), attribute);
  std::string value;
  if (type == Type::string) {
    std::vector<char*> entries(length);
    check(nc_get_att_string(group_, variable_, attribute.c_str(), entries.data()), attribute);
    for (const std::string& entry : take_strings(entries)) {
      value += (value.empty() ? "" : " ") + entry;
    }
  } else {
    value.resize(length);
    check(nc_get_att_text(group_, variable_, attribute.c_str(), value.data()), attribute);
    value.resize(std::strlen(value.c_str()));
  }
  return value;
}

std::vector<double> Node::numbers(const std::string& attribute) const {
  if (type_of(attribute).value_or(Type::other) >= Type::character) return {};
  std::size_t length = 0;
  check(nc_inq_attlen(group_, variable_, attribute.c_str(), &length), attribute);
  std::vector<double> values(length);
  check(nc_get_att_double(group_, variable_, attribute.c_str(), values.data()), attribute);
  return values;
}

std::vector<Attribute> Node::attributes() const {
  int count = 0;
  check(nc_inq_varnatts(group_, variable_, &count), "attributes");
  std::vector<Attribute> all;
  for (int i = 0; i < count; ++i) {
    Name name{};
    check(nc_inq_attname(group_, variable_, i, name.data()), "attributes");
    if (auto value = text(name.data())) {
      all.push_back({name.data(), std::move(*value)});
    } else if (auto values = numbers(name.data()); !values.empty()) {
      all.push_back({name.data(), std::move(values)});
    }
  }
  return all;
}

void Node::set(const std::string& attribute, const std::string& value) const {
  check(nc_put_att_text(group_, variable_, attribute.c_str(), value.size(), value.data()),
        attribute);
}

void Node::set(const std::string& attribute, const std::vector<double>& values, Type type) const {
  check(nc_put_att_double(group_, variable_, attribute.c_str(), to_type_code(type), values.size(),
                          values.data()),
        attribute);
}

void Node::set(const Attribute& attribute) const {
  std::visit([&](const auto& value) { set(attribute.name, value); }, attribute.value);
}

std::string Variable::name() const {
  Name name{};
  check(nc_inq_varname(group_, variable_, name.data()), "a variable");
  return name.data();
}

Type Variable::type() const {
  nc_type code = NC_NAT;
  check(nc_inq_vartype(group_, variable_, &code), "a variable");
  return to_type(code);
}

std::vector<Dimension> Variable::dimensions() const {
  return get_dimensions(group_, list_ids(group_, [&](int* count, int* ids) {
                          return nc_inq_var(group_, variable_, nullptr, nullptr, count, ids,
                                            nullptr);
                        }));
}

std::vector<Index> Variable::shape() const {
  std::vector<Index> sizes;
  for (const Dimension& dimension : dimensions()) sizes.push_back(dimension.size);
  return sizes;
}

template <class T>
void Variable::put(const Hyperslab& box, const T* values) const {
  constexpr Index max_deferred_size = 1 << 15;
  constexpr std::size_t max_deferred_count = 256;
  if (deferred_ && box.size() <= max_deferred_size && deferred_->size() < max_deferred_count) {
    deferred_->emplace_back([variable = Variable(group_, variable_, {}), box,
                             copy = std::vector<T>(values, values + box.size())] {
      variable.put_now(box, copy.data());
    });
    return;
  }
  run_deferred_writes();
  put_now(box, values);
}

#define BAYESDYN_TRANSFERS(T, suffix)                                                      \
  template <>                                                                              \
  void Variable::get(const Hyperslab& box, T* values) const {                              \
    run_deferred_writes();                                                                 \
    const int status = nc_get_vara_##suffix(group_, variable_, to_sizes(box.start).data(), \
                                            to_sizes(box.count).data(), values);           \
    if (status != NC_NOERR) check(status, "reading " + name());                            \
  }                                                                                        \
  template <>                                                                              \
  void Variable::put_now(const Hyperslab& box, const T* values) const {                    \
    const int status = nc_put_vara_##suffix(group_, variable_, to_sizes(box.start).data(), \
                                            to_sizes(box.count).data(), values);           \
    if (status != NC_NOERR) check(status, "writing " + name());                            \
  }                                                                                        \
  template void Variable::put(const Hyperslab&, const T*) const;
BAYESDYN_TRANSFERS(double, double)
BAYESDYN_TRANSFERS(float, float)
BAYESDYN_TRANSFERS(Index, long)
BAYESDYN_TRANSFERS(int, int)
BAYESDYN_TRANSFERS(signed char, schar)
BAYESDYN_TRANSFERS(char, text)

std::vector<std::string> Variable::get_strings() const {
  const std::vector<Index> sizes = shape();
  if (type() == Type::string) {
    std::vector<char*> entries(Hyperslab::whole(sizes).size());
    check(nc_get_var_string(group_, variable_, entries.data()), name());
    return take_strings(entries);
  }
  const std::vector<char> characters = get_all<char>();
  const Index width = sizes.empty() ? 1 : sizes.back();
  std::vector<std::string> rows;
  for (Index first = 0; first < std::ssize(characters); first += width) {
    rows.emplace_back(&characters[first], strnlen(&characters[first], width));
  }
  return rows;
}

void Variable::put_strings(const std::vector<std::string>& rows) const {
  const std::vector<Index> sizes = shape();
  std::vector<char> characters(sizes.at(0) * sizes.at(1), '\0');
  for (Index i = 0; i < sizes[0]; ++i) rows.at(i).copy(characters.data() + i * sizes[1], sizes[1]);
  put_all(characters.data());
}

void Variable::set_chunks(const std::vector<Index>& sizes, int level) const {
  check(nc_def_var_chunking(group_, variable_, NC_CHUNKED, to_sizes(sizes).data()), name());
  if (level > 0) check(nc_def_var_deflate(group_, variable_, 1, 1, level), name());
}

Group::Group(int group, std::shared_ptr<DeferredWrites> deferred)
    : Node(group, NC_GLOBAL, std::move(deferred)) {}

std::string Group::name() const {
  Name name{};
  check(nc_inq_grpname(group_, name.data()), "a group");
  return name.data();
}

std::vector<Variable> Group::variables() const {
  std::vector<Variable> all;
  for (const int id :
       list_ids(group_, [&](int* count, int* ids) { return nc_inq_varids(group_, count, ids); })) {
    all.emplace_back(group_, id, deferred_);
  }
  return all;
}

std::vector<Dimension> Group::dimensions() const {
  return get_dimensions(group_, list_ids(group_, [&](int* count, int* ids) {
                          return nc_inq_dimids(group_, count, ids, 0);
                        }));
}

std::optional<Group> Group::find_group(const std::string& name) const {
  int id = 0;
  if (nc_inq_ncid(group_, name.c_str(), &id) != NC_NOERR) return {};
  return Group(id, deferred_);
}

std::optional<Variable> Group::find_variable(const std::string& name) const {
  int id = 0;
  if (nc_inq_varid(group_, name.c_str(), &id) != NC_NOERR) return {};
  return Variable(group_, id, deferred_);
}

Group Group::group(const std::string& name) const {
  const std::optional<Group> found = find_group(name);
  check(found ? NC_NOERR : NC_ENOGRP, name);
  return *found;
}

Variable Group::variable(const std::string& name) const {
  const std::optional<Variable> found = find_variable(name);
  check(found ? NC_NOERR : NC_ENOTVAR, name);
  return *found;
}

Index Group::dimension(const std::string& name) const {
  int id = 0;
  check(nc_inq_dimid(group_, name.c_str(), &id), name);
  return get_dimensions(group_, {id}).front().size;
}

Group Group::add_group(const std::string& name) const {
  int id = 0;
  check(nc_def_grp(group_, name.c_str(), &id), name);
  return {id, deferred_};
}

void Group::add_dimension(const std::string& name, Index size) const {
  int id = 0;
  check(nc_def_dim(group_, name.c_str(), size, &id), name);
}

Variable Group::add_variable(const std::string& name, Type type,
                             const std::vector<std::string>& dimensions) const {
  std::vector<int> ids(dimensions.size());
  for (std::size_t i = 0; i < ids.size(); ++i) {
    check(nc_inq_dimid(group_, dimensions[i].c_str(), &ids[i]), dimensions[i]);
  }
  int id = 0;
  check(nc_def_var(group_, name.c_str(), to_type_code(type), static_cast<int>(ids.size()),
                   ids.data(), &id),
        name);
  if (type != Type::string) check(nc_def_var_fill(group_, id, NC_NOFILL, nullptr), name);
  return {group_, id, deferred_};
}

File File::open(const std::string& path) {
  int id = 0;
  check_file(nc_open(local_path(path).c_str(), NC_NOWRITE, &id), "open", path);
  return File(id);
}

File File::append(const std::string& path) {
  int id = 0;
  check_file(nc_open(local_path(path).c_str(), NC_WRITE, &id), "write to", path);
  return File(id);
}

File File::create(const std::filesystem::path& path) {
  // A normal absolute path cannot be taken for a URL.
  const std::string name = std::filesystem::absolute(path).lexically_normal();
  int id = 0;
  check_file(nc_create(name.c_str(), NC_NETCDF4 | NC_CLOBBER, &id), "create", path);
  return File(id, std::make_shared<DeferredWrites>());
}

File::File(File&& other) noexcept
    : Group(other.group_, other.deferred_), open_(std::exchange(other.open_, false)) {}

File::~File() {
  if (open_) nc_close(group_);
}

void File::close() {
  run_deferred_writes();
  if (!std::exchange(open_, false)) return;
  const int status = nc_close(group_);
  if (status != NC_NOERR) throw InputError("cannot finish writing: {}", nc_strerror(status));
}

}  // namespace bayesdyn::netcdf
