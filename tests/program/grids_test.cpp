#include <numbers>

#include "io/netcdf.hpp"
#include "program/program.hpp"

namespace bayesdyn::test {
namespace {

using ::testing::HasSubstr;

// Times × rows, with a period of 12 snapshots.
RealMatrix make_wave(Index time_count, Index row_count) {
  return RealMatrix::NullaryExpr(time_count, row_count, [](Index t, Index row) {
    return std::cos(std::numbers::pi * static_cast<double>(t) / 6 + static_cast<double>(row)) +
           1e-3 * std::sin(static_cast<double>(t * t * (row + 2)));
  });
}

TEST_F(Program, StaggeredGridsPassThroughEveryCommand) {
  Layout layout;
  layout.grids = {{{{"yu", 2}, {"xu", 4}}, 0}, {{{"yv", 3}, {"xv", 3}}, 2}};
  layout.dimensions = {{"yu", 2}, {"xu", 4}, {"yv", 3}, {"xv", 3}};
  layout.quantities = {{"u", "m/s", {}}, {"v", "cm/s", {}}};
  const RealMatrix wave = make_wave(48, 17);
  save("uv.nc", layout, Timeline::regular(48), wave);
  for (const int ranks : {1, 2, 3}) {
    EXPECT_EQ(succeed("fit uv.nc --variable data_u,data_v -o fit.nc", ranks)["data"]["rows"], 17);
    succeed("predict fit.nc -o out.nc", ranks);
    EXPECT_EQ(array("out.nc", "mean_data_v").axes, (std::vector<std::string>{"yv", "xv", "time"}));
    EXPECT_LT(distance(values("out.nc:mean_data_u"), wave.leftCols(8)), 0.01);
    EXPECT_LT(distance(values("out.nc:mean_data_v"), wave.rightCols(9)), 0.01);
  }
  succeed("predict fit.nc -o out.npy", 2);
  EXPECT_LT(distance(values("out.npy"), wave), 0.01);
  succeed("predict fit.nc -o out.pvd", 3);
  const RealMatrix on_points = values("out.pvd:data_v_mean");
  EXPECT_TRUE(on_points.leftCols(8).array().isNaN().all());
  EXPECT_LT(distance(on_points.rightCols(9), wave.rightCols(9)), 0.01);
  succeed("export fit.nc -o modes.vtu");
  EXPECT_THAT(text("modes.vtu"), HasSubstr("data_v_mode_1_real"));
  expect_refusal("export fit.nc -o modes.vti", "end its name in .vtu", 2);
  succeed("report fit.nc -o fit.html");
  EXPECT_THAT(text("fit.html"), HasSubstr("xv (index)"));
}

TEST_F(Program, APointCloudIsDrawnAndExported) {
  const RealMatrix wave = make_wave(24, 12);
  for (Index t = 0; t < wave.rows(); ++t) {
    std::string table = "x [mm],y [mm],<u>\n";
    for (Index p = 0; p < wave.cols(); ++p)
      table += fmt::format("{},{},{}\n", p % 4, p * p % 7, wave(t, p));
    put(fmt::format("piv{}.csv", t), table);
  }
  succeed("fit piv*.csv -o fit.nc", 2);
  succeed("report fit.nc -o fit.html");
  EXPECT_THAT(text("fit.html"), HasSubstr("y (mm)"));
  succeed("predict fit.nc -o out.pvd", 2);
  succeed("dmd out.pvd --variable mean --rank 2 -o dmd.nc");
  EXPECT_EQ(array("dmd.nc", "y").values[5], 4);
  EXPECT_NEAR(array("dmd.nc", "frequency").values[0], 1.0 / 12, 1e-3);
  EXPECT_GT(succeed("export dmd.nc -o modes.vtu")["bytes"], 4 * 12 * 8);
}

TEST_F(Program, DatesInMonthsOrYearsAreStoredInDays) {
  std::string table = "time (months since 2000-01-01),x\n";
  const RealMatrix wave = make_wave(36, 1);
  for (Index t = 0; t < wave.rows(); ++t) table += fmt::format("{},{}\n", t, wave(t, 0));
  put("monthly.csv", table);
  for (const std::string unit : {"months", "years"}) {
    succeed("fit monthly.csv -o fit.nc --time-unit " + unit);
    succeed("predict fit.nc --horizon 2 -o out.nc");
    EXPECT_EQ(netcdf::File::open(path("out.nc")).variable("time").text("units"),
              "days since 2000-01-01");
    EXPECT_NEAR(array("out.nc", "time").values[37], 366 + 2 * 365 + 31, 1e-9);
    EXPECT_NEAR(values("out.nc:mean")(37, 0), std::cos(37 * std::numbers::pi / 6), 0.01);
  }
}

}  // namespace
}  // namespace bayesdyn::test
