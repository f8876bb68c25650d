#include <numbers>

#include "bayesdyn/core/random.hpp"
#include "bayesdyn/io/calendar.hpp"
#include "io/netcdf.hpp"
#include "program/program.hpp"

namespace bayesdyn::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

using Results = Program;

// A tone of 0.11 cycles per step that peaks at one row, in weak noise.
RealMatrix bump(Index times, Index rows, Index peak) {
  RealMatrix values = 0.01 * Random(3).normal_matrix(times, rows);
  for (Index d = 0; d < rows; ++d) {
    for (Index t = 0; t < times; ++t) {
      values(t, d) += (d == peak ? 3 : 0.5) * std::cos(2 * std::numbers::pi * 0.11 * t + 0.3 * d);
    }
  }
  return values;
}

void expect_near(const nlohmann::json& estimate, double truth) {
  EXPECT_NEAR(estimate.at("mean"), truth, 4.5 * estimate.at("sd").get<double>());
}

TEST_F(Results, FitFindsThePlantedModes) {
  const auto truth =
      succeed("simulate waves --grid 9x14 --dt 0.01 --noise 0.3 --gaps 0.2 -o waves.nc");
  const auto fit = succeed("fit waves.nc --time-unit s -o fit.nc", 2);
  EXPECT_EQ(fit["rank"], 6);
  EXPECT_EQ(fit["time_unit"], "seconds");
  EXPECT_NEAR(fit["rmse"], 0.3, 0.03);
  ASSERT_EQ(fit["modes"].size(), 3);
  for (int k = 0; k < 3; ++k) {
    const double frequency = truth["modes"][k]["frequency"]["mean"];
    expect_near(fit["modes"][k]["frequency"], frequency);
    expect_near(fit["modes"][k]["growth"], truth["modes"][k]["growth"]["mean"]);
    EXPECT_EQ(fit["modes"][k]["period"]["unit"], "ms");
    EXPECT_NEAR(fit["modes"][k]["period"]["mean"], 1000 / frequency, 1);
    EXPECT_EQ(array("fit.nc", "frequency").values[k], fit["modes"][k]["frequency"]["mean"]);
  }
  EXPECT_LE(fit["diagnostics"]["max_rhat"], 1.01);
  EXPECT_GE(fit["diagnostics"]["min_ess"], 400);
  for (const char* phase : {"read", "vmf", "sample", "write", "total"}) {
    EXPECT_GE(fit["seconds"].at(phase), 0);
  }
  EXPECT_THAT(array("fit.nc", "posterior/growth").axes, ElementsAre("chain", "draw", "mode"));

  succeed("fit waves.nc --time-unit s -o again.nc", 2);
  EXPECT_TRUE(text("again.nc") == text("fit.nc")) << "the same seed gave another file";
}

TEST_F(Results, PredictNeedsNeitherTheInputNorTheSameRanks) {
  const std::string waves = "simulate waves --rows 101 --modes 2 --growth -0.005 ";
  succeed(waves + "--times 70 --noise 0 -o truth.npy");
  for (const std::string options : {"--prior centred", "--prior vmf --scale"}) {
    succeed(waves + "--times 60 --noise 0.1 --gaps 0.3 -o waves.npy");
    succeed("fit waves.npy --rank 4 -o fit.nc " + options, 2);
    std::filesystem::remove(path("waves.npy"));
    succeed("predict fit.nc --horizon 10 -o one.nc");
    succeed("predict fit.nc --horizon 10 -o three.npy", 3);
    const RealMatrix mean = values("one.nc:mean");
    EXPECT_LT(distance(values("three.npy"), mean), 1e-12);
    EXPECT_LT(distance(values("three_lower.npy"), values("one.nc:lower")), 1e-12);
    EXPECT_LT(relative_error<double>(mean, values("truth.npy")), 0.06);
    EXPECT_NEAR((values("three_upper.npy") - mean).mean(), 0.2, 0.03);
  }
}

