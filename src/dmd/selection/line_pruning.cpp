#include "dmd/selection/line_pruning.hpp"

#include <ranges>

#include "bayesdyn/linalg/dense.hpp"
#include "core/order.hpp"
#include "core/tuning.hpp"
#include "dmd/selection/line_candidates.hpp"
#include "dmd/selection/spectral_peaks.hpp"
#include "linalg/products.hpp"
#include "time_series/trend.hpp"

namespace bayesdyn {
namespace {

// The clusters of single linkage in frequency, smallest first.
std::vector<std::vector<Index>> cluster_by_frequency(const ComplexVector& rates,
                                                     std::vector<Index> lines) {
  std::ranges::stable_sort(lines, {}, [&](Index k) { return rates[k].imag(); });
  const Index count = std::ssize(lines);
  std::vector<bool> is_linked(count, false);  // To the next line.
  std::vector<std::vector<Index>> clusters;
  for (const Index link : order_by(std::max<Index>(count - 1, 0), [&](Index i) {
         return (rates[lines[i + 1]] - rates[lines[i]]).imag();
       })) {
    is_linked[link] = true;
    Index first = link;
    Index last = link;
    while (first > 0 && is_linked[first - 1]) --first;
    while (is_linked[last]) ++last;
    clusters.emplace_back(lines.begin() + first, lines.begin() + last + 1);
  }
  std::ranges::stable_sort(clusters, {}, &std::vector<Index>::size);
  return clusters;
}

// Whether a line is undamped and at one of these frequencies, within a quarter of a Fourier
// frequency.
bool is_among(Complex rate, const std::vector<double>& frequencies) {
  return std::ranges::any_of(frequencies, [&](double frequency) {
    return std::abs(rate - Complex(0, frequency)) < std::numbers::pi / 2;
  });
}

bool are_adjacent(Complex first, Complex second) {
  return std::abs((first - second).imag()) <
         5 * std::numbers::pi + std::hypot(first.real(), second.real());
}

std::vector<Index> list_line_columns(const ModeSet& modes, const std::vector<Index>& lines) {
  const std::vector<ModeOffsets> mode_offsets = compute_mode_offsets(modes);
  std::vector<Index> columns;
  for (const Index k : lines)
    columns.append_range(
        consecutive(get_column_count(mode_offsets[k].kind), mode_offsets[k].column));
  return columns;
}

// The part of a block's fit that these columns of the design give.
template <class S>
Matrix<S> evaluate_columns(const Matrix<S>& design, const ResidualBlock<S>& block,
                           const std::vector<Index>& columns) {
  return multiply(Matrix<S>(design(Eigen::indexing::all, columns)),
                  Matrix<S>(block.amplitudes(columns, Eigen::indexing::all)));
}

template <class S>
Matrix<S> find_leading_pattern(Matrix<S> signal) {
  signal.rowwise() -= signal.colwise().mean().eval();
  return hermitian_eigen(compute_gram(signal)).vectors.leftCols(1);
}

// Along the leading pattern of `signal`, the log likelihood of a trend in noise for the residual
// and the slope, less that for the same with `signal`.
template <class S>
double compare_with_trend(const RealVector& times, const Matrix<S>& design,
                          const LineResiduals<S>& residuals, const Matrix<S>& signal) {
  const ResidualBlock<S>& block = residuals.blocks[0];
  const Matrix<S> pattern = find_leading_pattern(signal);
  const Matrix<S> remainder =
      block.mean + evaluate_columns(design, block, {residuals.model.dynamics.modes.columns()});
  const auto compute_evidence = [&](const Matrix<S>& values) {
    return compute_trend_log_evidence(times, split_parts<S>(multiply(values, pattern)));
  };
  return compute_evidence(remainder) - compute_evidence(remainder + signal);
}

template <class S>
class LinePruner {
 public:
  LinePruner(const SearchData<S>& data, const LineResiduals<S>& residuals,
             LineRegression<S> regression, const PruningOptions& options)
      : dynamics_(residuals.model.dynamics),
        mode_offsets_(compute_mode_offsets(dynamics_.modes)),
        energies_(compute_line_energies(data, residuals)),
        regression_(std::move(regression)),
        log_search_level_(compute_log_search_level<S>(data.grid, tuning.false_alarm_level / 2)),
        log_prior_odds_(options.log_prior_odds) {
    for (Index k = 0; k < dynamics_.modes.modes(); ++k) {
      const double decay = -dynamics_.rates[k].real() * data.lattice.step *
                           static_cast<double>(options.exempt_steps);
      (decay > 1 ? result_.kept_lines : tested_).push_back(k);
      local_noise_.push_back(
          regression_.measure_local_noise(list_line_columns(dynamics_.modes, {k})));
    }
  }

