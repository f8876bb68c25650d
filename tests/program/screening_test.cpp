#include "dmd/signals.hpp"
#include "program/program.hpp"

namespace bayesdyn::test {
namespace {

using Screening = Program;

TEST_F(Screening, OutliersAreListedStoredAndReplacedInTheCleanedSeries) {
  const RealMatrix truth = tones({{0.07}}, steps(150), 4).array() + 5;
  const RealMatrix clean = with_noise(truth, 0.1);
  RealMatrix dirty = clean;
  dirty(40, 0) = 99;
  dirty(7, 3) = 20;
  dirty(90, 1) = gap;
  save("data.csv", table_layout({"a", "b", "c", "d"}, {}), Timeline::regular(150), dirty);
  for (const int ranks : {1, 3}) {
    const auto summary = succeed("fit data.csv --drop-columns c -o fit.nc", ranks);
    EXPECT_EQ(summary["outliers"]["count"], 2);
    EXPECT_EQ(summary["outliers"]["positions"][1]["name"], "d");
    EXPECT_EQ(summary["outliers"]["positions"][1]["time"], 7);
    EXPECT_NEAR(summary["data"]["variables"][0]["noise"], 0.1, 0.01);
    EXPECT_THAT(array("fit.nc", "outliers/row").values, testing::ElementsAre(0, 2));
    EXPECT_THAT(array("fit.nc", "outliers/snapshot").values, testing::ElementsAre(40, 7));

    succeed("predict fit.nc --horizon 3 --keep-observed data.csv -o cleaned.nc", ranks);
    const RealMatrix changes =
        values("cleaned.nc:mean").topRows(150) - clean(Eigen::indexing::all, {0, 1, 3});
    EXPECT_EQ((changes.array().abs() > 1e-9).count(), 3);
    EXPECT_LT(changes.cwiseAbs().maxCoeff(), 0.4);
    EXPECT_EQ(((values("cleaned.nc:upper") - values("cleaned.nc:lower")).array() > 0).count(),
              3 + 9);
  }
  EXPECT_THAT(run("summary fit.nc").out, testing::HasSubstr("2 outliers"));
  EXPECT_EQ(succeed("fit data.csv --outliers keep")["outliers"]["count"], 0);
  save("short.csv", table_layout({"a", "b", "c", "d"}, {}), Timeline::regular(100),
       dirty.topRows(100));
  expect_refusal("predict fit.nc --keep-observed short.csv -o other.nc", "other rows or times", 2);
  expect_refusal("predict fit.nc --keep-observed data.csv --times 3 -o other.nc",
                 "neither --times");
}

TEST_F(Screening, AStoredResultPredictsAsTheLibraryDoes) {
  // A seasonal field with a hole, zeros, and noise that follows the season.
  const Eigen::ArrayXXd season = (steps(240).array() * std::numbers::pi / 6).cos().replicate(1, 60);
  RealMatrix anomalies = Random(1).normal_matrix(240, 60);
  for (Index d = 1; d < 60; ++d)
    anomalies.col(d) = 0.9 * anomalies.col(d - 1) + 0.4 * anomalies.col(d);
  RealMatrix rain = (3 * season + (0.5 + 0.3 * season) * anomalies.array()).exp();
  rain = (rain.array() < 0.035).select(0.0, rain);
  rain.block(100, 20, 20, 5).setConstant(gap);
  Layout layout = table_layout({}, {});
  layout.dimensions = {{"x", 60}};
  save("rain.nc", layout, Timeline::regular(240), rain);
  const Fit<double> result = fit_shared(rain, {.transform = Transform::log});
  ASSERT_GT(result.rows.fill_corrections.size(), 0);
  ASSERT_GT(result.rows.noise_harmonics.size(), 0);
  const Band<double> band = predict_all(result, Timeline::regular(252));

  EXPECT_EQ(succeed("fit rain.nc --transform log -o fit.nc")["transform"], "log");
  succeed("predict fit.nc --horizon 12 -o band.nc", 2);
  EXPECT_LT(distance(values("band.nc:lower"), band.lower), 1e-6);
  EXPECT_LT(distance(values("band.nc:upper"), band.upper), 1e-6);
  expect_refusal("fit rain.nc --transform logit -o other.nc", "from 0 to 1, but row 1, snapshot 1",
                 2);
}

}  // namespace
}  // namespace bayesdyn::test
