#include "bayesdyn/io/export.hpp"

#include "io/result/header.hpp"
#include "io/result/layout.hpp"
#include "io/write/vtk_file.hpp"

namespace bayesdyn {
namespace {

// Lists the maps of one quantity in one trajectory, which are read when they are written.
class MapLister {
 public:
  MapLister(const netcdf::Group& root, const Layout& layout, Index quantity, Index trajectory,
            std::string name_suffix, std::vector<VtkArray>& arrays)
      : root_(root),
        layout_(layout),
        quantity_(quantity),
        trajectory_(trajectory),
        name_suffix_(std::move(name_suffix)),
        arrays_(arrays) {}

  void add_all() {
    const Index mode_count = root_.dimension("mode");
    for (Index k = 0; k < mode_count; ++k) {
      const Index map = trajectory_ * mode_count + k;
      const auto real = make_reader("mode_real", map);
      const auto imag = make_reader("mode_imag", map);
      add(fmt::format("mode_{}_real", k + 1), real);
      add(fmt::format("mode_{}_imag", k + 1), imag);
      add(fmt::format("mode_{}_amplitude", k + 1), make_reader("mode_amplitude", map));
      add(fmt::format("mode_{}_phase", k + 1), [real, imag] {
        return RealVector(
            imag().binaryExpr(real(), [](double y, double x) { return std::atan2(y, x); }));
      });
      if (find_field("mode_sd")) add(fmt::format("mode_{}_sd", k + 1), make_reader("mode_sd", map));
    }
    for (const std::string field : {"offset", "offset_sd", "noise"}) {
      const std::optional<netcdf::Variable> variable = find_field(field);
      if (!variable) continue;
      if (!std::ranges::contains(variable->dimensions(), "complex", &Dimension::name)) {
        add(field, make_reader(field, trajectory_));
        continue;
      }
      for (const int part : {0, 1}) {
        add(field + (part == 0 ? "_real" : "_imag"),
            [part, read = make_reader(field, trajectory_, 2)] {
              return RealVector(read().reshaped(2, Eigen::AutoSize).row(part));
            });
      }
    }
  }

 private:
  using Reader = std::function<RealVector()>;

  [[nodiscard]] std::optional<netcdf::Variable> find_field(const std::string& field) const {
    return root_.find_variable(field + get_field_suffix(root_, quantity_));
  }
  [[nodiscard]] Reader make_reader(const std::string& field, Index map,
                                   Index part_count = 1) const {
    const Index count = layout_.cells(quantity_) * part_count;
    return [root = root_, field, quantity = quantity_, map, count] {
      return read_map(root, field, quantity, map * count, count);
    };
  }
  void add(const std::string& name, Reader reader) {
    arrays_.push_back({make_vtk_array_name(layout_, quantity_, name + name_suffix_), quantity_,
                       std::move(reader)});
  }

  netcdf::Group root_;
  const Layout& layout_;
  Index quantity_;
  Index trajectory_;
  std::string name_suffix_;
  std::vector<VtkArray>& arrays_;
};

void write_modes(const std::string& path, const OutputFile& output) {
  const netcdf::File file = netcdf::File::open(path);
  if (!file.find_group("layout") || !file.find_variable("frequency")) {
    throw InputError(
        "{} has no modes with a layout; export takes a result of fit, or of this release's dmd",
        path);
  }
  Layout layout;
  std::vector<VtkArray> arrays;
  std::vector<VtkFieldData> rates;
  reading_result(path, [&] {
    layout = get_layout(file, 0, 1);
    const Index trajectory_count = file.group("layout").dimension("trajectory");
    for (Index q = 0; q < std::ssize(layout.quantities); ++q) {
      for (Index j = 0; j < trajectory_count; ++j) {
        MapLister(file, layout, q, j, trajectory_count > 1 ? fmt::format("_run_{}", j + 1) : "",
                  arrays)
            .add_all();
      }
    }
    for (const char* name : {"frequency", "growth"})
      rates.push_back({name, file.variable(name).get_all<double>()});
  });
  write_vtk_file(output, VtkGeometry(layout), arrays, rates);
}

}  // namespace

Index export_modes(const Comm& comm, const std::string& result_path, const OutputFile& output) {
  const Index size = all_or_throw(comm, [&] {
    if (!comm.is_root()) return Index{0};
    write_modes(result_path, output);
    return static_cast<Index>(std::filesystem::file_size(output.temporary()));
  });
  output.commit();
  return comm.max(size);
}

}  // namespace bayesdyn