  PruningResult run() && {
    const std::size_t line_count = tested_.size();
    while (drop_single_lines(false) || drop_cluster()) continue;
    // Weak neighbours distort the strongest line, which is judged once it was refined without them.
    if (tested_.size() == line_count) drop_single_lines(true);
    result_.kept_lines.append_range(tested_);
    std::ranges::sort(result_.kept_lines);
    return result_;
  }

 private:
  // Harmonics of stronger lines share half of the false-alarm level, and need no search over
  // frequency beyond their tolerance, which counts as two tests.
  [[nodiscard]] double get_log_level(Index line) const {
    RealVector energies = RealVector::Zero(energies_.size());
    energies(tested_) = energies_(tested_);
    const std::vector<double> harmonics = list_harmonics(dynamics_, energies, energies_[line]);
    const Complex rate = dynamics_.rates[line];
    if (is_among(rate, harmonics))
      return std::log(tuning.false_alarm_level / static_cast<double>(4 * harmonics.size()));
    // A free growth rate multiplies the alternatives by about the e-folds that it might have had.
    return log_search_level_ - std::log1p(std::abs(rate.real()));
  }

  [[nodiscard]] double compute_margin(const std::vector<Index>& lines) const {
    std::vector<LocalNoise> mean_noise(local_noise_[0].size(), {0, 0});
    for (const Index k : lines) {
      for (auto&& [mean, noise] : std::views::zip(mean_noise, local_noise_[k])) {
        mean.in_time += noise.in_time / static_cast<double>(lines.size());
        mean.in_frequency += noise.in_frequency / static_cast<double>(lines.size());
      }
    }
    double margin =
        -regression_.test_columns(list_line_columns(dynamics_.modes, lines),
                                  lines.size() == 1 ? local_noise_[lines[0]] : mean_noise);
    for (const Index k : lines) margin += get_log_level(k);
    return margin + log_prior_odds_;
  }

  void drop(const std::vector<Index>& lines) {
    regression_.drop_columns(list_line_columns(dynamics_.modes, lines));
    std::erase_if(tested_, [&](Index k) { return std::ranges::contains(lines, k); });
  }

  // Lowest energy first. Each is tested again, because it may have gained from the loss of another.
  bool drop_single_lines(bool includes_strongest) {
    result_.weakest_kept = {};
    if (tested_.empty()) return false;
    std::vector<std::pair<double, Index>> margins;
    margins.reserve(tested_.size());
    for (const Index k : tested_) margins.emplace_back(compute_margin({k}), k);
    std::ranges::sort(margins);
    std::ranges::transform(margins, tested_.begin(), &std::pair<double, Index>::second);
    result_.weakest_kept = {margins[0].first, get_column_count(mode_offsets_[tested_[0]].kind)};
    const Index strongest = std::ranges::max(tested_, {}, [&](Index k) { return energies_[k]; });
    std::erase_if(margins, [&](const auto& entry) {
      return entry.first >= 0 || (entry.second == strongest && !includes_strongest);
    });
    std::ranges::stable_sort(margins, {},
                             [&](const auto& entry) { return energies_[entry.second]; });
    for (const auto& [first_margin, k] : margins) {
      const double margin = k == margins[0].second ? first_margin : compute_margin({k});
      if (margin >= 0) continue;
      drop({k});
      LineMargin& closest = result_.strongest_dropped;
      if (closest.column_count == 0 || margin > closest.log_odds)
        closest = {margin, get_column_count(mode_offsets_[k].kind)};
    }
    return !margins.empty();
  }

