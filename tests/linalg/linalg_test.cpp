#include <Eigen/Eigenvalues>
#include <numbers>

#include "bayesdyn/core/random.hpp"
#include "bayesdyn/linalg/column_sum.hpp"
#include "bayesdyn/linalg/distributed_eigen.hpp"
#include "bayesdyn/linalg/hermitian_batch.hpp"
#include "bayesdyn/linalg/leading.hpp"
#include "bayesdyn/linalg/masked_product.hpp"
#include "bayesdyn/linalg/maximise.hpp"
#include "bayesdyn/linalg/periodogram.hpp"
#include "bayesdyn/parallel/partition.hpp"
#include "linalg/envelope.hpp"
#include "linalg/partial_eigen.hpp"
#include "support/support.hpp"

namespace bayesdyn::test {
namespace {

template <class S>
class LinalgMpi : public testing::Test {};
TYPED_TEST_SUITE(LinalgMpi, Scalars, );

TYPED_TEST(LinalgMpi, LeadingEigenpairsAreThePlantedOnes) {
  using M = Matrix<TypeParam>;
  const M axes = thin_qr(Random(1).normal_matrix<TypeParam>(30, 30)).q;
  const RealVector expected = RealVector::LinSpaced(30, 30, 1);
  const M a = axes * expected.asDiagonal() * axes.adjoint();
  EXPECT_LT(relative_error<double>(compute_eigenvalues(a), expected), 1e-13);
  for (const Index count : {1, 7, 30}) {
    const auto [values, vectors] = compute_leading_eigenpairs(a, count);
    EXPECT_LT(relative_error<double>(values, expected.head(count)), 1e-13);
    EXPECT_LT(relative_error<double>(M(axes.adjoint() * vectors).cwiseAbs(),
                                     RealMatrix::Identity(30, count)),
              1e-11);
  }
}

TYPED_TEST(LinalgMpi, AnEnvelopeMatrixSolvesAsItsDenseFormDoes) {
  using M = Matrix<TypeParam>;
  const std::vector<Index> first_columns{0, 0, 0, 1, 4, 4, 4, 4, 4, 4, 5, 9, 12};
  const Index size = std::ssize(first_columns);
  M dense = Random(1).normal_matrix<TypeParam>(size, size);
  EnvelopeMatrix<TypeParam> envelope(first_columns);
  for (Index i = 0; i < size; ++i) {
    dense(i, i) = 12;
    dense.row(i).head(first_columns[i]).setZero();
    for (Index j = first_columns[i]; j <= i; ++j) envelope[i, j] = dense(i, j);
  }
  dense = M(dense.template selfadjointView<Eigen::Lower>());
  const Vector<TypeParam> expected = Random(2).normal_matrix<TypeParam>(size, 1);
  Vector<TypeParam> solution = dense * expected;
  envelope.factorize();
  envelope.solve_lower(solution);
  envelope.solve_adjoint(solution);
  EXPECT_LT(relative_error<TypeParam>(solution, expected), 1e-13);
}

TYPED_TEST(LinalgMpi, ScalapackAgreesWithEigen) {
  using M = Matrix<TypeParam>;
  for (const Index n : {1, 20, 40, 97}) {
    const M root = Random(n).normal_matrix<TypeParam>(n, n);
    const M a = root * root.adjoint();
    const auto [values, vectors] = scalapack_eigen(world(), a);
    const RealVector expected =
        Eigen::SelfAdjointEigenSolver<M>(a, Eigen::EigenvaluesOnly).eigenvalues().reverse();
    EXPECT_LT(relative_error<double>(values, expected), 1e-12);
    EXPECT_LT(relative_error<TypeParam>(a * vectors, vectors * values.asDiagonal()), 1e-12);
    EXPECT_LT(relative_error<TypeParam>(vectors.adjoint() * vectors, M::Identity(n, n)), 1e-12);
  }
}

template <class S>
Spectrum<S> spectrum_of_shares(const Matrix<S>& columns, Route route) {
  const RowRange mine = even_share(world(), columns.cols());
  ColumnSum<S> sum(columns.rows(), route);
  for (Index j = mine.first; j < mine.end(); j += 7)
    sum.add(columns.middleCols(j, std::min<Index>(7, mine.end() - j)));
  return std::move(sum).spectrum(world());
}

TYPED_TEST(LinalgMpi, ColumnSumFactorsTheGramMatrixOnEitherSide) {
  for (const Route route : {Route::gram, Route::qr}) {
    for (const Index count : {2, 12, 13, 400}) {
      const auto columns = Random(count).normal_matrix<TypeParam>(12, count);
      const auto spectrum = spectrum_of_shares(columns, route);
      EXPECT_EQ(spectrum.count, count);
      EXPECT_EQ(spectrum.factor.cols(), std::min<Index>(count, 12));
      EXPECT_LT(relative_error<TypeParam>(spectrum.factor * spectrum.factor.adjoint(),
                                          columns * columns.adjoint()),
                1e-13);
    }
  }
}

TEST(ColumnSumMpi, QrResolvesWhatTheGramMatrixLoses) {
  Random random(2);
  const RealVector singular_values{{1, 1e-6, 1e-12}};
  const RealMatrix left = thin_qr(random.normal_matrix(8, 3)).q * singular_values.asDiagonal();
  const RealMatrix columns = left * thin_qr(random.normal_matrix(300, 3)).q.transpose();
  EXPECT_TRUE(spectrum_of_shares(columns, Route::gram).needs_qr(2));
  EXPECT_NEAR(std::sqrt(spectrum_of_shares(columns, Route::qr).energies[2]), 1e-12, 1e-15);
}

TEST(ColumnSumMpi, ALongRecordGoesThroughScalapack) {
  const RealMatrix columns = Random(3).normal_matrix(scalapack_order + 50, scalapack_order);
  const Spectrum<double> spectrum = spectrum_of_shares(columns, Route::gram);
  const RealMatrix probe = Random(4).normal_matrix(columns.rows(), 2);
  EXPECT_LT(
      relative_error<double>(spectrum.factor * RealMatrix(spectrum.factor.transpose() * probe),
                             columns * RealMatrix(columns.transpose() * probe)),
      1e-11);
}

TEST(ColumnSumMpi, AWideFactorHasItsLeadingColumnsInOrder) {
  constexpr Index times = most_ordered_columns + 20;
  Random random(6);
  const RealMatrix probe = random.normal_matrix(times, 2);
  for (const Index count : {times - 10, times + 200}) {
    // The weakest stands a tenth above the noise's largest singular value.
    const RealVector sizes = std::sqrt(times) * RealVector{{1000, 10, 1.6}};
    const RealMatrix left = thin_qr(random.normal_matrix(times, 3)).q * sizes.asDiagonal();
    const RealMatrix columns = left * thin_qr(random.normal_matrix(count, 3)).q.transpose() +
                               random.normal_matrix(times, count);
    const auto gram_times = [](const RealMatrix& factor, const RealMatrix& x) -> RealMatrix {
      return factor * RealMatrix(factor.transpose() * x);
    };
    const Spectrum<double> spectrum = spectrum_of_shares(columns, Route::gram);
    EXPECT_LT(relative_error(gram_times(spectrum.factor, probe), gram_times(columns, probe)),
              1e-11);
    for (Index k = 0; k < 3; ++k) {
      const RealMatrix vector = spectrum.factor.col(k);
      EXPECT_GT(spectrum.energies[k], sizes[k] * sizes[k] * 0.99);
      EXPECT_LT(relative_error<double>(gram_times(columns, vector), spectrum.energies[k] * vector),
                k < 2 ? 1e-8 : 1e-2);
    }
  }
}

TYPED_TEST(LinalgMpi, TheLeadingPartHoldsAllOfAMatrixOfLowRank) {
  using M = Matrix<TypeParam>;
  M a = M::Zero(50, 2 * most_leading_columns);
  a.leftCols(3) = Random(8).normal_matrix<TypeParam>(50, 3);
  a.col(2) *= 1e-9;
  const RowRange share = even_share(world(), a.cols());
  M rest = a.middleCols(share.first, share.count);
  const M leading = take_leading(world(), rest, a.cols());
  EXPECT_LT(relative_error<TypeParam>(leading * leading.adjoint(), a * a.adjoint()), 1e-13);
  EXPECT_LT(rest.norm(), 1e-12 * a.norm());
}

TEST(MaskedProduct, EqualsTheDenseOne) {
  Random random(7);
  for (const Index times : {20, 64, 133, 203}) {
    const RealMatrix ones = (random.normal_matrix(times, 70).array() > -0.5).cast<double>();
    for (const bool transposed : {false, true}) {
      const RealMatrix mask = transposed ? ones.transpose() : ones;
      const RealMatrix x = random.normal_matrix(mask.cols(), 21);
      RealMatrix sums = random.normal_matrix(mask.rows(), 21);
      const RealMatrix expected = sums + mask * x;
      add_masked_product(ones, transposed, x, sums);
      EXPECT_LT(relative_error(sums, expected), 1e-14);
    }
  }
}

template <class S>
class Linalg : public testing::Test {};
TYPED_TEST_SUITE(Linalg, Scalars, );

TYPED_TEST(Linalg, BatchedFactorsMatchDenseOnes) {
  using S = TypeParam;
  Random random(5);
  const Matrix<S> a = random.normal_matrix<S>(30, 4);
  const Matrix<S> b = random.normal_matrix<S>(30, 4);
  const Matrix<S> x = random.normal_matrix<S>(30, 4);
  const Matrix<S> m = random.normal_matrix<S>(3, 4);
  const RealMatrix packed = packed_outer(a) + packed_outer(b);
  const PrecisionBatch<S> batch(packed, 4);
  double form = 0;
  for (Index i = 0; i < 30; ++i) {
    const Matrix<S> sum =
        a.row(i).transpose() * a.row(i).conjugate() + b.row(i).transpose() * b.row(i).conjugate();
    const Matrix<S> precision = Matrix<S>::Identity(4, 4) + sum;
    const Matrix<S> vector = x.row(i).transpose();
    const Matrix<S> inverse = hermitian_power(precision, -1, 0);
    EXPECT_NEAR(batch.log_determinants()[i], hermitian_eigen(precision).values.array().log().sum(),
                1e-12);
    EXPECT_LT(relative_error<S>(batch.solve(x).row(i).transpose(), inverse * vector), 1e-12);
    EXPECT_LT(relative_error(unpack<S>(batch.covariances().row(i), 4), inverse), 1e-12);
    EXPECT_LT(relative_error<S>(packed_apply(packed, x).row(i).transpose(), sum * vector), 1e-12);
    EXPECT_LT(relative_error<S>(unpack<S>(packed_congruence(packed, m).row(i), 3),
                                Matrix<S>(m * sum) * m.adjoint()),
              1e-12);
    form += std::real(vector.col(0).dot(Matrix<S>(precision * vector).col(0)));
  }
  EXPECT_NEAR(batch.quadratic_form(x), form, 1e-10 * form);
}

TYPED_TEST(Linalg, PeriodogramMatchesTheDirectSum) {
  std::vector<Index> positions(400);
  for (Index t = 0; t < 400; ++t) positions[t] = 3 + t + t / 7;
  const RealVector taper = RealVector::LinSpaced(90, 1, 0.2);
  for (const Index count : {3, 11, 20}) {
    const auto columns = Random(6).normal_matrix<TypeParam>(400, count);
    // These give sizes of 1, 5 and 3 times a power of two, odd and even.
    for (const double oversampling : {1.2, 1.5, 1.8, 2.0, 3.0, 3.5}) {
      const RealVector power =
          Periodogram<TypeParam>(columns, positions).power(taper, oversampling);
      for (Index k = 0; k < power.size(); k += 7) {
        ComplexVector wave(90);
        for (Index t = 0; t < 90; ++t) {
          wave[t] = std::polar(taper[t], -2 * std::numbers::pi * k * positions[t] / power.size());
        }
        EXPECT_NEAR(power[k], (wave.transpose() * columns.topRows(90)).squaredNorm(), 1e-9);
      }
    }
  }
}

Evaluation rosenbrock(const RealVector& x) {
  const RealVector residual{{10 * (x[1] - x[0] * x[0]), 1 - x[0]}};
  const RealMatrix jacobian{{-20 * x[0], 10}, {-1, 0}};
  return {-residual.squaredNorm() / 2, -jacobian.transpose() * residual,
          jacobian.transpose() * jacobian};
}

TEST(Maximise, FollowsACurvedValleyAndStopsAtABound) {
  const RealVector start{{-1.2, 1}};
  Box box{RealVector::Constant(2, -5), RealVector::Constant(2, 5)};
  MaximiseOptions options{.tolerance = 1e-14, .max_evaluations = 300};
  EXPECT_LT(
      relative_error<double>(maximise(rosenbrock, start, box, options).point, RealVector::Ones(2)),
      1e-5);
  box.upper[0] = 0.5;
  options.initial_curvature = RealMatrix::Identity(2, 2);
  EXPECT_LT(relative_error<double>(maximise(rosenbrock, start, box, options).point,
                                   RealVector{{0.5, 0.25}}),
            1e-5);
}

}  // namespace
}  // namespace bayesdyn::test
