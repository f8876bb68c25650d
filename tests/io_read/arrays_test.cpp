#include <numeric>

#include "bayesdyn/io/row_names.hpp"
#include "io/write/netcdf_arrays.hpp"
#include "io_read/reading.hpp"

namespace bayesdyn::test {
namespace {

using Shape = std::vector<Index>;

// C-order values with one axis moved to the end, entry by entry.
Numbers with_axis_last(const Numbers& values, const Shape& shape, Index axis) {
  const Index stride = compute_strides(shape)[axis];
  Numbers moved(values.size());
  for (Index i = 0; i < std::ssize(values); ++i) {
    const Index row = i / (stride * shape[axis]) * stride + i % stride;
    moved[row * shape[axis] + i / stride % shape[axis]] = values[i];
  }
  return moved;
}

template <class T = double>
std::string npy(const Numbers& values, const Shape& shape, const std::string& type = "<f8",
                bool fortran = false) {
  std::string header = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': (", type,
                                   fortran ? "True" : "False");
  for (const Index size : shape) header += fmt::format("{}, ", size);
  std::string file =
      std::string("\x93NUMPY\1\0\x76\0", 10) + fmt::format("{:117}\n", header + "), }");
  const Shape strides = compute_strides(shape);
  for (Index position = 0; position < std::ssize(values); ++position) {
    Index entry = fortran ? 0 : position;
    for (Index axis = 0, rest = position; fortran && axis < std::ssize(shape);
         rest /= shape[axis++]) {
      entry += rest % shape[axis] * strides[axis];
    }
    const auto value = static_cast<T>(values[entry]);
    file.append(reinterpret_cast<const char*>(&value), sizeof value);
    if (type[0] == '>') std::reverse(file.end() - sizeof value, file.end());
  }
  return file;
}

TEST_F(ArrayMpi, ReadsWhatOtherToolsWrite) {
  Numbers field;
  std::vector<Complex> wave;
  for (const double cell : {0, 10, 20, 100, 110, 120}) {
    for (const double value : counting(4, cell))
      wave.emplace_back(field.emplace_back(value), -value);
  }
  for (const char* name :
       {"real.npy", "real_fortran_half.npy", "stored.npz", "deflated.npz", "soft_links.h5",
        "text_times.nc", "real_v6.mat", "real_classic.nc", "real_cdf5.nc"}) {
    EXPECT_EQ(values_in(read({sample(name)})), field) << name;
  }
  for (const char* name :
       {"complex_single.npy", "complex_v7.mat", "complex_v73.mat", "complex_h5py.h5"}) {
    EXPECT_EQ(values_in<Complex>(read({sample(name)})), wave) << name;
  }
  for (const char* name : {"real_v6.mat", "real_classic.nc", "complex_v7.mat", "complex_h5py.h5",
                           "stored.npz", "soft_links.h5"}) {
    EXPECT_EQ(times_in(read({sample(name)})), (Numbers{0, 0.5, 1, 1.5})) << name;
  }
  EXPECT_EQ(read({sample("complex_v73.mat")}).layout.time_position, 2);
  EXPECT_EQ(read({sample("complex_h5py.h5")}).layout.time_position, 0);
}

TEST_F(ArrayMpi, EveryStorageOfOneArrayGivesTheSameRows) {
  const Shape shape{41, 150, 47};  // more rows than one block, and more values than one tile
  const Numbers values = counting(41 * 150 * 47);
  const Paths paths{write("c.npy", npy(values, shape)),
                    write("f.npy", npy(values, shape, "<f8", true)),
                    write("s.npy", npy<float>(values, shape, ">f4")),
                    write("i.npy", npy<int>(values, shape, ">i4", true))};
  for (const Index axis : {0, 1, 2}) {
    options.time_axis = std::to_string(axis);
    for (const std::string& path : paths) {
      const Dataset dataset = read({path});
      EXPECT_TRUE(values_in(dataset, 1001) == with_axis_last(values, shape, axis)) << path << axis;
      EXPECT_EQ(dataset.layout.time_position, axis);
    }
  }
}

TEST_F(ArrayMpi, EveryChunkingGivesTheSameRows) {
  const Shape shape{21, 90, 80};
  const Numbers values = counting(21 * 90 * 80);
  Numbers expected;
  for (Index row = 0; row < 90 * 80; ++row) {
    for (Index t = 3; t < 21; t += 2) expected.push_back(values[t * 90 * 80 + row]);
  }
  options.snapshots = {4, {}, 2};
  for (const Shape& chunks : {Shape{}, {1, 90, 80}, {1, 50, 80}, {4, 90, 80}, {5, 7, 11}}) {
    for (const int level : {0, 1}) {
      const std::string path =
          netcdf_file("u.nc", {{"time", 21}, {"y", 90}, {"x", 80}}, [&](const auto& file) {
            const netcdf::Variable u = file.add_variable("u", Type::float64, {"time", "y", "x"});
            if (!chunks.empty()) u.set_chunks(chunks, level);
            u.put_all(values.data());
          });
      EXPECT_TRUE(values_in(read({path}), 500) == expected) << ::testing::PrintToString(chunks);
    }
  }
}

// The second variable has chunks that cut every axis.
TEST_F(ArrayMpi, StackedCompressedVariablesKeepTheirRowsAndGaps) {
  const Numbers values = counting(40 * 6 * 5);
  const std::string path =
      netcdf_file("uv.nc", {{"time", 40}, {"y", 6}, {"x", 5}}, [&](const auto& file) {
        const netcdf::Variable u = file.add_variable("u", Type::float32, {"time", "y", "x"});
        u.set_chunks({1, 6, 5}, 1);
        u.put_all(values.data());
        const netcdf::Variable v = file.add_variable("v", Type::int16, {"time", "y", "x"});
        v.set("_FillValue", Numbers{7}, Type::int16);
        v.set_chunks({3, 4, 2}, 1);
        v.put_all(values.data());
      });
  Numbers expected;
  for (Index row = 0; row < 60; ++row) {
    for (Index t = 0; t < 40; ++t)
      expected.push_back(row == 37 && t == 0 ? gap : values[30 * t + row % 30]);
  }
  options.variables = {"u", "v"};
  EXPECT_TRUE(same(values_in(read({path})), expected));
}

TEST_F(ArrayMpi, ASingleSeriesLeavesRanksWithoutRows) {
  const Dataset dataset = read({write("one.npy", npy({1, 2, 4}, {3}))});
  EXPECT_EQ(values_in(dataset), (Numbers{1, 2, 4}));
  EXPECT_TRUE(dataset.layout.dimensions.empty());
}

TEST_F(ArrayMpi, AppliesFillValuesRangesAndPacking) {
  const std::string path = netcdf_file("cf.nc", {{"time", 5}}, [](const auto& file) {
    const netcdf::Variable filled = file.add_variable("filled", Type::float32, {"time"});
    filled.set("_FillValue", {1e20}, Type::float32);
    filled.set("missing_value", Numbers{-9999.1, 7});
    filled.put_all(Numbers{1e20, -9999.1, gap, 7, 8}.data());
    add(file, "unwritten", {"time"}, {-32767, 1, 2, 3, 4}, Type::int16);
    const auto packed = add(file, "packed", {"time"}, {-5, 0, 2, 100, 101}, Type::int16);
    packed.set("scale_factor", Numbers{0.5});
    packed.set("add_offset", Numbers{10});
    packed.set("valid_range", {0, 100}, Type::int16);
    const auto real_range = add(file, "real_range", {"time"}, {1, 2, 3, 4, 5}, Type::int16);
    real_range.set("add_offset", Numbers{200});
    real_range.set("valid_min", Numbers{202});
    add(file, "bytes", {"time"}, {-1, -127, 0, 1, 127}, Type::int8).set("_Unsigned", "true");
  });
  expect_refusal({path}, "--variable: bytes (time 5), filled (time 5), packed");
  options.variables = {"filled", "unwritten", "packed", "real_range", "bytes"};
  options.guess_missing = false;
  const Dataset dataset = read({path});
  EXPECT_PRED2(same, values_in(dataset),
               (Numbers{gap, gap, gap, gap, 8,   gap, 1,   2,   3,   4, gap, 10, 11,
                        60,  gap, gap, 202, 203, 204, 205, 255, 129, 0, 1,   127}));
  EXPECT_EQ(times_in(dataset), counting(5));
  EXPECT_TRUE(dataset.layout.quantities[2].attributes.empty());
  options.variables = {"w"};
  expect_refusal({path}, "no numeric variable w; it holds bytes");
}

TEST_F(ArrayMpi, StacksVariablesAndKeepsTheirGrid) {
  const std::string path =
      netcdf_file("uv.nc", {{"y", 2}, {"when", 3}, {"x", 2}}, [](const auto& file) {
        const auto time = add(file, "when", {"when"}, {12, 36, 60});
        time.set("units", "hours since 2000-02-29");
        time.set("calendar", "360_day");
        const auto u = add(file, "u", {"y", "when", "x"}, counting(12));
        u.set("units", "m/s");
        u.set("coordinates", "lat");
        add(file, "v", {"when", "y", "x"}, counting(12, 100));
        add(file, "lat", {"y", "x"}, {0, 0, 60, 60}).set("units", "degrees_north");
        add(file, "area", {"x"}, {2, 3});
        add(file, "sea", {"y", "x"}, {1, 0, 1, 1}, Type::int8);
      });
  options.variables = {"u", "v"};
  options.from = "2000-02-30";
  options.to = "2000-03-01";
  options.weights = "area";
  options.mask = path + ":sea";
  const Dataset dataset = read({path});
  EXPECT_PRED2(same, values_in(dataset),
               (Numbers{2, 4, gap, gap, 8, 10, 9, 11, 104, 108, gap, gap, 106, 110, 107, 111}));
  const Layout& layout = dataset.layout;
  EXPECT_EQ(times_in(dataset), (Numbers{36, 60}));
  EXPECT_EQ(layout.time.name, "when");
  EXPECT_EQ(layout.time_position, 1);
  EXPECT_EQ(layout.quantities[0].units, "m/s");
  const Coordinate& lat = layout.coordinates.at(0);
  EXPECT_EQ(lat.dimensions, (Paths{"y", "x"}));
  EXPECT_EQ(world().sum(std::ssize(lat.values)), 4);
  for (Index i = 0; i < lat.range.count; ++i)
    EXPECT_EQ(lat.values[i], lat.range.first + i < 2 ? 0 : 60);

  const auto expect_weights = [&](const Numbers& by_cell) {
    const auto data = std::get<Snapshots<double>>(read({path}).snapshots);
    for (Index i = 0; i < data.range.count; ++i)
      EXPECT_NEAR(data.weights[i], by_cell[(data.range.first + i) % 4], 1e-12);
  };
  expect_weights({2, 3, 2, 3});
  options.weights = "cos-latitude";
  expect_weights({1, 1, 0.5, 0.5});
  options.weights = write("volumes.txt", "1 2\n3 4\n");
  expect_weights({1, 2, 3, 4});
  options.weights = write("volumes.npy", npy({1, 2, 3, -4}, {4}));
  expect_refusal({path}, "not negative");
}

TEST_F(ArrayMpi, AnInterruptedRunKeepsTheTimesOfItsSnapshots) {
  const auto interrupted = [&](Index times) {
    return netcdf_file("cut.nc", {{"time", 0}, {"x", 2}}, [&](const netcdf::File& file) {
      file.add_variable("time", Type::float64, {"time"})
          .put({{0}, {times}}, counting(times, 7).data());
      file.add_variable("u", Type::float64, {"time", "x"})
          .put({{0, 0}, {3, 2}}, counting(6).data());
    });
  };
  EXPECT_EQ(times_in(read({interrupted(4)})), counting(3, 7));
  expect_refusal({interrupted(2)}, "only 2 times");
}

TEST_F(ArrayMpi, ALastDimensionNamedComplexHoldsTheParts) {
  const std::string path =
      netcdf_file("z.nc", {{"time", 2}, {"x", 2}, {"complex", 2}},
                  [](const auto& file) { add(file, "z", {"time", "x", "complex"}, counting(8)); });
  EXPECT_EQ(values_in<Complex>(read({path})),
            (std::vector<Complex>{{0, 1}, {4, 5}, {2, 3}, {6, 7}}));
}

TEST_F(ArrayMpi, ASeriesFollowsItsTimesAcrossEpochs) {
  const auto part = [&](const std::string& name, const std::string& units, double time,
                        double value) {
    return netcdf_file(name, {{"x", 2}}, [&](const auto& file) {
      add(file, "time", {}, {time}).set("units", units);
      add(file, "u", {"x"}, {value, -value});
    });
  };
  const Dataset dataset = read({part("1.nc", "days since 2020-03-01", 0, 2),
                                part("2.nc", "hours since 2020-02-28", 12, 1),
                                part("3.nc", "days since 2020-01-01", 61, 3)});
  EXPECT_EQ(times_in(dataset), (Numbers{-1.5, 0, 1}));
  EXPECT_EQ(values_in(dataset), (Numbers{1, 2, 3, -1, -2, -3}));
}

TEST_F(ArrayMpi, RefusesFilesWhoseCellsComeInAnotherOrder) {
  const auto field = [&](const std::string& name, const std::string& axis, const Numbers& places) {
    return netcdf_file(name, {{axis, 3}}, [&](const auto& file) {
      add(file, axis, {axis}, places);
      add(file, "u", {axis}, {1, 0, 1});
    });
  };
  const std::string first = field("1.nc", "lon", {0, 120, 240});
  const std::string second = field("2.nc", "lon", {360, 480, 600});
  EXPECT_EQ(read({first, second}).timeline().size(), 2);
  expect_refusal({first, field("3.nc", "lon", {0, -120, -240})}, "lon runs from 0 to 240 in");
  EXPECT_EQ(read({field("4.nc", "x", {0, 1, 2}), field("5.nc", "x", {7, 8, 9})}).layout.rows(), 3);
  options.mask = field("mask.nc", "longitude", {-180, -60, 60}) + ":u";
  expect_refusal({first, second}, "but from -180 to 60 in");
}

TEST_F(ArrayMpi, StationsKeepTheirNames) {
  const auto stations = [&](const std::string& name, const Paths& names) {
    return netcdf_file(name, {{"time", 2}}, [&](const auto& file) {
      netcdf::put_labels(file, "station", "station", names);
      add(file, "level", {"time", "station"}, counting(4));
    });
  };
  const std::string first = stations("1.nc", {"Brest ", "Vigo"});
  const Layout layout = read({first}).layout;
  EXPECT_EQ(layout.channels, (Paths{"Brest", "Vigo"}));
  for (const char* name : {"Vigo", "1", "level_1"}) EXPECT_EQ(find_row(layout, name), 1) << name;
  expect_refusal({first, stations("2.nc", {"Vigo", "Brest"})}, "names along station differ");
}

TEST_F(ArrayMpi, ASolversRunningTimeIsNotTheTime) {
  const std::string path = netcdf_file("u.nc", {{"n", 3}, {"x", 2}}, [](const auto& file) {
    add(file, "cpu_time", {"n"}, {5, 9, 20});
    add(file, "sim_time", {"n"}, counting(3));
    add(file, "u", {"n", "x"}, counting(6));
  });
  EXPECT_EQ(times_in(read({path})), counting(3));
}

TEST_F(ArrayMpi, SaysWhenTheTimesFitSeveralAxes) {
  EXPECT_THAT(read({sample("square.mat")}).notes,
              ::testing::ElementsAre(::testing::HasSubstr("t fits several axes of u")));
}

TEST_F(ArrayMpi, SnapshotFilesComeInNumericOrder) {
  Paths paths;
  for (const double time : {0.001, 0.01, 10.0, 2.0}) {
    paths.push_back(write(fmt::format("{}.npy", time), npy({time, 5}, {1, 2})));
  }
  EXPECT_EQ(values_in(read(paths)), (Numbers{0.001, 0.01, 2, 10, 5, 5, 5, 5}));
  options.times_from_names = true;
  EXPECT_EQ(times_in(read(paths)), (Numbers{0.001, 0.01, 2, 10}));
}

TEST_F(ArrayMpi, ASeriesMayHaveStretchesOrVeryManyFiles) {
  const Paths parts{write("p10.npy", npy({3, 6}, {2, 1})),
                    write("p9.npy", npy({1, 2, 4, 5}, {2, 2}))};
  EXPECT_EQ(values_in(read(parts)), counting(6, 1));
  expect_refusal({parts[1], write("p11.npy", npy({1, 2, 3}, {3, 1}))}, "has snapshots of");
  Paths many;
  for (const double t : counting(70))
    many.push_back(write(fmt::format("s{}.npy", t), npy({t, t + 70}, {1, 2})));
  expect_refusal(many, "--time-axis none");
  options.time_axis = "none";
  EXPECT_EQ(values_in(read(many)), counting(140));
}

TEST_F(ArrayMpi, RefusesWhatIsNotALocalFileOfNumbers) {
  expect_refusal({"https://data.invalid/sst.nc"}, "is a URL");
  expect_refusal({sample("absent.npy")}, "No such file");
  expect_refusal({SAMPLE_FILES}, "is a directory");
  expect_refusal({sample("real.npy"), sample("real.npy")}, "named twice");
  expect_refusal({write("a.npz", "PK\3\4")}, "zip archive");
  expect_refusal({write("a.nc", "<html>")}, "does not begin as a .nc file");
  expect_refusal({write("a.npy", npy({}, {2}, "|O"))}, "type '|O'");
  expect_refusal({write("a.npy", npy({}, {0, 5}))}, "is empty");
  expect_refusal({sample("lzf.h5")}, "lzf");
  options.time_axis = "3";
  expect_refusal({sample("real.npy")}, "is not an axis");
}

TEST_F(ArrayMpi, NamesFormatsThatAreNotSupported) {
  for (const auto& [bytes, name] : {std::pair("# vtk DataFile Version 3.0\n", "legacy VTK"),
                                    {"/* banner */\nFoamFile\n{\n", "foamToVTK"},
                                    {"{\"a\": [1, 2]}", "JSON"},
                                    {"GRIB", "GRIB"},
                                    {"<?xml version=\"1.0\"?><Xdmf>", "XDMF"}}) {
    expect_refusal({write("input", bytes)}, "not supported");
    expect_refusal({write("input", bytes)}, name);
  }
}

TEST_F(ArrayMpi, AnObjectThatCannotBeOpenedIsNamedAndNotReplaced) {
  const Paths paths{sample("broken_links.h5")};
  expect_refusal(paths, "cannot open velocity");
  options.variables = {"vorticity"};
  expect_refusal(paths, "cannot open vorticity");
  options.variables = {"energy"};
  EXPECT_EQ(values_in(read(paths)), (Numbers{0, 0.5, 1, 1.5}));
}

TEST_F(ArrayMpi, ComplexValuesWithoutImaginaryPartsAreReal) {
  const auto read_parts = [&](const Numbers& parts) {
    return read(
        {netcdf_file("z.nc", {{"time", 1}, {"x", 3}, {"_pfnc_complex", 2}}, [&](const auto& file) {
          add(file, "z", {"time", "x", "_pfnc_complex"}, parts);
        })});
  };
  EXPECT_EQ(values_in(read_parts({1, 0, 2, 0, 3, 0})), (Numbers{1, 2, 3}));
  EXPECT_EQ(values_in<Complex>(read_parts({1, 0, 2, 0, 3, 4})),
            (std::vector<Complex>{1, 2, {3, 4}}));
}

TEST_F(ArrayMpi, RefusesDamageAndImpossibleClaims) {
  for (const std::string name : {"real.npy", "stored.npz", "real_classic.nc", "real_cdf5.nc",
                                 "real_v6.mat", "complex_v7.mat", "complex_h5py.h5"}) {
    const std::string whole = bytes_of(sample(name));
    expect_refusal({write(name, whole.substr(0, whole.size() - 1))}, "truncated");
  }
  std::string flipped = bytes_of(sample("complex_v7.mat"));
  flipped.back() ^= 1;
  options.variables = {"psi"};
  expect_refusal({write("flipped.mat", flipped)}, "damaged");
  options.variables = {};
  expect_refusal({write("huge.npy", npy({1}, {1'000'000'000'000, 1000}))}, "(8 PB)");
  const std::string sparse = netcdf_file(
      "sparse.nc", {{"time", 1000}, {"y", 1'000'000}, {"x", 1'000'000}}, [](const auto& file) {
        file.add_variable("u", Type::float32, {"time", "y", "x"}).set_chunks({1, 100, 100}, 1);
      });
  expect_refusal({sparse}, "PB of memory");
}

// The counts and sums are those of netCDF4-python.
TEST_F(ArrayMpi, ReadsTheReferenceFields) {
  if (!reference_file("reduced.nc")) GTEST_SKIP() << "BAYESDYN_DATA is not set";
  const auto expect_field = [&](const std::string& name, Index observed, double sum) {
    Numbers values = values_in(read({*reference_file(name)}), 1000);
    std::erase_if(values, [](double value) { return is_gap(value); });
    EXPECT_EQ(std::ssize(values), observed) << name;
    EXPECT_NEAR(std::accumulate(values.begin(), values.end(), 0.0), sum, 1e-11 * std::abs(sum))
        << name;
  };
  expect_field("ostia_monthly.nc", 308934, 92929954.03414917);
  expect_field("ostia_gappy.nc", 247026, 74308388.8944397);
  expect_field("alboranSST_small.nc", 121243, 2278994.1062602997);
  expect_field("sst_ndjfm_anom.nc", 22500, 2774.011361350828);
  expect_refusal({*reference_file("reduced.nc")}, "only one snapshot");
  options.variables = {"sst"};
  expect_field("reduced.nc", 11752, 152706.4765192028);
}

}  // namespace
}  // namespace bayesdyn::test
