// The point and cell data of a VTK XML file or a .pvd series, as variables.

#include <set>

#include "io/read/formats.hpp"
#include "io/read/mesh_coordinates.hpp"
#include "io/read/text/lines.hpp"
#include "io/read/vtk/pieces.hpp"
#include "io/words.hpp"

namespace bayesdyn::reading {
namespace vtk {
namespace {

constexpr Index max_component_count = 1024;

struct SnapshotFiles {
  double time = 0;
  std::vector<std::string> paths{};
};

// A time whose part is listed again is another snapshot, as after a restart.
std::vector<SnapshotFiles> list_collection(const Document& collection) {
  std::vector<SnapshotFiles> snapshots;
  std::map<std::pair<double, std::string>, Index> occurrences;
  std::map<std::pair<double, Index>, std::size_t> indices;
  for (const pugi::xml_node entry : collection.get_dataset().children("DataSet")) {
    const double time = collection.parse_attribute(entry, "timestep", 1)[0];
    const std::string part =
        fmt::format("{}/{}", entry.attribute("group").value(), entry.attribute("part").value());
    const auto [found, is_new] =
        indices.try_emplace({time, occurrences[{time, part}]++}, snapshots.size());
    if (is_new) snapshots.push_back({time});
    snapshots[found->second].paths.push_back(
        collection.resolve_path(entry.attribute("file").value()));
  }
  if (snapshots.empty()) throw InputError("{} lists no DataSet", collection.get_path());
  return snapshots;
}

struct MeshSeries {
  std::vector<SnapshotFiles> snapshots;
  Partition partition;
  bool has_time_axis;
};

// [Time ×] points or cells [× components]. A read opens only the files that its box touches.
class MeshArray final : public Array {
 public:
  MeshArray(std::shared_ptr<const MeshSeries> series, Association association, std::string name,
            Index component_count, std::vector<Index> shape)
      : series_(std::move(series)),
        association_(association),
        name_(std::move(name)),
        component_count_(component_count),
        chunk_(std::move(shape)) {
    if (series_->has_time_axis) chunk_[0] = 1;
  }

  [[nodiscard]] Access access() const override { return {.chunks = chunk_}; }

  void read(const Hyperslab& box, double* values) const override {
    const Hyperslab timed = series_->has_time_axis ? box : box.with_axis(0, 0, 1);
    const Hyperslab region{{timed.start.begin() + 1, timed.start.end()},
                           {timed.count.begin() + 1, timed.count.end()}};
    std::fill_n(values, box.size(), gap);
    for (Index t = 0; t < timed.count[0]; ++t)
      read_snapshot(series_->snapshots[timed.start[0] + t], region, values + t * region.size());
  }

 private:
  [[nodiscard]] Hyperslab get_box(const Partition::Entry& entry) const {
    const Hyperslab& box = entry.placed[association_];
    return component_count_ == 1 ? box : box.with_axis(std::ssize(box.start), 0, component_count_);
  }

  void read_snapshot(const SnapshotFiles& snapshot, const Hyperslab& region, double* values) const {
    const Partition& partition = series_->partition;
    const std::vector<std::string> paths = list_serial_files(snapshot.paths);
    if (paths.size() != partition.paths.size()) {
      throw InputError("the snapshot in {} has {} pieces, but the first has {}",
                       snapshot.paths.front(), paths.size(), partition.paths.size());
    }
    const auto is_needed = [&](const Partition::Entry& entry) {
      return intersect(get_box(entry), region).size() > 0;
    };
    for (std::size_t file = 0; file < paths.size(); ++file) {
      if (std::ranges::none_of(partition.pieces[file], is_needed)) continue;
      const auto opened = partition.open_document(paths[file]);
      const Document& document = *opened;
      const std::vector<Piece> pieces = partition.list_matching_pieces(document, file);
      for (std::size_t i = 0; i < pieces.size(); ++i) {
        const Hyperslab box = get_box(partition.pieces[file][i]);
        const auto read = [&](Index first, Index count, double* target) {
          const pugi::xml_node array = pieces[i]
                                           .node.child(section_names[association_])
                                           .find_child_by_attribute("Name", name_.c_str());
          if (!array)
            throw InputError("{} has no array {} in its {}", paths[file], name_,
                             section_names[association_]);
          document.read(array, box.size(), first, count, target);
        };
        copy_intersection(box, read, region, values);
      }
    }
  }

