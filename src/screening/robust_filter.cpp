#include "screening/robust_filter.hpp"

#include "core/tuning.hpp"

namespace bayesdyn {
namespace {

// The state of the filter within one segment, in the order in which it visits the values.
template <class S>
class SegmentFilter {
 public:
  SegmentFilter(const BurgFit<S>& model, Direction direction, Index length)
      : weights_(model.coefficients.reverse()),
        squared_weights_(weights_.cwiseAbs2()),
        max_variance_(model.variance_ratio),
        values_(Vector<S>::Zero(weights_.size() + length)),
        variances_(RealVector::Constant(values_.size(), max_variance_)) {
    // `dot` conjugates its first argument, as time reversal does.
    if (direction == Direction::forward) weights_ = weights_.conjugate();
  }

  [[nodiscard]] S predict_value(Index step) const {
    return weights_.dot(values_.segment(step, weights_.size()));
  }
  // The errors of the earlier predictions are taken to be independent.
  [[nodiscard]] double predict_variance(Index step) const {
    return 1 + squared_weights_.dot(variances_.segment(step, weights_.size()));
  }
  void set_value(Index step, S value, double variance = 0) {
    values_[weights_.size() + step] = value;
    variances_[weights_.size() + step] = std::min(variance, max_variance_);
  }

 private:
  Vector<S> weights_;
  RealVector squared_weights_;
  double max_variance_;
  Vector<S> values_;
  RealVector variances_;
};

}  // namespace

template <class S>
BurgFit<S> fit_burg(Vector<S>& series, Index max_order, Index lookahead) {
  const Index count = series.size();
  const double penalty = std::log(static_cast<double>(count)) / static_cast<double>(count);
  BurgFit<S> best;
  BurgFit<S> fit;
  Vector<S> forward = series;
  Vector<S> backward = series;
  double best_score = 0;
  for (Index order = 1; order <= std::min(max_order, best.coefficients.size() + lookahead);
       ++order) {
    auto ahead = forward.tail(count - order);
    auto behind = backward.head(count - order);
    const S reflection =
        2.0 * behind.dot(ahead) / (ahead.squaredNorm() + behind.squaredNorm() + 1e-290);
    for (Index t = 0; t < count - order; ++t) {
      const S error = ahead[t];
      ahead[t] -= reflection * behind[t];
      behind[t] -= Eigen::numext::conj(reflection) * error;
    }
    fit.coefficients -= reflection * fit.coefficients.reverse().conjugate().eval();
    fit.coefficients.conservativeResize(order);
    fit.coefficients[order - 1] = reflection;
    fit.variance_ratio /= std::max(1 - std::norm(reflection), 1e-16);
    const double score = std::log(fit.variance_ratio) - static_cast<double>(order) * penalty;
    if (score <= best_score) continue;
    best_score = score;
    best = fit;
    series = ahead;
    if (fit.variance_ratio > 1e20) break;
  }
  return best;
}

template <class S>
FilterPass<S> run_robust_filter(const Vector<S>& series, const std::vector<bool>& is_excluded,
                                const std::vector<Span>& segments, const BurgFit<S>& model,
                                Direction direction, RejectionRule rule) {
  constexpr Index memory = tuning.snapshots_per_regressor;
  FilterPass<S> pass{Vector<S>(series.size()), RealVector(series.size()),
                     std::vector<bool>(series.size())};
  for (const Span& segment : segments) {
    const auto get_time = [&](Index step) {
      return direction == Direction::forward ? segment.first + step : segment.end() - 1 - step;
    };
    SegmentFilter<S> filter(model, direction, segment.count);
    double running_variance = rule.variance;
    std::vector<Index> rejected_steps;
    for (Index step = 0; step < segment.count; ++step) {
      const Index t = get_time(step);
      pass.predictions[t] = filter.predict_value(step);
      pass.variances[t] = filter.predict_variance(step);
      filter.set_value(step, pass.predictions[t], pass.variances[t]);
      if (is_gap(series[t])) continue;
      const double square = std::norm(series[t] - pass.predictions[t]) / pass.variances[t];
      const double limit = rule.threshold * std::max(running_variance, rule.variance);
      const bool is_extreme = square > limit;
      pass.is_rejected[t] = is_extreme || (step == 0 && segment.count > memory);
      if (is_excluded[t]) continue;
      running_variance += ((is_extreme ? limit : square) - running_variance) / memory;
      rejected_steps.push_back(step);
      if (is_extreme && std::ssize(rejected_steps) < memory) continue;
      if (!is_extreme) rejected_steps = {step};
      for (const Index accepted : rejected_steps)
        filter.set_value(accepted, series[get_time(accepted)]);
      rejected_steps.clear();
    }
  }
  return pass;
}

#define BAYESDYN_INSTANTIATE(S)                                                                    \
  template BurgFit<S> fit_burg(Vector<S>&, Index, Index);                                          \
  template FilterPass<S> run_robust_filter(const Vector<S>&, const std::vector<bool>&,             \
                                           const std::vector<Span>&, const BurgFit<S>&, Direction, \
                                           RejectionRule);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
