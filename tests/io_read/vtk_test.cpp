#include "io_read/reading.hpp"

namespace bayesdyn::test {
namespace {

// The files are those of make_vtk_files.py.
class VtkMpi : public ReadingTest {
 protected:
  std::string write_collection(const Paths& names) {
    std::string entries;
    for (Index t = 0; const std::string& name : names) {
      entries +=
          fmt::format("<DataSet timestep='{}' file='{}'/>", 0.5 * static_cast<double>(t++), name);
    }
    return write("flow.pvd",
                 "<VTKFile type='Collection'><Collection>" + entries + "</Collection></VTKFile>");
  }

  std::string write_modified(const std::string& name, const std::string& text,
                             const std::string& replacement) {
    std::string bytes = bytes_of(sample("vtk/" + name));
    for (std::size_t at = 0; (at = bytes.find(text, at)) != std::string::npos;
         at += replacement.size())
      bytes.replace(at, text.size(), replacement);
    return write(name, bytes);
  }
};

Numbers list_point_coordinates() {
  Numbers points;
  for (const double z : {3, 5}) {
    for (const double y : {2, 3}) {
      for (const double x : {1.0, 1.5, 2.0}) points.insert(points.end(), {x, y, z});
    }
  }
  return points;
}

TEST_F(VtkMpi, EveryEncodingGivesTheSameValuesAndPoints) {
  const Numbers points = list_point_coordinates();
  Numbers expected = points;
  expected.insert(expected.end(), {10, 20});
  options.variables = {"U", "p"};
  for (const std::string name :
       {"ascii.vtu", "inline.vtu", "inline_zlib.vts", "base64_lz4.vti", "raw_big_endian.vtr",
        "raw_lzma.vti", "polyhedra.vtu", "meshio.vtu"}) {
    SCOPED_TRACE(name);
    const Dataset dataset = read({write_collection({sample("vtk/" + name)})});
    EXPECT_EQ(values_in(dataset), expected);
    EXPECT_EQ(gather_coordinate(dataset, "cell_x"), (Numbers{1.25, 1.75}));
    EXPECT_EQ(gather_coordinate(dataset, "z").back(), 5);
    EXPECT_EQ(dataset.layout.mesh ? dataset.layout.mesh->points : Numbers{},
              world().is_root() ? points : Numbers{});
  }
}

TEST_F(VtkMpi, ParallelPiecesFollowEachOther) {
  const std::string piece = fmt::format("<Piece Source='{}'/>", sample("vtk/polyhedra.vtu"));
  write("a.pvtu", "<VTKFile type='PUnstructuredGrid'><PUnstructuredGrid>" + piece + piece +
                      "</PUnstructuredGrid></VTKFile>");
  options.variables = {"p"};
  const Dataset dataset = read({write_collection({"a.pvtu", "/moved/a.pvtu"})});
  EXPECT_EQ(values_in(dataset), (Numbers{10, 10, 20, 20, 10, 10, 20, 20}));
  EXPECT_EQ(times_in(dataset), (Numbers{0, 0.5}));
  if (!world().is_root()) return;
  // Each hexahedron has its face count and six faces of four points.
  EXPECT_EQ(dataset.layout.mesh->face_ends, (std::vector<Index>{31, 62, 93, 124}));
  EXPECT_EQ(std::ranges::max(dataset.layout.mesh->faces), 23);
}

TEST_F(VtkMpi, FilesWithoutACollectionGiveTheirOwnTimes) {
  Paths paths;
  for (const int time : {7, 3}) {
    const std::string path =
        write_modified("ascii.vtu", "<Piece",
                       fmt::format("<FieldData><DataArray type='Float64' "
                                   "Name='TimeValue'>{}</DataArray></FieldData><Piece",
                                   time));
    paths.push_back(write(fmt::format("{}.vtu", paths.size()), bytes_of(path)));
  }
  expect_refusal(paths, "--variable: p (cell 2), U (point 12");
  options.variables = {"p"};
  EXPECT_EQ(times_in(read(paths)), (Numbers{3, 7}));
}

TEST_F(VtkMpi, RefusesDamageAndChangingMeshes) {
  options.variables = {"U", "p"};
  const auto expect_error = [&](const std::string& path, const std::string& cause) {
    expect_refusal({write_collection({path})}, cause);
  };
  expect_error(write_modified("ascii.vtu", "NumberOfPoints=\"12\"", "NumberOfPoints=\"13\""),
               "has 36 values, but its piece needs 39");
  expect_error(write_modified("ascii.vtu", "0 1 3 4", "0 1 3 12"), "'connectivity'");
  expect_error(write_modified("ascii.vtu", "10 20", "10 x"), "'x' is not a number");
  expect_error(write_modified("raw_lzma.vti", "0 2 0 1 0 1", "0 99999 0 99999 0 99999"),
               "cannot hold");
  expect_error(write_modified("raw_lzma.vti", "LZMA", "Zstd"), "vtkZstdDataCompressor");
  expect_error(write_modified("raw_lzma.vti", "7zXZ", "7zXY"), "damaged compressed data");
  expect_error(write("cut.vtu", bytes_of(sample("vtk/inline.vtu")).substr(0, 900)), "truncated");
  expect_error(write("cut.vtu", bytes_of(sample("vtk/polyhedra.vtu")).substr(0, 3400)),
               "truncated");
  expect_error("flow.pvd", "collection within a collection");
  expect_error("absent.vtu", "No such file");
  expect_refusal({write_collection({sample("vtk/ascii.vtu"), sample("vtk/raw_lzma.vti")})},
                 "differs from that of");
}

}  // namespace
}  // namespace bayesdyn::test