  std::shared_ptr<const MeshSeries> series_;
  Association association_;
  std::string name_;
  Index component_count_;
  std::vector<Index> chunk_;
};

bool is_rectilinear(const Document& document) {
  const pugi::xml_node dataset = document.get_dataset();
  if (document.get_type() != "ImageData") return document.get_type() == "RectilinearGrid";
  return !dataset.attribute("Direction") || document.parse_attribute(dataset, "Direction", 9) ==
                                                std::vector<double>{1, 0, 0, 0, 1, 0, 0, 0, 1};
}

// Where points and cells have an array of one name, the cells' is usually the solver's own, and the
// points' is called point/NAME.
void add_mesh_variables(const Document& document, const std::shared_ptr<const MeshSeries>& series,
                        Catalog& catalog) {
  const pugi::xml_node piece = list_pieces(document).at(0).node;
  std::set<std::string> names;
  for (const Association association : {cell_data, point_data}) {
    for (const pugi::xml_node array :
         piece.child(section_names[association]).children("DataArray")) {
      const std::string name = array.attribute("Name").value();
      const std::optional<Element> element = document.find_element(array);
      if (!element || name.empty()) continue;
      const Index component_count = document.parse_count(array, "NumberOfComponents", 1);
      if (component_count < 1 || component_count > max_component_count) {
        throw InputError("{}: NumberOfComponents must be in [1, {}]; got {}", document.get_path(),
                         max_component_count, component_count);
      }
      Variable& variable = catalog.variables.emplace_back();
      variable.name = to_valid_utf8(name);
      std::ranges::replace(variable.name, '/', '_');
      const bool is_repeated = !names.insert(variable.name).second;
      if (is_repeated) variable.name.insert(0, "point/");
      variable.is_auxiliary = is_repeated || name.starts_with("vtk");
      variable.element = *element;
      variable.attributes = {{"_FillValue", std::vector{gap}}};  // Not netCDF's default.
      variable.dimensions =
          make_mesh_dimensions(series->partition.shapes[association], association == cell_data,
                               catalog.mesh->is_rectilinear);
      if (component_count > 1)
        variable.dimensions.push_back(
            {fmt::format("component_of_{}", component_count), component_count});
      if (series->has_time_axis)
        variable.dimensions.insert(variable.dimensions.begin(),
                                   {"time", std::ssize(series->snapshots)});
      variable.open = [series, association, name, component_count, shape = variable.shape()] {
        return std::make_shared<MeshArray>(series, association, name, component_count, shape);
      };
    }
  }
}

std::optional<double> find_time_value(const Document& document) {
  for (const pugi::xml_node array :
       document.get_dataset().child("FieldData").children("DataArray")) {
    if (!is_one_of(lower_case(array.attribute("Name").value()), {"timevalue", "time"}) ||
        !document.find_element(array))
      continue;
    if (const std::vector<double> values = document.read_all(array); values.size() == 1)
      return values[0];
  }
  return {};
}

}  // namespace
}  // namespace vtk

Catalog read_vtk_catalog(const std::string& path) {
  using namespace vtk;
  const auto opened = std::make_shared<const Document>(path);
  const Document& top = *opened;
  const bool is_collection = top.get_type() == "Collection";
  const std::vector<SnapshotFiles> snapshots =
      is_collection ? list_collection(top) : std::vector<SnapshotFiles>{{0, {path}}};
  const auto series = std::make_shared<const MeshSeries>(
      snapshots, Partition(list_serial_files(snapshots.front().paths), opened), is_collection);
  const Document& first = *series->partition.first_document;

  Catalog catalog{path};
  catalog.mesh = {[series] { return load_mesh(series->partition); }, is_rectilinear(first)};
  std::vector<double> times;
  for (const SnapshotFiles& snapshot : snapshots) {
    times.push_back(snapshot.time);
    for (const std::string& file : snapshot.paths) catalog.versions.emplace_back(file);
  }
  if (is_collection) {
    catalog.variables.push_back(make_memory_variable("time", {{"time", std::ssize(times)}}, times));
  } else if (const auto time =
                 find_time_value(top).or_else([&] { return find_time_value(first); })) {
    catalog.variables.push_back(make_memory_variable("time", {}, {*time}));
  }
  add_mesh_variables(first, series, catalog);
  return catalog;
}

}  // namespace bayesdyn::reading