TEST_F(Results, KeepTheGridAndItsAxisOrder) {
  constexpr Index times = 40;
  Layout layout;
  layout.dimensions = {{"lat", 7}, {"mode", 11}};  // The second name is also one of ours.
  layout.quantities = {{"sst", "K", {{"standard_name", "sea_surface_temperature"}}}};
  layout.coordinates = {
      {"lat", {"lat"}, {{"units", "degrees_north"}}, {0, 7, 7}, {30, 20, 10, 0, -10, -20, -30}}};
  layout.time = parse_time_axis("days since 2001-02-27", "360_day");
  RealMatrix data = bump(times, 77, 2 * 11 + 8);
  data.col(5).setConstant(gap);

  for (const Index position : {0, 1, 2}) {
    layout.time_position = position;
    save("bump.nc", layout, Timeline::regular(times), data);
    succeed("fit bump.nc --rank 2 -o fit.nc", 1 + position);
    const Array amplitude = array("fit.nc", "mode_amplitude");
    EXPECT_THAT(amplitude.axes, ElementsAre("mode", "lat", "input_mode"));
    Index peak = 0;
    EXPECT_NEAR(amplitude.values.maxCoeff<Eigen::PropagateNumbers>(&peak), 3, 0.05);
    EXPECT_EQ(peak, 2 * 11 + 8);
    EXPECT_TRUE(is_gap(amplitude.values[5]));

    succeed("predict fit.nc -o out.nc", 3 - position);
    EXPECT_EQ(array("out.nc", "upper").axes, array("bump.nc", "data").axes);
    EXPECT_LT(distance(array("out.nc", "mean").values, array("bump.nc", "data").values), 0.06);
  }
  const Layout kept = dataset("out.nc:mean").layout;
  EXPECT_EQ(kept.time.units(), layout.time.units());
  EXPECT_EQ(kept.time.calendar, "360_day");
  EXPECT_EQ(kept.quantities.at(0).units, "K");
  EXPECT_EQ(kept.coordinates.at(0).values, layout.coordinates[0].values);

  put("dates.txt", "date\r\n2001-02-30\r\n\r\n2001-03-01 12:00\r\n");
  succeed("predict fit.nc --times dates.txt,-1,0:0.3:0.1 -o some.nc", 2);
  EXPECT_LT(distance(array("some.nc", "time").values, RealVector{{3, 4.5, -1, 0, 0.1, 0.2, 0.3}}),
            1e-9);
  const RealVector some = array("some.nc", "mean").values;
  EXPECT_NEAR(some[0], array("out.nc", "mean").values[3], 1e-9);
  succeed("predict fit.nc --times dates.txt -o some.csv");
  EXPECT_THAT(text("some.csv"), HasSubstr("\n2001-02-30 00:00:00,"));
  expect_refusal("predict fit.nc --times 2001-02-31 -o some.nc", "2001-02-31", 2);
  expect_refusal("predict fit.nc --times 1 --horizon 2 -o some.nc", "not both");
  expect_refusal("predict fit.nc --horizon -1 -o some.nc", "--horizon");
  expect_refusal("predict fit.nc --times 0:1:1e-12 -o some.nc", "more than");
  expect_refusal("predict fit.nc -o fit.nc", "also an input");
}

TEST_F(Results, StackSeveralVariables) {
  Layout layout;
  layout.dimensions = {{"x", 9}};
  const RealMatrix data = bump(50, 18, 13);
  layout.quantities = {{"u", "m/s", {}}};
  save("uv.nc", layout, Timeline::regular(50), data.leftCols(9));
  {
    const netcdf::File file = netcdf::File::append(path("uv.nc"));
    const RealMatrix second = data.rightCols(9).transpose();
    file.add_variable("v", netcdf::Type::float64, {"time", "x"}).put_all(second.data());
  }
  succeed("fit uv.nc --variable data,v --rank 2 -o fit.nc", 3);
  EXPECT_NEAR(array("fit.nc", "mode_amplitude").values[13], 3, 0.05);
  succeed("predict fit.nc -o out.nc", 3);
  const Array mean = array("out.nc", "mean");
  EXPECT_THAT(mean.axes, ElementsAre("variable", "time", "x"));
  EXPECT_LT(distance(mean.values.tail(450), array("uv.nc", "v").values), 0.06);
}

