#include "dmd/selection/line_refinement.hpp"

#include <ranges>

#include "bayesdyn/linalg/dense.hpp"
#include "core/tuning.hpp"
#include "time_series/observed_regression.hpp"
#include "time_series/significance.hpp"

namespace bayesdyn {
namespace {

RealMatrix invert_hessian(const RealMatrix& negative_hessian) {
  return cholesky_solve<double>(
      factorize_gram(negative_hessian),
      RealMatrix::Identity(negative_hessian.rows(), negative_hessian.cols()));
}

}  // namespace

template <class S>
Dynamics refine_lines(const ProfileLikelihood<S>& profile, const Dynamics& start,
                      const RatePrior& prior, bool hold_faint_lines) {
  if (start.modes.modes() == 0) return start;
  const std::vector<ModeOffsets> mode_offsets = compute_mode_offsets(start.modes);
  const Box prior_box = prior.box(start.modes, get_parameter_count(start.modes));
  Maximum best{prior_box.nearest(start.parameters()), {}};
  best.at = profile.evaluate_posterior(start.at(best.point), prior);
  if (!std::isfinite(best.at.value)) return start;
  const auto evaluate = [&](const RealVector& point) {
    return point == best.point ? best.at : profile.evaluate_posterior(start.at(point), prior);
  };

  Box box = prior_box;
  std::vector<bool> is_held(mode_offsets.size());
  for (std::size_t k = 0; k < mode_offsets.size(); ++k) {
    const auto [kind, column, growth] = mode_offsets[k];
    const Index last = growth + (has_free_frequency(kind) ? 1 : 0);
    // Its standard deviation is over a tenth of its line width.
    is_held[k] =
        hold_faint_lines && best.at.curvature(last, last) *
                                    std::pow(std::numbers::pi + std::abs(best.point[growth]), 2) <
                                100;
    for (Index i = growth; i <= last; ++i) {
      if (is_held[k] || (i == growth && best.point[i] == 0))
        box.lower[i] = box.upper[i] = best.point[i];
    }
  }

  // Fast convergence needs a few steps; more would only let redundant candidates drift.
  const MaximiseOptions options{.tolerance = 0.05, .max_evaluations = hold_faint_lines ? 12 : 8};
  const double log_level =
      std::log(tuning.false_alarm_level / static_cast<double>(mode_offsets.size()));
  for (int round = 0; round < 3; ++round) {
    Maximum next = maximise(evaluate, best.point, box, options);
    // Setting a growth rate to zero can make two lines coincide, where there is no gradient.
    if (!std::isfinite(next.at.value)) break;
    best = std::move(next);
    const RealMatrix covariance = invert_hessian(best.at.curvature);
    const RealVector newton_point = best.point + covariance * best.at.gradient;
    bool has_changed = false;
    for (std::size_t k = 0; k < mode_offsets.size() && round < 2; ++k) {
      const Index i = mode_offsets[k].parameter;
      if (is_held[k] || mode_offsets[k].kind == ModeKind::real) continue;
      // Away from zero, the likelihood of a damped line is far from quadratic.
      const bool is_damped =
          std::abs(best.point[i]) > 2 * std::numbers::pi ||
          compute_log_p_value(std::pow(newton_point[i], 2) / covariance(i, i), 1) < log_level;
      has_changed = has_changed || is_damped == (box.lower[i] == box.upper[i]);
      box.lower[i] = is_damped ? prior_box.lower[i] : 0;
      box.upper[i] = is_damped ? prior_box.upper[i] : 0;
    }
    if (!has_changed) break;
  }
  Dynamics refined = start.at(best.point);
  if (is_complex<S> && profile.grid().even) {
    for (Complex& rate : refined.rates)
      rate.imag(std::remainder(rate.imag(), 2 * prior.max_frequency));
  }
  return refined;
}

template <class S>
std::optional<Index> find_unidentified_line(const ProfileLikelihood<S>& profile,
                                            const Dynamics& dynamics, const RatePrior& prior) {
  const Evaluation evaluation = profile.evaluate_posterior(dynamics, prior);
  if (!std::isfinite(evaluation.value)) return dynamics.modes.modes() - 1;
  const RealVector sd = invert_hessian(evaluation.curvature).diagonal().cwiseSqrt();
  std::optional<Index> worst;
  double max_ratio = 1;
  for (Index k = 0; const ModeOffsets& offsets : compute_mode_offsets(dynamics.modes)) {
    const double ratio = has_free_frequency(offsets.kind)
                             ? 2 * sd[offsets.parameter + 1] /
                                   (std::numbers::pi + std::abs(dynamics.rates[k].real()))
                             : 0;
    if (ratio > max_ratio) worst = k;
    max_ratio = std::max(max_ratio, ratio);
    ++k;
  }
  return worst;
}

template <class S>
std::vector<Dynamics> find_alias_optima(const ProfileLikelihood<S>& profile,
                                        const Dynamics& dynamics, const RatePrior& prior,
                                        const std::vector<double>& alias_offsets) {
  if (alias_offsets.empty()) return {dynamics};
  struct Optimum {
    Dynamics dynamics;
    double log_posterior;
    bool is_expanded = false;
  };
  std::vector<Optimum> optima;
  const auto visit = [&](const Dynamics& start) {
    const auto is_known = [&](const Dynamics& point) {
      return std::ranges::any_of(optima, [&](const Optimum& known) {
        return (known.dynamics.rates - point.rates).imag().cwiseAbs().maxCoeff() <
               alias_offsets[0] / 2;
      });
    };
    if (is_known(start)) return;
    Dynamics optimum =
        profile.maximize_posterior(start, prior, {.tolerance = 0.05, .max_evaluations = 12});
    const double value = profile.evaluate_posterior(optimum, prior).value;
    if (!is_known(optimum) && std::isfinite(value)) optima.push_back({std::move(optimum), value});
  };
  if (dynamics.modes.modes() > 0) visit(dynamics);
  if (optima.empty()) return {dynamics};

  // Best-first search, in steps of one cycle across the gap.
  for (Index expansion = 0; expansion < tuning.max_optima; ++expansion) {
    std::ranges::stable_sort(optima, std::greater(), &Optimum::log_posterior);
    const auto next = std::ranges::find(optima, false, &Optimum::is_expanded);
    if (next == optima.end() || next->log_posterior < optima[0].log_posterior - negligible_log_mass)
      break;
    next->is_expanded = true;
    const Dynamics centre = next->dynamics;
    for (Index k = 0; k < centre.modes.modes(); ++k) {
      for (const double offset : {alias_offsets[0], -alias_offsets[0]}) {
        Dynamics neighbour = centre;
        neighbour.rates[k] += Complex(0, has_free_frequency(centre.modes.kinds[k]) ? offset : 0);
        visit(neighbour);
      }
    }
  }
  std::ranges::stable_sort(optima, std::greater(), &Optimum::log_posterior);
  std::vector<Dynamics> kept;
  for (const Optimum& optimum : optima | std::views::take(tuning.max_optima)) {
    if (optimum.log_posterior > optima[0].log_posterior - negligible_log_mass)
      kept.push_back(optimum.dynamics);
  }
  return kept;
}

#define BAYESDYN_INSTANTIATE(S)                                                                  \
  template Dynamics refine_lines(const ProfileLikelihood<S>&, const Dynamics&, const RatePrior&, \
                                 bool);                                                          \
  template std::optional<Index> find_unidentified_line(const ProfileLikelihood<S>&,              \
                                                       const Dynamics&, const RatePrior&);       \
  template std::vector<Dynamics> find_alias_optima(const ProfileLikelihood<S>&, const Dynamics&, \
                                                   const RatePrior&, const std::vector<double>&);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
