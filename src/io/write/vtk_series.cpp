#include "io/write/vtk_series.hpp"

#include <pugixml.hpp>
#include <sstream>

#include "bayesdyn/io/memory.hpp"
#include "io/write/raw_file.hpp"
#include "io/write/row_arrays.hpp"
#include "io/write/vtk_file.hpp"

namespace bayesdyn {
namespace {

template <class T>
void broadcast_vector(const Comm& comm, std::vector<T>& values) {
  values.resize(comm.max(std::ssize(values)));
  comm.broadcast_bytes(std::as_writable_bytes(std::span(values)));
}

// With whole coordinates and the mesh on every rank. Collective.
Layout replicate_layout(const Comm& comm, Layout layout) {
  for (Coordinate& coordinate : layout.coordinates) {
    const RealMatrix all = comm.gather_columns<double>(
        RealMatrix::Map(coordinate.values.data(), 1, std::ssize(coordinate.values)));
    coordinate.values.assign(all.data(), all.data() + all.size());
    coordinate.range = {0, all.size(), all.size()};
  }
  if (!comm.any(layout.mesh != nullptr)) return layout;
  Mesh mesh = comm.is_root() ? *layout.mesh : Mesh{};
  broadcast_vector(comm, mesh.points);
  for (std::vector<Index>* indices : {&mesh.shape, &mesh.connectivity, &mesh.cell_ends,
                                      &mesh.cell_types, &mesh.faces, &mesh.face_ends})
    broadcast_vector(comm, *indices);
  layout.mesh = std::make_shared<const Mesh>(std::move(mesh));
  return layout;
}

// Of column `t` of each field. Complex values take two arrays.
template <class S>
std::vector<VtkArray> list_snapshot_arrays(const Layout& layout, const std::vector<Field>& fields,
                                           const std::vector<Matrix<S>>& values, Index t) {
  std::vector<VtkArray> arrays;
  const std::vector<Index> starts = layout.get_quantity_starts();
  for (Index q = 0; q < std::ssize(starts); ++q) {
    for (std::size_t f = 0; f < fields.size(); ++f) {
      const std::string name = make_vtk_array_name(layout, q, fields[f].name);
      const auto rows = Vector<S>::Map(&values[f](starts[q], t), layout.cells(q));
      arrays.push_back(
          {name + (is_complex<S> ? "_real" : ""), q, [rows] { return RealVector(rows.real()); }});
      if constexpr (is_complex<S>)
        arrays.push_back({name + "_imag", q, [rows] { return RealVector(rows.imag()); }});
    }
  }
  return arrays;
}

// Each trajectory is a part.
void write_collection(const OutputFile& output, const Timeline& timeline,
                      const std::function<std::filesystem::path(Index)>& get_path) {
  pugi::xml_document document;
  pugi::xml_node root = document.append_child("VTKFile");
  root.append_attribute("type") = "Collection";
  root.append_attribute("version") = "1.0";
  pugi::xml_node collection = root.append_child("Collection");
  for (Index t = 0; t < timeline.size(); ++t) {
    pugi::xml_node entry = collection.append_child("DataSet");
    entry.append_attribute("timestep") = fmt::format("{}", timeline.times[t]).c_str();
    entry.append_attribute("part") = find_segment_index(timeline.starts, t);
    entry.append_attribute("file") = get_path(t).filename().c_str();
  }
  std::ostringstream stream;
  document.save(stream, "  ");
  RawFile file(output);
  file.write(0, stream.view().data(), std::ssize(stream.view()));
  file.close();
}

}  // namespace

template <class S>
void write_vtk_series(const Comm& comm, const OutputFile& output,
                      const std::vector<std::string>& inputs, const std::vector<Field>& fields,
                      const Layout& layout, const Timeline& timeline, RowRange range,
                      const RowBlocks<S>& blocks, const Progress& progress) {
  constexpr Index max_file_count = 100'000;
  if (timeline.size() > max_file_count) {
    throw InputError("{} would have {} files, and the limit is {}; choose fewer with --times",
                     output.name(), timeline.size(), max_file_count);
  }
  const double row_bytes = static_cast<double>(sizeof(S) * fields.size() * timeline.size());
  require_room(comm, memory_room(comm), {.rows = row_bytes * static_cast<double>(range.count)},
               "the snapshots of " + output.name());
  const Layout whole = replicate_layout(comm, layout);
  const VtkGeometry geometry = all_or_throw(comm, [&] { return VtkGeometry(whole); });
  const auto get_path = [&](Index t) -> std::filesystem::path {
    return fmt::format("{}_{:04}{}",
                       std::filesystem::path(output.name()).replace_extension().string(), t,
                       geometry.get_extension());
  };
  const Comm self;
  const TimeWindows<S> write_window = [&](Index first, const std::vector<Matrix<S>>& values) {
    all_or_throw(comm, [&] {
      for (Index t = 0; t < values.front().cols(); ++t) {
        const OutputFile file(self, get_path(first + t), inputs);
        write_vtk_file(file, geometry, list_snapshot_arrays(whole, fields, values, t),
                       {{"TimeValue", {timeline.times[first + t]}}});
        file.commit();
      }
    });
  };
  for_each_time_window(comm, std::ssize(fields), timeline.size(), range, blocks, write_window,
                       progress);
  all_or_throw(comm, [&] {
    if (comm.is_root()) write_collection(output, timeline, get_path);
  });
}

#define BAYESDYN_INSTANTIATE(S)                                                                   \
  template void write_vtk_series<S>(                                                              \
      const Comm&, const OutputFile&, const std::vector<std::string>&, const std::vector<Field>&, \
      const Layout&, const Timeline&, RowRange, const RowBlocks<S>&, const Progress&);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