TEST_F(Results, KeepATablesNamesAndTrajectoriesAsText) {
  const RealMatrix data = bump(1300, 3, 1);
  const std::string hostile = "</script><img src=x onerror=alert(1)>";
  std::string table = "time,trajectory,=1+1,\"a,b\"," + hostile + "\n";
  for (Index t = 0; t < data.rows(); ++t) {
    table += fmt::format("{},{},{},{},{}\n", t < 700 ? t : t - 700, t < 700 ? "first" : "@second",
                         data(t, 0), data(t, 1), data(t, 2));
  }
  put("runs.csv", table);
  succeed("fit runs.csv --rank 2 -o fit.nc", 2);
  EXPECT_THAT(array("fit.nc", "mode_real").axes, ElementsAre("trajectory", "mode", "channel"));

  succeed("predict fit.nc --no-bounds -o out.csv", 3);
  EXPECT_THAT(text("out.csv"),
              ::testing::StartsWith("time,trajectory,'=1+1,\"a,b\"," + hostile + "\n0,first,"));
  EXPECT_THAT(text("out.csv"), HasSubstr("\n0,'@second,"));
  EXPECT_LT(distance(values("out.csv"), data), 0.06);
  succeed("predict fit.nc -o out.nc", 2);
  EXPECT_THAT(dataset("out.nc:mean").timeline().starts, ElementsAre(0, 700));
  EXPECT_THAT(dataset("out.nc:mean").layout.trajectories, ElementsAre("first", "@second"));
  EXPECT_THAT(dataset("out.nc:mean").layout.channels, ElementsAre("=1+1", "a,b", hostile));
  EXPECT_LT(distance(array("out.nc", "mean").values, values("out.csv").transpose().reshaped()),
            1e-12);

  succeed("report fit.nc --title '<b>' -o report.html", 2);
  EXPECT_THAT(text("report.html"), HasSubstr("<h1>&lt;b&gt;</h1>"));
  EXPECT_THAT(text("report.html"), HasSubstr("&lt;/script&gt;&lt;img"));
  EXPECT_THAT(text("report.html"), Not(HasSubstr("<img")));
  expect_refusal("report fit.nc --channels c -o report.html", "no channel 'c'", 2);
}

TEST_F(Results, HoldComplexData) {
  succeed(
      "simulate waves --complex --rows 20 --frequency -0.2,0.1 --offset 2 --noise 0.01 -o z.npy");
  succeed("simulate waves --complex --rows 20 --frequency -0.2,0.1 --offset 2 --noise 0 -o z.nc");
  const auto fit = succeed("fit z.npy -o fit.nc", 2);
  expect_near(fit["modes"][0]["frequency"], -0.2);
  EXPECT_NEAR(array("fit.nc", "offset").values[0], 2, 0.01);
  succeed("predict fit.nc -o out.nc", 3);
  const Array mean = array("out.nc", "mean");
  EXPECT_THAT(mean.shape, ElementsAre(20, 100, 2));
  EXPECT_LT(distance(mean.values, array("z.nc", "data").values), 0.02);
  succeed("report fit.nc -o report.html");
}

TEST_F(Results, MayHoldNoMode) {
  succeed("simulate waves --rows 50 --times 50 --modes 0 --noise 1 -o noise.npy");
  const auto fit = succeed("fit noise.npy -o fit.nc", 2);
  EXPECT_EQ(fit["rank"], 0);
  EXPECT_TRUE(fit["modes"].empty());
  succeed("predict fit.nc --horizon 1 -o out.nc");
  EXPECT_NEAR(values("out.nc:upper").mean(), 1.96, 0.15);
  succeed("report fit.nc -o report.html");
  EXPECT_THAT(text("report.html"), HasSubstr("No mode stands above the noise"));
}

