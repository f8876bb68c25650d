#include "bayesdyn/linalg/dense.hpp"
#include "dmd/forced/borrowed_masks.hpp"
#include "dmd/signals.hpp"

namespace bayesdyn::test {
namespace {

using forced::GapMask;

// Red in time, with a Matérn-like covariance between the rows of a square grid.
RealMatrix compute_grid_covariance(Index side) {
  return RealMatrix::NullaryExpr(side * side, side * side, [&](Index i, Index j) {
    const double distance = std::hypot(i / side - j / side, i % side - j % side) / 3;
    return (1 + distance) * std::exp(-distance) + (i == j ? 1e-4 : 0);
  });
}

RealMatrix draw_red_field(const RealMatrix& covariance, Index time_count) {
  RealMatrix values =
      Random(1).normal_matrix(time_count, covariance.rows()) * cholesky(covariance)->transpose();
  for (Index t = 1; t < time_count; ++t)
    values.row(t) = 0.6 * values.row(t - 1) + 0.8 * values.row(t);
  return values;
}

TEST(FillRegression, FillsAHoleInAComplexFieldOfLowRank) {
  const ComplexMatrix truth =
      Random(1).normal_matrix<Complex>(60, 5) * Random(2).normal_matrix<Complex>(5, 30);
  GapMask is_hidden = GapMask::Constant(60, 30, false);
  is_hidden.block(20, 10, 15, 8).setConstant(true);
  const forced::FilledRows<Complex> rows{is_hidden.select(Complex(0), with_noise(truth, 1e-3)),
                                         is_hidden, Indices::Zero(30)};
  forced::FillRegression<Complex> regression(rows);
  for (int step = 0; step < 3; ++step) regression.run_step();
  // The field has rank 5, so the least-squares prediction from the visible rows is exact.
  EXPECT_LT((regression.get_sample_values() - truth).cwiseAbs().maxCoeff(), 0.01);
  EXPECT_LT((regression.refine_rows(rows) - regression.get_sample_values()).cwiseAbs().maxCoeff(),
            1e-9);
}

TEST(BorrowedMasks, KeepTheShapeOfAHole) {
  GapMask is_missing = GapMask::Constant(200, 20, false);
  is_missing.block(50, 5, 10, 6).setConstant(true);
  const GapMask is_hidden = forced::borrow_gap_mask(is_missing, Random(1));
  EXPECT_FALSE((is_hidden && is_missing).any());
  EXPECT_EQ(is_hidden.count(), 6 * is_hidden.middleCols(5, 6).rowwise().all().count());
  EXPECT_GT(is_hidden.count(), 3 * is_missing.count());
  EXPECT_GT(forced::compute_mean_gap_length(is_hidden), 8);
}

TEST(FillsMpi, AHoleGetsNearlyTheErrorOfTheTrueCovarianceAndBandsThatHold) {
  constexpr Index side = 12;
  const RealMatrix covariance = compute_grid_covariance(side);
  const RealMatrix truth = draw_red_field(covariance, 400);
  std::vector<Index> hidden;
  std::vector<Index> visible;
  for (Index d = 0; d < side * side; ++d)
    (std::abs(d / side - 5) <= 1 && std::abs(d % side - 5) <= 2 ? hidden : visible).push_back(d);
  const auto hole = Eigen::seqN(100, 50);
  RealMatrix values = truth;
  values(hole, hidden).setConstant(gap);
  const RealMatrix gain = cholesky_solve<double>(*cholesky<double>(covariance(visible, visible)),
                                                 covariance(visible, hidden));
  const double oracle_error = (truth(hole, visible) * gain - truth(hole, hidden)).norm();

  for (const Timeline& timeline : {Timeline::regular(400), Timeline{steps(400), {0, 200}}}) {
    SCOPED_TRACE(timeline.trajectories());
    const Band<double> band = predict_all(fit_shared(values, {}, timeline), timeline);
    EXPECT_LT((band.mean - truth)(hole, hidden).norm(), 1.3 * oracle_error);
    EXPECT_NEAR(coverage(band, truth, values.array().isNaN()), 0.95, 0.04);
  }
}

}  // namespace
}  // namespace bayesdyn::test