  // Neighbours in frequency, the same without the strongest one, and then the weakest lines
  // wherever they are. Harmonics are tested singly.
  bool drop_cluster() {
    std::vector<Index> searched = tested_;
    std::erase_if(searched, [&](Index k) { return get_log_level(k) > log_search_level_; });
    std::vector<std::vector<Index>> clusters = cluster_by_frequency(dynamics_.rates, searched);
    for (std::size_t i = 0, count = clusters.size(); i < count; ++i) {
      std::vector<Index> weaker = clusters[i];
      weaker.erase(std::ranges::max_element(weaker, {}, [&](Index k) { return energies_[k]; }));
      if (weaker.size() > 1) clusters.push_back(std::move(weaker));
    }
    for (Index count = 2; count < std::ssize(searched); ++count)
      clusters.emplace_back(searched.begin(), searched.begin() + count);
    for (std::vector<Index>& cluster : clusters) {
      if (compute_margin(cluster) >= 0) continue;
      // The weaker half goes, and the rest is tested again.
      std::ranges::stable_sort(cluster, {}, [&](Index k) { return energies_[k]; });
      cluster.resize(cluster.size() / 2);
      drop(cluster);
      return true;
    }
    return false;
  }

  const Dynamics& dynamics_;
  std::vector<ModeOffsets> mode_offsets_;
  RealVector energies_;
  LineRegression<S> regression_;
  double log_search_level_;
  double log_prior_odds_;
  std::vector<std::vector<LocalNoise>> local_noise_;  // For each line and block.
  std::vector<Index> tested_;
  PruningResult result_;
};

}  // namespace

template <class S>
PruningResult prune_lines(const SearchData<S>& data, const LineResiduals<S>& residuals,
                          LineRegression<S> regression, const PruningOptions& options) {
  return LinePruner<S>(data, residuals, std::move(regression), options).run();
}

bool has_adjacent_lines(const Dynamics& dynamics) {
  for (Index a = 0; a < dynamics.modes.modes(); ++a) {
    for (Index b = 0; b < a; ++b) {
      const bool are_oscillating = has_free_frequency(dynamics.modes.kinds[a]) &&
                                   has_free_frequency(dynamics.modes.kinds[b]);
      if (are_oscillating && are_adjacent(dynamics.rates[a], dynamics.rates[b])) return true;
    }
  }
  return false;
}

std::vector<Index> list_dominant_lines(const Dynamics& dynamics, const RealVector& energies) {
  const std::vector<Index> all_lines = consecutive(dynamics.modes.modes());
  std::vector<Index> lines = all_lines;
  std::erase_if(lines, [&](Index k) {
    return std::ranges::any_of(all_lines, [&](Index other) {
      return energies[other] > energies[k] &&
             are_adjacent(dynamics.rates[k], dynamics.rates[other]);
    });
  });
  return lines;
}

template <class S>
std::vector<Index> prune_adjacent_lines(const SearchData<S>& data,
                                        const LineResiduals<S>& residuals) {
  const Dynamics& dynamics = residuals.model.dynamics;
  const ResidualBlock<S>& block = residuals.blocks[0];
  const std::vector<Index> lines =
      order_by(dynamics.modes.modes(), [&](Index k) { return dynamics.rates[k].imag(); });
  const RealVector energies = compute_line_energies(data, residuals);
  const auto prune_group = [&](std::vector<Index> group) -> std::vector<Index> {
    constexpr Index channel_count = is_complex<S> ? 1 : 2;
    SearchData<S> projected{data.grid.with_times(data.lattice.times),
                            data.lattice,
                            {{}, channel_count, true, channel_count, data.factors.variance_floor}};
    projected.lattice.node_indices = consecutive(data.lattice.size());
    const std::vector<Index> columns = list_line_columns(dynamics.modes, group);
    const Matrix<S> design = residuals.model.template evaluate_design<S>(projected.grid);
    const Matrix<S> pattern =
        hermitian_eigen(compute_gram(evaluate_columns(design, block, columns)))
            .vectors.leftCols(channel_count);
    projected.factors.values = multiply(block.draw + multiply(design, block.amplitudes), pattern);
    LineResiduals<S> projected_residuals(projected, residuals.model);
    projected_residuals.impute(projected);
    LineRegression<S> regression(projected, projected_residuals,
                                 get_max_lag_order(data.lattice, channel_count, Coupling::joint));
    const double log_level = compute_log_search_level<S>(data.grid, tuning.false_alarm_level);
    if (regression.test_columns(columns) < static_cast<double>(group.size()) * log_level)
      return group;
    const Index strongest = std::ranges::max(group, {}, [&](Index k) { return energies[k]; });
    std::erase(group, strongest);
    regression.drop_columns(list_line_columns(dynamics.modes, group));
    return regression.test_columns(list_line_columns(dynamics.modes, {strongest})) < log_level
               ? std::vector{strongest}
               : std::vector<Index>{};
  };
  std::vector<Index> kept;
  for (const auto group : lines | std::views::chunk_by([&](Index a, Index b) {
                            return are_adjacent(dynamics.rates[a], dynamics.rates[b]);
                          })) {
    std::vector<Index> members;
    for (const Index k : group)
      (is_among(dynamics.rates[k], list_harmonics(dynamics, energies, energies[k])) ? kept
                                                                                    : members)
          .push_back(k);
    kept.append_range(members.size() <= 1 ? members : prune_group(members));
  }
  std::ranges::sort(kept);
  return kept;
}

template <class S>
std::vector<Index> prune_slow_lines(const SearchData<S>& data, const LineResiduals<S>& residuals) {
  const Dynamics& dynamics = residuals.model.dynamics;
  const ResidualBlock<S>& block = residuals.blocks[0];
  const std::vector<ModeOffsets> mode_offsets = compute_mode_offsets(dynamics.modes);
  std::vector<Index> lines =
      order_by(dynamics.modes.modes(), [&](Index k) { return std::abs(dynamics.rates[k]); });
  // The block means follow a line that has four of them in a cycle.
  const double max_rate =
      2 * std::numbers::pi * static_cast<double>(std::min(trend_block_count, data.grid.size())) / 4;
  const Index slow_count = (dynamics.rates.array().abs() < max_rate).count();
  const RealVector& times = data.lattice.times;
  const Matrix<S> design =
      slow_count > 0 ? residuals.model.template evaluate_design<S>(data.grid.with_times(times))
                     : Matrix<S>();
  Index dropped_count = 0;
  double min_log_odds = 0;
  for (Index count = 1; count <= slow_count; ++count) {
    const Matrix<S> signal = evaluate_columns(
        design, block, list_line_columns(dynamics.modes, {lines.begin(), lines.begin() + count}));
    const Matrix<S> pattern = find_leading_pattern(signal);
    const auto has_pattern = [&](Index k) {
      const Matrix<S> amplitudes = block.amplitudes.middleRows(
          mode_offsets[k].column, get_column_count(mode_offsets[k].kind));
      return 2 * multiply(amplitudes, pattern).squaredNorm() > amplitudes.squaredNorm();
    };
    if (!std::ranges::all_of(lines | std::views::take(count), has_pattern)) break;
    const double log_bayes_factor = compare_with_trend(times, design, residuals, signal);
    const double noise_variance =
        multiply(block.mean, pattern).squaredNorm() / static_cast<double>(times.size());
    double log_odds = log_bayes_factor;
    for (const Index k : lines | std::views::take(count)) {
      // Schwarz's penalty, with the line's signal-to-noise ratio as the sample size.
      const double parameter_count = (has_free_frequency(mode_offsets[k].kind) ? 3 : 1) +
                                     (dynamics.rates[k].real() != 0 ? 1 : 0);
      log_odds -= std::max(
          parameter_count / 2 *
              std::log(evaluate_columns(design, block, list_line_columns(dynamics.modes, {k}))
                           .squaredNorm() /
                       noise_variance),
          -compute_log_search_level<S>(data.grid, tuning.false_alarm_level));
    }
    if (!(log_odds < min_log_odds)) continue;
    min_log_odds = log_odds;
    dropped_count = count;
  }
  lines.erase(lines.begin(), lines.begin() + dropped_count);
  std::ranges::sort(lines);
  return lines;
}

template <class S>
bool is_last_shift_trend(const SearchData<S>& data, const LineResiduals<S>& residuals) {
  const Matrix<S> design =
      residuals.model.template evaluate_design<S>(data.grid.with_times(data.lattice.times));
  const double log_bayes_factor =
      compare_with_trend(data.lattice.times, design, residuals,
                         evaluate_columns(design, residuals.blocks[0], {design.cols() - 1}));
  return log_bayes_factor <
         std::log(static_cast<double>(data.grid.size()) / tuning.false_alarm_level);
}

#define BAYESDYN_INSTANTIATE(S)                                                                    \
  template bool is_last_shift_trend(const SearchData<S>&, const LineResiduals<S>&);                \
  template std::vector<Index> prune_adjacent_lines(const SearchData<S>&, const LineResiduals<S>&); \
  template std::vector<Index> prune_slow_lines(const SearchData<S>&, const LineResiduals<S>&);     \
  template PruningResult prune_lines(const SearchData<S>&, const LineResiduals<S>&,                \
                                     LineRegression<S>, const PruningOptions&);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
