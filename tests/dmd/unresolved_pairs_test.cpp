#include "dmd/exponential/unresolved_pairs.hpp"

#include "bayesdyn/linalg/dense.hpp"
#include "support/support.hpp"

namespace bayesdyn::test {
namespace {

const Dynamics three_lines{{{ModeKind::pair, ModeKind::pair, ModeKind::pair}},
                           ComplexVector{{{-0.5, 30}, {0.1, 60}, {0.3, 32}}}};

TEST(UnresolvedPairs, TheMapFixesTheOptimumAndHasTheJacobianOfFiniteDifferences) {
  const std::vector<UnresolvedPair> pairs = find_unresolved_pairs(three_lines);
  ASSERT_EQ(pairs.size(), 1);
  const auto transform = [&](RealVector point) {
    const double log_jacobian = pairs[0].transform_to_rates(point);
    return std::pair(point, log_jacobian);
  };
  const RealVector optimum = three_lines.parameters();
  EXPECT_LT((transform(optimum).first - optimum).norm(), 1e-13);

  const RealVector point = optimum + RealVector{{0.4, -0.7, 0.1, 0.2, 1.1, 0.3}};
  RealMatrix jacobian(6, 6);
  for (Index i = 0; i < 6; ++i) {
    const RealVector step = 1e-5 * RealVector::Unit(6, i);
    jacobian.col(i) = (transform(point + step).first - transform(point - step).first) / 2e-5;
  }
  const auto [rates, log_jacobian] = transform(point);
  EXPECT_NEAR(log_jacobian, thin_svd(jacobian).values.array().log().sum(), 1e-6);
  EXPECT_FALSE(three_lines.at(rates).find_crossed_labels(three_lines.rates));
}

}  // namespace
}  // namespace bayesdyn::test
