#include "screening/level_prior.hpp"

#include <functional>
#include <ranges>

#include "core/tuning.hpp"
#include "screening/quantile.hpp"

namespace bayesdyn {
namespace {

// Levels whose logarithms scatter by this much cost 2% of an interval's width if they are pooled.
constexpr double negligible_log_variance = 0.1 * 0.1;

// Within a field, levels lie closer than this factor, and so do the changes of its active rows.
constexpr double max_jump = 10;
// A row that is mostly noise keeps its own level if that is so many times the field's misfit.
constexpr double max_noise_ratio = 2;

bool is_measured(LevelEstimate estimate) { return estimate.sd > 0 && estimate.dof >= 1; }

// Of log sd, from the series of the trigamma function.
double compute_sampling_variance(double dof) { return (1 + 1 / dof) / (2 * dof); }

}  // namespace

LevelPrior::LevelPrior(std::vector<LevelEstimate> sample, double log_odds, bool is_misfit)
    : log_odds_(log_odds) {
  std::erase_if(sample, std::not_fn(is_measured));
  if (sample.empty()) return;
  if (is_misfit) {
    find_pooled_range(std::move(sample));
    return;
  }
  const auto compute_median = [&](const auto& function) {
    return compute_quantile(
        sample | std::views::transform(function) | std::ranges::to<std::vector<double>>(), 0.5);
  };
  median_ = compute_median(&LevelEstimate::sd);
  const double deviation = 1.4826 * compute_median([&](LevelEstimate row) {
                             return std::abs(std::log(row.sd / median_));
                           });
  const double sampling_variance = compute_sampling_variance(compute_median(&LevelEstimate::dof));
  log_variance_ =
      std::max(deviation * deviation - 2 * sampling_variance - negligible_log_variance, 0.0);
}

void LevelPrior::find_pooled_range(std::vector<LevelEstimate> sample) {
  const auto list = [&](double LevelEstimate::* member) {
    return sample | std::views::transform(member) | std::ranges::to<std::vector>();
  };
  std::vector<double> levels = list(&LevelEstimate::sd);
  std::ranges::sort(levels);
  // A row that is mostly noise changes much without being active.
  const auto is_noise = &LevelEstimate::is_mostly_noise;
  if (!std::ranges::all_of(sample, is_noise)) std::erase_if(sample, std::mem_fn(is_noise));
  const double active_change =
      compute_quantile(list(&LevelEstimate::mean_change), 1 - 1.0 / tuning.block_count);
  std::erase_if(sample,
                [&](LevelEstimate row) { return max_jump * row.mean_change < active_change; });
  median_ = compute_quantile(list(&LevelEstimate::sd), 0.5);
  for (const auto chain : levels | std::views::chunk_by([](double lower, double upper) {
                            return upper < max_jump * lower;
                          })) {
    if (chain.front() > median_) break;
    min_pooled_ = chain.front() / max_jump;
    max_pooled_ = chain.back() * max_jump;
  }
}

double LevelPrior::shrink_level(LevelEstimate estimate) const {
  if (!is_measured(estimate)) return median_;
  if (median_ == 0) return estimate.sd;
  if (max_pooled_ > 0) {
    const double limit = estimate.is_mostly_noise ? max_noise_ratio * median_ : max_pooled_;
    return estimate.sd > min_pooled_ && estimate.sd < limit ? median_ : estimate.sd;
  }
  const double log_ratio = std::log(estimate.sd / median_);
  const double sampling_variance = compute_sampling_variance(estimate.dof);
  // The log likelihood ratio of a χ² variable with the core's total variance.
  const double dof = 1 / (2 * (log_variance_ + sampling_variance + negligible_log_variance / 4));
  if (dof / 2 * (std::expm1(2 * log_ratio) - 2 * log_ratio) > log_odds_) return estimate.sd;
  return median_ * std::exp(log_ratio * log_variance_ / (log_variance_ + sampling_variance));
}

}  // namespace bayesdyn