TEST_F(Results, ComeFromRanksWithoutRows) {
  succeed("simulate waves --rows 6 --times 50 --modes 1 --gaps 0.1 -o six.csv");
  const auto serial = succeed("fit six.csv --rank 2 --scale")["modes"][0]["frequency"];
  const auto parallel =
      succeed("fit six.csv --rank 2 --scale -o fit.nc", 8)["modes"][0]["frequency"];
  EXPECT_NEAR(parallel["mean"], serial["mean"], 0.3 * serial["sd"].get<double>());
  succeed("predict fit.nc -o out.nc", 8);
  EXPECT_THAT(array("out.nc", "mean").shape, ElementsAre(50, 6));
}

TEST_F(Results, OfDmdAndVmfRebuildTheData) {
  succeed(
      "simulate waves --rows 30 --times 40 --frequency 0.1 --growth -0.01 --noise 1e-6 -o w.npy");
  const RealMatrix data = values("w.npy");
  const auto dmd = succeed("dmd w.npy --rank 2 -o dmd.nc", 2);
  EXPECT_NEAR(dmd["modes"][0]["frequency"]["mean"], 0.1, 1e-6);
  EXPECT_LT(dmd["rmse"], 1e-5);
  EXPECT_LT(distance(array("dmd.nc", "mode_real").values, data.row(0).transpose()), 1e-4);

  EXPECT_EQ(succeed("vmf w.npy -o vmf.nc", 3)["rank"], 2);
  const RealMatrix temporal = array("vmf.nc", "temporal").values.reshaped(40, 2);
  const RealMatrix spatial = array("vmf.nc", "spatial").values.reshaped(30, 2);
  EXPECT_LT(distance(temporal * spatial.transpose(), data), 1e-4);
}

// Each file is a fit by the release that wrote format 2, beside that release's own prediction with
// --horizon 4 and its summary. Users hold such files, so these tests must never be changed to pass.
TEST_F(Results, OfFormatTwoPrintAndPredictTheSame) {
  for (const std::string name : {"steady", "additive"}) {
    SCOPED_TRACE(name);
    const std::string stored = STORED_RESULTS "/format_2_" + name;
    for (const std::string suffix : {".nc", ".json", "_mean.npy", "_upper.npy"}) {
      std::filesystem::copy_file(stored + suffix, path(name + suffix));
    }
    succeed("predict " + name + ".nc --horizon 4 -o out.npy", 2);
    EXPECT_LT(distance(values("out.npy"), values(name + "_mean.npy")), 1e-6);
    EXPECT_LT(distance(values("out_upper.npy"), values(name + "_upper.npy")), 1e-6);

    const nlohmann::json summary = succeed("summary " + name + ".nc").flatten();
    const nlohmann::json expected = nlohmann::json::parse(text(name + ".json")).flatten();
    for (const auto& [key, value] : expected.items()) {
      EXPECT_EQ(summary.value(key, nlohmann::json()), value) << key;
    }
    succeed("report " + name + ".nc -o report.html");
    EXPECT_THAT(text("report.html"), HasSubstr("Rank 2"));
  }
}

