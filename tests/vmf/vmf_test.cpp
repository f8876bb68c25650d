#include "bayesdyn/linalg/hermitian_batch.hpp"
#include "support/snapshots.hpp"
#include "vmf/variational.hpp"

namespace bayesdyn::test {
namespace {

template <class S>
Matrix<S> rank_three(Index times, Index rows) {
  Random random(rows);
  const Matrix<S> temporal =
      random.normal_matrix<S>(times, 3) * RealVector{{3, 1.5, 0.7}}.asDiagonal();
  return temporal * random.normal_matrix<S>(3, rows);
}

template <class S>
Matrix<S> noisy(const Matrix<S>& values) {
  return values + 0.3 * Random(8).normal_matrix<S>(values.rows(), values.cols());
}

template <class S>
class VmfMpi : public testing::Test {};
TYPED_TEST_SUITE(VmfMpi, Scalars, );

TYPED_TEST(VmfMpi, IterationFromARandomStartReachesTheClosedFormOptimum) {
  using S = TypeParam;
  for (const Index rows : {15, 120}) {
    const Snapshots<S> data = shared_out(noisy(rank_three<S>(40, rows)));
    Series<S> series(world(), data, RowScaling::none);
    const Reduced<S> reduced = reduce(world(), series, 5);
    const VmfSolution<S> optimum = solve_vmf(reduced, {});
    EXPECT_EQ(optimum.state.rank(), 3);

    const Matrix<S>& factor = reduced.complete.factor;
    VmfState<S> state{factor * Random(1).normal_matrix<S>(factor.cols(), 5) / std::sqrt(rows),
                      RealMatrix::Zero(40, packed_size<S>(5)), -infinity, RealVector::Ones(5),
                      0.01};
    double free_energy = infinity;
    for (int iteration = 0; iteration < 300; ++iteration) {
      const double next = vmf_step(reduced, state);
      EXPECT_LE(next, free_energy + 1e-9);
      free_energy = next;
    }
    EXPECT_NEAR(free_energy, optimum.free_energy[0], 1e-7);
    EXPECT_NEAR(state.variance, optimum.state.variance, 1e-8);
    EXPECT_LT(relative_error<double>(state.prior_variances, optimum.state.prior_variances), 1e-7);
    EXPECT_LT(relative_error<S>(state.temporal * state.temporal.adjoint(),
                                optimum.state.temporal * optimum.state.temporal.adjoint()),
              1e-7);
  }
}

TYPED_TEST(VmfMpi, WithGapsFreeEnergyFallsAndHiddenValuesAreRecovered) {
  using S = TypeParam;
  const Matrix<S> truth = rank_three<S>(40, 1800);
  Matrix<S> values = with_gaps(noisy(truth), 0.4);
  values.col(0).setConstant(gap);
  values.row(39).setConstant(gap);
  const Factorisation<S> found = factorise(world(), shared_out(values));
  EXPECT_TRUE(found.converged);
  EXPECT_TRUE(std::is_sorted(found.free_energy.rbegin(), found.free_energy.rend()));
  EXPECT_EQ(found.temporal.cols(), 3);
  EXPECT_NEAR(found.noise, 0.3, 0.006);
  const Matrix<S> fitted = found.temporal * world().gather_columns(found.spatial);
  EXPECT_LT(relative_error<S>(fitted.topRightCorner(39, 1799), truth.topRightCorner(39, 1799)),
            0.045);
  EXPECT_TRUE(is_gap(fitted(0, 0)) && is_gap(fitted(39, 1)));
}

TYPED_TEST(VmfMpi, NoiseHasNoComponents) {
  const auto found = factorise(world(), shared_out(Random(2).normal_matrix<TypeParam>(50, 50)));
  EXPECT_EQ(found.temporal.cols(), 0);
  EXPECT_NEAR(found.noise, 1, 0.05);
}

}  // namespace
}  // namespace bayesdyn::test
