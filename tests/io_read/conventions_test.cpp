#include "bayesdyn/io/row_names.hpp"
#include "io/read/memory.hpp"
#include "io_read/reading.hpp"

namespace bayesdyn::test {
namespace {

TEST_F(ArrayMpi, EveryLayoutOfStationsGivesTheSameRows) {
  const std::string indexed =
      netcdf_file("indexed.nc", {{"obs", 5}, {"station", 2}}, [](const auto& file) {
        add(file, "index", {"obs"}, {0, 1, 1, 0, 1}, Type::int32)
            .set("instance_dimension", "station");
        add(file, "time", {"obs"}, {0, 1, 2, 2, 3});
        add(file, "level", {"obs"}, {0, 11, 12, 2, 13});
      });
  const std::string padded =
      netcdf_file("padded.nc", {{"station", 2}, {"obs", 3}}, [](const auto& file) {
        file.set("featureType", "timeSeries");
        add(file, "time", {"station", "obs"}, {0, 2, gap, 1, 2, 3});
        add(file, "level", {"station", "obs"}, {0, 2, -1, 11, 12, 13});
      });
  for (const std::string& path : {sample("ragged.nc"), indexed, padded}) {
    const Dataset dataset = read({path});
    EXPECT_PRED2(same, values_in(dataset), (Numbers{0, gap, 2, gap, gap, 11, 12, 13})) << path;
    EXPECT_EQ(times_in(dataset), counting(4));
  }
  EXPECT_EQ(read({sample("ragged.nc")}).layout.channels, (Paths{"Vigo", "Cork"}));
  expect_refusal(
      {netcdf_file("twice.nc", {{"obs", 3}},
                   [](const auto& file) {
                     add(file, "index", {"obs"}, {0, 0, 0}).set("instance_dimension", "station");
                     add(file, "time", {"obs"}, {5, 5, 6});
                     add(file, "level", {"obs"}, {1, 2, 3});
                   })},
      "two observations at 5");
}

TEST_F(ArrayMpi, StationsAndLongitudesAreKnownByTheirAttributes) {
  const auto write_part = [&](double time, const std::string& name, const Numbers& values,
                              const Attribute& attribute) {
    return netcdf_file(fmt::format("{}.nc", time), {{"time", 1}, {"xt", 3}}, [&](const auto& file) {
      add(file, "time", {"time"}, {time});
      add(file, name, {"xt"}, values).set(attribute);
      add(file, "u", {"time", "xt"}, counting(3));
    });
  };
  const Attribute role{"cf_role", "timeseries_id"};
  const Attribute east{"units", "degrees_east"};
  expect_refusal({write_part(0, "id", {7, 8, 9}, role), write_part(1, "id", {8, 7, 9}, role)},
                 "names along xt differ");
  expect_refusal(
      {write_part(0, "xt", {0, 120, 240}, east), write_part(1, "xt", {-180, -60, 60}, east)},
      "xt runs from");
  expect_refusal({write_part(0, "site", {1, 2, 3}, east), write_part(1, "site", {1, 3, 2}, east)},
                 "site along xt differs");
  EXPECT_EQ(gather_coordinate(read({write_part(0, "site", {1, 2, 3}, east),
                                    write_part(1, "site", {1, 2, 3}, east)}),
                              "site"),
            (Numbers{1, 2, 3}));
}

TEST_F(ArrayMpi, KeepsRepeatedCoordinatesAndCharacterGridMappings) {
  options.weights = "cos-latitude";
  const Dataset dataset = read({sample("text_times.nc")});
  EXPECT_EQ(gather_coordinate(dataset, "XLAT"), (Numbers{0, 0, 0, 60, 60, 60}));
  EXPECT_EQ(gather_coordinate(dataset, "crs").size(), 1);
  const auto& data = std::get<Snapshots<double>>(dataset.snapshots);
  for (Index i = 0; i < data.range.count; ++i)
    EXPECT_NEAR(data.weights[i], data.range.first + i < 3 ? 1 : 0.5, 1e-12);
}

TEST_F(ArrayMpi, StaggeredVariablesKeepTheirOwnGrids) {
  const std::string path = netcdf_file(
      "uv.nc", {{"time", 2}, {"y", 2}, {"xu", 1}, {"yv", 1}, {"x", 3}}, [](const auto& file) {
        add(file, "u", {"time", "y", "xu"}, {0, 2, 1, 3});
        add(file, "v", {"yv", "x", "time"}, counting(6, 4));
      });
  options.variables = {"u", "v"};
  const Dataset dataset = read({path});
  EXPECT_EQ(values_in(dataset), counting(10));
  EXPECT_EQ(std::get<Snapshots<double>>(dataset.snapshots).variable_starts,
            (std::vector<Index>{0, 2}));
  EXPECT_EQ(row_name(dataset.layout, 4), "v_0_2");
  EXPECT_EQ(find_row(dataset.layout, "v_0_2"), 4);
}

TEST_F(ArrayMpi, ACoordinateAloneIsNoTimeSeries) {
  expect_refusal({netcdf_file("x.nc", {{"x", 5}},
                              [](const auto& file) { add(file, "x", {"x"}, counting(5)); })},
                 "no variable");
}

TEST_F(ArrayMpi, MemoryLimitsComeFromEitherVersionOfControlGroups) {
  const std::filesystem::path membership =
      write("cgroup", "5:cpu:/other\n4:memory:/slurm/job\n0::/user/step\n");
  const std::filesystem::path mount = membership.parent_path();
  const auto set_limit = [&](const std::string& name, const char* bytes) {
    make_file(name, [](const std::string& path) {
      std::filesystem::create_directories(std::filesystem::path(path).parent_path());
    });
    write(name, bytes);
    return reading::read_cgroup_limit(membership, mount);
  };
  EXPECT_EQ(set_limit("user/step/memory.max", "max\n"), infinity);
  EXPECT_EQ(set_limit("user/memory.max", "900\n"), 900);
  EXPECT_EQ(set_limit("cpu/other/memory.limit_in_bytes", "1\n"), 900);
  EXPECT_EQ(set_limit("memory/slurm/job/memory.limit_in_bytes", "700\n"), 700);
  EXPECT_EQ(set_limit("memory/memory.limit_in_bytes", "500\n"), 500);
}

}  // namespace
}  // namespace bayesdyn::test