// format_2.nc is a short fit of five gappy rows, with a drifting mode and a forced background.
TEST_F(Results, OfFormatTwoStillOpen) {
  std::filesystem::copy_file(STORED_RESULTS "/format_2.nc", path("fit.nc"));
  EXPECT_THAT(run("summary fit.nc").out, HasSubstr("drifts by 4.9%"));
  const double rmse = succeed("summary fit.nc")["rmse"];

  succeed("predict fit.nc --horizon 3 -o out.nc", 2);
  const RealMatrix mean = values("out.nc:mean");
  const RealMatrix data = array("fit.nc", "observed_data/data").values.reshaped(60, 5);
  const auto seen = data.array().isFinite();
  const double squares = seen.select((mean.topRows(60) - data).array().square(), 0.0).sum();
  EXPECT_NEAR(std::sqrt(squares / seen.count()), rmse, 1e-9);
  EXPECT_LT(distance(mean.row(62), RealMatrix{{2.742, 2.636, 1.670, 1.153, 1.819}}), 1e-3);
  const RealMatrix half_width = values("out.nc:upper") - mean;
  EXPECT_NEAR(half_width.row(30).mean(), 0.137, 0.01);
  EXPECT_NEAR(half_width.row(62).mean(), 0.615, 0.05);

  succeed("predict fit.nc --series forces -o forces.nc");
  for (const std::string part : {"mean", "lower", "upper"}) {
    EXPECT_LT(distance(array("forces.nc", part).values, array("fit.nc", "force_" + part).values),
              1e-9);
  }
  succeed("report fit.nc -o report.html");
}

TEST_F(Results, OfMonthlyDataGoOnByTheCalendar) {
  const RealMatrix data = bump(24, 2, 0);
  const Layout layout = table_layout({"a", "b"}, parse_time_axis("days since 2022-01-01"));
  for (const auto& [shift, dates] :
       {std::pair{0, std::array{"2024-01-01", "2024-02-01", "2024-03-01"}},
        {-1, {"2023-12-31", "2024-01-31", "2024-02-29"}}}) {
    Timeline months = Timeline::regular(24);
    for (Index t = 0; t < 24; ++t) {
      months.times[t] =
          parse_time(layout.time, fmt::format("{}-{}", 2022 + t / 12, 1 + t % 12)) + shift;
    }
    save("months.csv", layout, months, data);
    succeed("fit months.csv --rank 2 --forcing none -o fit.nc");
    succeed("predict fit.nc --horizon 3 -o out.csv");
    for (const char* date : dates)
      EXPECT_THAT(text("out.csv"), HasSubstr(fmt::format("\n{},", date)));
  }
}

TEST_F(Results, FromALaterReleaseOrDamagedAreRefused) {
  succeed("simulate waves --rows 12 --modes 1 -o waves.nc");
  succeed("fit waves.nc -o fit.nc");
  expect_refusal("predict waves.nc -o out.nc", "not a result");
  put("cut.nc", text("fit.nc").substr(0, 20'000));
  expect_refusal("predict cut.nc -o out.nc", "cut.nc", 2);
  netcdf::File::append(path("fit.nc")).set("summary", "{\"modes\": 3");
  expect_refusal("summary fit.nc", "damaged");
  netcdf::File::append(path("fit.nc")).set("format_version", std::vector{4.0});
  expect_refusal("predict fit.nc -o out.nc", "format 4");
  netcdf::File::append(path("fit.nc")).set("format_version", std::vector{1.0});
  expect_refusal("summary fit.nc", "format 1, which no release wrote");
}

TEST_F(Results, OfAMillionRowsGiveASmallReport) {
  succeed("simulate waves --grid 1000x1000 --times 12 --frequency 0.1,0.3 -o big.npy", 2);
  succeed("fit big.npy --rank 4 -o fit.nc", 2);
  EXPECT_LT(succeed("report fit.nc -o report.html")["bytes"], 5'000'000);
  EXPECT_THAT(text("report.html"), HasSubstr("\"type\":\"map\""));
  EXPECT_THAT(text("report.html"), Not(HasSubstr(" src=")));
}

TEST_F(Results, OfSimulateAreTheSameInEveryFormatAndOnAnyRankCount) {
  const std::string waves = "simulate waves --grid 30x31 --gaps 0.1 --smoothing 1 -o ";
  succeed(waves + "serial.npy");
  for (const std::string name : {"a.npy", "a.nc", "a.csv"}) {
    succeed(waves + name, 3);
    EXPECT_EQ(distance(values(name), values("serial.npy")), 0) << name;
  }
}

}  // namespace
}  // namespace bayesdyn::test
