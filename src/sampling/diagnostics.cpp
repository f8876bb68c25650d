#include "bayesdyn/sampling/diagnostics.hpp"

#include <algorithm>
#include <boost/math/special_functions/erf.hpp>
#include <numbers>
#include <vector>

#include "core/order.hpp"

namespace bayesdyn {
namespace {

RealVector sorted(RealVector values) {
  std::sort(values.data(), values.data() + values.size());
  return values;
}

double quantile(const RealVector& ascending, double probability) {
  const double position = probability * static_cast<double>(ascending.size() - 1);
  const auto below = static_cast<Index>(position);
  const Index above = std::min(below + 1, ascending.size() - 1);
  return std::lerp(ascending[below], ascending[above], position - static_cast<double>(below));
}

// Each chain's two halves, as columns.
RealMatrix split_chains(const RealVector& draws, Index chains) {
  const Index length = draws.size() / chains;
  const Index half = length / 2;
  RealMatrix halves(half, 2 * chains);
  for (Index c = 0; c < chains; ++c) {
    halves.col(2 * c) = draws.segment(c * length, half);
    halves.col(2 * c + 1) = draws.segment((c + 1) * length - half, half);
  }
  return halves;
}

// Replaces each draw by the normal quantile of its rank; ties share their mean rank.
RealMatrix normal_scores(const RealMatrix& draws) {
  using DoublePrecision =
      boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  const Index count = draws.size();
  const std::vector<Index> order = order_by(count, [&](Index k) { return draws(k); });
  RealMatrix scores(draws.rows(), draws.cols());
  for (Index first = 0, end = 1; first < count; first = end++) {
    while (end < count && draws(order[end]) == draws(order[first])) ++end;
    const double rank = 0.5 * static_cast<double>(first + 1 + end);
    const double probability = (rank - 0.375) / (static_cast<double>(count) + 0.25);
    const double score =
        -std::numbers::sqrt2 * boost::math::erfc_inv(2 * probability, DoublePrecision{});
    for (Index i = first; i < end; ++i) scores(order[i]) = score;
  }
  return scores;
}

struct Variances {
  explicit Variances(const RealMatrix& chains) {
    const auto length = static_cast<double>(chains.rows());
    const auto count = static_cast<double>(chains.cols());
    const Eigen::RowVectorXd means = chains.colwise().mean();
    centred = chains.rowwise() - means;
    within = centred.squaredNorm() / (count * (length - 1));
    pooled = within * (length - 1) / length +
             (means.array() - means.mean()).square().sum() / (count - 1);
  }

  [[nodiscard]] double rhat() const { return pooled > 0 ? std::sqrt(pooled / within) : 1; }

  [[nodiscard]] double correlation(Index lag) const {
    if (lag == 0) return 1;
    const Index overlap = centred.rows() - lag;
    const double covariance =
        centred.topRows(overlap).cwiseProduct(centred.bottomRows(overlap)).sum() /
        static_cast<double>(centred.size());
    return 1 - (within - covariance) / pooled;
  }

  // Geyer's initial monotone sequence: sums of neighbouring correlations are positive and fall.
  [[nodiscard]] double effective_size() const {
    const auto total = static_cast<double>(centred.size());
    if (pooled <= 0) return total;
    double time = -1;
    double ceiling = infinity;
    for (Index lag = 0;; lag += 2) {
      const double even = correlation(lag);
      const double pair = even + correlation(lag + 1);
      if (pair <= 0 || lag + 4 >= centred.rows()) {
        time += std::max(even, 0.0);
        break;
      }
      ceiling = std::min(ceiling, pair);
      time += 2 * ceiling;
    }
    return total / std::max(time, 1 / std::log10(total));
  }

  RealMatrix centred;
  double within = 0;
  double pooled = 0;
};

}  // namespace

Convergence diagnose(const RealVector& draws, Index chains) {
  const RealVector ascending = sorted(draws);
  const RealMatrix halves = split_chains(draws, chains);
  const Variances bulk(normal_scores(halves));
  const Variances folded(normal_scores((halves.array() - quantile(ascending, 0.5)).abs().matrix()));
  const auto tail_size = [&](double probability) {
    return Variances((halves.array() <= quantile(ascending, probability)).cast<double>().matrix())
        .effective_size();
  };
  return {std::max(bulk.rhat(), folded.rhat()), bulk.effective_size(),
          std::min(tail_size(0.05), tail_size(0.95))};
}

Interval summarise(const RealVector& draws) {
  const RealVector ascending = sorted(draws);
  // Measuring from the median keeps a constant exact, and a tiny spread accurate.
  const double median = quantile(ascending, 0.5);
  const RealVector offsets = draws.array() - median;
  const double spread = (offsets.array() - offsets.mean()).square().sum();
  return {median + offsets.mean(),
          std::sqrt(spread / static_cast<double>(std::max<Index>(draws.size() - 1, 1))),
          quantile(ascending, 0.025), quantile(ascending, 0.975)};
}

}  // namespace bayesdyn
