#include "bayesdyn/data/reduced.hpp"
#include "data/subsample.hpp"
#include "support/snapshots.hpp"

namespace bayesdyn::test {
namespace {

using testing::HasSubstr;

TEST(Timeline, TheStepIgnoresMissingSnapshotsAndAveragesMonths) {
  EXPECT_EQ((Timeline{RealVector{{0, 2, 4, 10, 12}}}.step()), 2);
  EXPECT_EQ((Timeline{RealVector{{0, 31, 59, 90, 120}}}.step()), 30);
  const Timeline longer = Timeline{RealVector{{0, 1, 5, 6, 7}}, {0, 2}}.extended(1);
  EXPECT_EQ(longer.times, (RealVector{{0, 1, 2, 5, 6, 7, 8}}));
  EXPECT_EQ(longer.starts, (std::vector<Index>{0, 3}));
}

TEST(Series, TrajectoriesBecomeSeriesOnTheirOwnElapsedTime) {
  const RealMatrix values = RealVector{{1, 2, 3, 4, 5}};
  const auto data = snapshots_from(Comm(), values, {RealVector{{10, 11, 12, 50, 52}}, {0, 3}});
  const Series<double> series(Comm(), data, RowScaling::none);
  RealMatrix buffer;
  const RealMatrix read = series.read(0, 2, buffer);
  EXPECT_EQ(series.elapsed(), (RealVector{{0, 1, 2}}));
  EXPECT_EQ(read.col(0), (RealVector{{1, 2, 3}}));
  EXPECT_EQ(read(0, 1), 4);
  EXPECT_TRUE(is_gap(read(1, 1)));
  EXPECT_EQ(read(2, 1), 5);
}

// Complete rows, two common patterns, scattered gaps, land, and a snapshot that is wholly missing.
void check_second_moments(double gappy_row_memory) {
  constexpr Index times = 20;
  RealMatrix values = Random(1).normal_matrix(times, 9000);
  values.leftCols(5000) = with_gaps<double>(values.leftCols(5000), 0.4);
  values.block(2, 5000, 3, 500).setConstant(gap);
  values.block(9, 5500, 1, 500).setConstant(gap);
  values.rightCols(2000).setConstant(gap);
  values.row(6).setConstant(gap);
  Snapshots<double> data = shared_out(values);
  data.gappy_row_memory = gappy_row_memory;
  Series<double> series(world(), data, RowScaling::none);
  const Reduced<double> reduced = reduce(world(), series, 3);

  std::vector<Index> kept;
  for (Index t = 0; t < times; ++t) {
    if (t != 6) kept.push_back(t);
  }
  RealMatrix expected = values(kept, Eigen::indexing::all);
  RealMatrix expected_counts = RealMatrix::Zero(times - 1, 1);
  Mask::take_from(expected).add_over_series(RealMatrix::Ones(9000, 1), expected_counts);
  RealMatrix gram = RealMatrix::Zero(times - 1, times - 1);
  RealMatrix counts = RealMatrix::Zero(times - 1, 1);
  Index columns = 0;
  reduced.for_each_block([&](const ObservedBlock<double>& block) {
    gram += block.values * block.values.transpose();
    block.mask.add_over_series(block.counts, counts);
    columns += block.mask.is_complete() ? 0 : block.values.cols();
  });
  reduced.holders.sum_in_place(gram);
  reduced.holders.sum_in_place(counts);
  EXPECT_LT(relative_error<double>(gram, expected * expected.transpose()), 1e-13);
  EXPECT_LT(relative_error(counts, expected_counts), 1e-13);
  EXPECT_EQ(reduced.series, 7000);
  EXPECT_EQ(series.elapsed()[6], 7);
  EXPECT_EQ(reduced.entries(), expected_counts.sum());
  double held_bytes = 0;
  for (const GappyBatch<double>& batch : reduced.gappy)
    held_bytes += static_cast<double>(batch.values.size() * sizeof(double));
  EXPECT_LE(held_bytes, gappy_row_memory);
  if (gappy_row_memory < infinity) return;
  EXPECT_LT(reduced.gappy_columns, 5200);
  EXPECT_NEAR(columns, static_cast<double>(reduced.gappy_columns) / world().size(), 1);
}

TEST(ReduceMpi, KeepsEverySecondMomentWhileCollapsingAndBalancing) {
  check_second_moments(infinity);
}

TEST(ReduceMpi, StreamsGappyRowsBeyondTheMemoryLimit) {
  for (const double bytes : {0.0, 1e5}) check_second_moments(bytes);
}

TEST(ReduceMpi, ASubsampleHasItsShareOfTheSeriesAndTheirEnergy) {
  RealMatrix values = Random(1).normal_matrix(40, 6000);
  values.leftCols(4000) = with_gaps<double>(values.leftCols(4000), 0.4);
  Series<double> series(world(), shared_out(values), RowScaling::none);
  const Reduced<double> sample = subsample_series(reduce(world(), series, 3), 4).value();
  EXPECT_NEAR(sample.series, 1500, 3);
  EXPECT_NEAR(sample.entries() / 40, 500 + 0.6 * 1000, 10);
  EXPECT_NEAR(sample.energy / sample.entries(), 1, 0.02);
}

std::string reduce_error(const RealMatrix& values, const RealVector& weights = {}) {
  return input_error_of([&] {
    Snapshots<double> data = shared_out(values);
    if (weights.size() > 0) data.weights = weights.segment(data.range.first, data.range.count);
    Series<double> series(world(), data, RowScaling::none);
    reduce(world(), series, 1);
  });
}

TEST(ReduceMpi, BadValuesAreNamedOnEveryRank) {
  RealMatrix values = RealMatrix::Ones(5, 7);
  EXPECT_THAT(reduce_error(values.topRows(2)), HasSubstr("at least 3 snapshots"));
  EXPECT_THAT(reduce_error(values * gap), HasSubstr("no observed values"));
  EXPECT_THAT(reduce_error(values * 0), HasSubstr("every observed value is zero"));
  EXPECT_THAT(reduce_error(values * 1e200), HasSubstr("above the limit"));
  EXPECT_THAT(reduce_error(values, RealVector{{1, 1, 1, 1, 1, 1, -2}}),
              HasSubstr("row 7 has the weight -2"));
  values(3, 6) = -infinity;
  EXPECT_THAT(reduce_error(values), HasSubstr("row 7, snapshot 4 is infinite"));
}

}  // namespace
}  // namespace bayesdyn::test
