#include "time_series/lag_regression.hpp"

#include <numbers>

#include "bayesdyn/linalg/dense.hpp"
#include "support/processes.hpp"
#include "time_series/imputation.hpp"
#include "time_series/observed_regression.hpp"
#include "time_series/significance.hpp"

namespace bayesdyn::test {
namespace {

template <class S>
Matrix<S> build_lag_matrix(const Matrix<S>& x, const std::vector<Span>& responses, Index order) {
  Matrix<S> lagged(count_indices(responses), x.cols() * (order + 1));
  for (Index row = 0; const Index t : list_indices(responses)) {
    for (Index lag = 0; lag <= order; ++lag)
      lagged.row(row).segment(lag * x.cols(), x.cols()) = x.row(t - lag);
    ++row;
  }
  return lagged;
}

template <class S>
LagMoments<S> compute_moments(const Matrix<S>& x, Index order) {
  return {.gram = compute_lag_gram(x, {{order, x.rows() - order}}, order),
          .channels = x.cols(),
          .responses = static_cast<double>(x.rows() - order)};
}

template <class S>
class LagRegression : public testing::Test {};
TYPED_TEST_SUITE(LagRegression, Scalars, );

TYPED_TEST(LagRegression, ProductsEqualThoseOfTheDenseLagMatrix) {
  using S = TypeParam;
  Random random(1);
  const Matrix<S> x = random.normal_matrix<S>(90, 3);
  const std::vector<Span> responses{{5, 30}, {41, 2}, {50, 40}};
  const Matrix<S> lagged = build_lag_matrix(x, responses, 5);
  EXPECT_LT(relative_error<S>(compute_lag_gram(x, responses, 5), lagged.adjoint() * lagged), 1e-12);
  const Matrix<S> y = random.normal_matrix<S>(lagged.rows(), 2);
  EXPECT_LT(relative_error<S>(compute_lag_products(y, x, responses, 5), y.adjoint() * lagged),
            1e-12);
  const Matrix<S> filter = random.normal_matrix<S>(lagged.cols(), 2);
  EXPECT_LT(relative_error<S>(multiply_lag_matrix(x, responses, filter), lagged * filter), 1e-12);

  Matrix<S> pooled = Matrix<S>::Zero(6, 6);
  for (Index j = 0; j < x.cols(); ++j) {
    const Matrix<S> single = build_lag_matrix<S>(x.col(j), responses, 5);
    pooled += single.adjoint() * single;
  }
  EXPECT_LT(relative_error(compute_lag_gram(x, responses, 5, Coupling::pooled), pooled), 1e-12);
}

TYPED_TEST(LagRegression, SelectsThePlantedStructureAndWhitensIt) {
  using S = TypeParam;
  const Matrix<S> shared = simulate_autoregression<S>({1.2, -0.7}, 3000, 4, 2);
  EXPECT_TRUE(select_lag_model(compute_moments(shared, 6)).is_scalar);

  Matrix<S> coupled = shared;
  coupled.col(0) = simulate_autoregression<S>({-0.6}, 3000, 1, 3) + shared.col(1);
  const LagMoments<S> moments = compute_moments(coupled, 6);
  const LagModel model = select_lag_model(moments);
  EXPECT_FALSE(model.is_scalar);
  EXPECT_EQ(model.order, 2);
  const Matrix<S> innovations = WhiteningFilter<S>(moments, model).apply(coupled, {{6, 2994}});
  EXPECT_LT(
      relative_error<S>(innovations.adjoint() * innovations / 2994, Matrix<S>::Identity(4, 4)),
      0.01);
  EXPECT_FALSE(has_serial_correlation(compute_moments(innovations, 6)));
}

TYPED_TEST(LagRegression, ImputationEqualsTheDenseConditionalMean) {
  using S = TypeParam;
  constexpr Index count = 60;
  constexpr Index order = 2;
  const Matrix<S> complete = simulate_autoregression<S>({1.1, -0.5}, count, 2, 4);
  const LagMoments<S> moments = compute_moments(complete, order);
  const WhiteningFilter<S> filter(moments,
                                  {.order = order, .is_scalar = false, .residual_dof = count});

  // The innovations are linear in the series, so unit vectors give the dense map.
  Matrix<S> map(2 * (count - order), 2 * count);
  for (Index i = 0; i < map.cols(); ++i) {
    Matrix<S> unit = Matrix<S>::Zero(count, 2);
    unit(i) = 1;
    map.col(i) =
        (build_lag_matrix(unit, {{order, count - order}}, order) * filter.coefficients).reshaped();
  }
  const std::vector<Index> missing{7, 8, 9, 30, count - 1, count + 8, count + 20, count + 21};
  Matrix<S> incomplete = complete;
  for (const Index i : missing) incomplete(i) = gap;
  const Matrix<S> known = replace_missing_by_zero(incomplete).reshaped();
  const Matrix<S> expected = -least_squares<S>(map(Eigen::indexing::all, missing), map * known);
  Random unused(0);
  const Matrix<S> imputed =
      impute_missing(incomplete, make_regular_lattice(count), filter, RealVector::Ones(2), unused)
          .mean;
  EXPECT_LT(relative_error<S>(imputed.reshaped()(missing), expected), 1e-7);
}

TEST(TimeBlocksMpi, RanksShareTheGramMatrixAndTheImputationOfALongRecord) {
  constexpr Index count = 20'000;
  constexpr Index order = 8;
  RealMatrix values = simulate_autoregression<double>({1.2, -0.5}, count, 12, 1);
  Lattice lattice = make_regular_lattice(count);
  lattice.ranks = &world();
  const std::vector<Span> responses = lattice.get_response_spans(order);
  const LagMoments<double> moments = compute_moments(values, order);
  EXPECT_LT(relative_error(compute_lag_gram(lattice, values, responses, order), moments.gram),
            1e-12);

  for (Index t = 100; t < count - 100; t += 37)
    values.col(t % 12).segment(t, t % 45).setConstant(gap);
  const WhiteningFilter<double> filter(moments,
                                       {.order = order, .is_scalar = false, .residual_dof = count});
  const auto impute = [&](const Lattice& nodes) {
    Random random(1);
    return impute_missing(values, nodes, filter, RealVector::Ones(12), random);
  };
  const Imputation<double> imputation = impute(lattice);
  EXPECT_LT(relative_error(imputation.draw, impute(make_regular_lattice(count)).draw), 1e-12);
  // The conditional mean minimises the innovations' energy.
  const RealMatrix gradients =
      filter.apply(imputation.mean, responses) * filter.coefficients.transpose();
  RealMatrix gradient = RealMatrix::Zero(count, 12);
  for (Index lag = 0; lag <= order; ++lag)
    gradient.middleRows(order - lag, count - order) += gradients.middleCols(12 * lag, 12);
  EXPECT_LT(values.array().isNaN().select(gradient, 0).norm(), 1e-7 * gradient.norm());
}

TEST(SerialCorrelation, HoldsItsFalseAlarmLevelAndFindsWeakMemory) {
  int false_alarm_count = 0;
  for (std::uint64_t seed = 1; seed <= 300; ++seed) {
    false_alarm_count +=
        has_serial_correlation(compute_moments(Random(seed).normal_matrix(100, 3), 4)) ? 1 : 0;
  }
  EXPECT_LE(false_alarm_count, 6);
  EXPECT_TRUE(has_serial_correlation(
      compute_moments(simulate_autoregression<double>({0.15}, 400, 3, 1), 4)));
}

TEST(LagModels, DoNotFitTheNotchThatRegressorsLeaveInWhiteNoise) {
  constexpr Index count = 200;
  constexpr Index order = 8;
  const RealMatrix noise = Random(5).normal_matrix(count, 100);
  const std::vector<Span> responses{{order, count - order}};
  RealMatrix design(count - order, 20);
  ComplexVector poles(design.cols());
  for (Index k = 0; k < design.cols(); k += 2) {
    const double frequency = 2 * std::numbers::pi * static_cast<double>(20 + k) / count;
    const Eigen::ArrayXd phases =
        frequency * Eigen::ArrayXd::LinSpaced(design.rows(), 1, static_cast<double>(design.rows()));
    design.middleCols(k, 2) << phases.cos(), phases.sin();
    poles.segment(k, 2).setConstant(std::polar(1 - 1.5 / count, frequency));
  }
  const RealMatrix projections = compute_lag_products(thin_qr(design).q, noise, responses, order);
  LagMoments<double> moments{.gram = compute_lag_gram(noise, responses, order, Coupling::pooled) -
                                     compute_coupled_gram(projections, order, Coupling::pooled),
                             .responses = count - order,
                             .exogenous_count = 20,
                             .replicates = 100};
  EXPECT_GT(select_lag_model(moments).order, 4);
  moments.exogenous_poles = poles;
  moments.exogenous_weights.setOnes(poles.size());
  EXPECT_EQ(select_lag_model(moments).order, 0);
}

TEST(Imputer, DrawsHaveTheInnovationVarianceOfTheProcess) {
  RealMatrix series = simulate_autoregression<double>({0.9}, 4000, 1, 6);
  Random random(7);
  for (double& value : series.reshaped()) value = random.uniform() < 0.4 ? gap : value;
  const Lattice lattice = make_regular_lattice(4000);
  Imputer<double> imputer(series, replace_missing_by_zero(series), lattice, Coupling::joint);
  const RealMatrix draw = imputer.draw(Imputer<double>::burn_in);
  EXPECT_NEAR((draw.bottomRows(3999) - 0.9 * draw.topRows(3999)).squaredNorm() / 3999, 1, 0.1);
}

TEST(ObservedRegression, KeepsAColumnThatLiesInAGapSmall) {
  RealMatrix design = RealMatrix::Ones(100, 2);
  design.col(1) = Eigen::ArrayXd::LinSpaced(100, -30, 0).exp();
  RealMatrix values = 2 + 0.1 * Random(8).normal_matrix(100, 1).array();
  values.bottomRows(40).setConstant(gap);
  const RealMatrix coefficients = subtract_regression(design, values);
  EXPECT_NEAR(coefficients(0), 2, 0.05);
  EXPECT_LT(std::abs(coefficients(1)), 5);
}

TEST(Lattice, ImputesShortGapsAndSplitsAtLongOnes) {
  const Lattice lattice(RealVector{{0, 1, 2.1, 5, 6, 200, 201, 202}}, {0}, 1);
  EXPECT_THAT(lattice.node_indices, testing::ElementsAre(0, 1, 2, 5, 6, 7, 8, 9));
  EXPECT_THAT(list_indices(lattice.get_response_spans(2)), testing::ElementsAre(2, 3, 4, 5, 6, 9));
}

TEST(Significance, MatchesTheClosedFormsFarIntoTheTail) {
  for (const double statistic : {0.5, 30.0, 5000.0}) {
    EXPECT_NEAR(compute_log_p_value(statistic, 2), -statistic / 2, 1e-3);
    EXPECT_NEAR(compute_log_p_value(statistic, 4), std::log1p(statistic / 2) - statistic / 2, 1e-3);
  }
  EXPECT_NEAR(combine_log_p_values(-3, -4), compute_log_p_value(14, 4), 1e-12);
}

}  // namespace
}  // namespace bayesdyn::test
