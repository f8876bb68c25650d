#include "dmd/selection/line_selection.hpp"

#include <map>

#include "bayesdyn/core/random.hpp"
#include "core/order.hpp"
#include "core/tuning.hpp"
#include "dmd/selection/fixed_rank.hpp"
#include "dmd/selection/line_candidates.hpp"
#include "dmd/selection/line_pruning.hpp"
#include "dmd/selection/line_refinement.hpp"
#include "dmd/selection/spectral_peaks.hpp"
#include "time_series/observed_regression.hpp"

namespace bayesdyn {
namespace {

// Refinement is repeated while it halves the residual, as it does for data without noise.
constexpr int max_refinement_passes = 12;

template <class S>
Index get_max_search_order(const SearchData<S>& data) {
  const Index channels = data.factors.coupled_count;
  return get_max_lag_order(data.lattice, channels,
                           channels > 0 ? Coupling::joint : Coupling::pooled);
}

// Of one column, on average. Unlike the variance, it ignores a trend and the largest snapshots.
template <class S>
double compute_median_squared_change(const Matrix<S>& values) {
  const Index count = values.rows() - 1;
  if (count < 1) return 0;
  RealVector changes = (values.bottomRows(count) - values.topRows(count)).rowwise().squaredNorm();
  std::ranges::nth_element(changes, changes.begin() + count / 2);
  return changes[count / 2] / static_cast<double>(values.cols());
}

// Noise that is smooth in space has few independent series. The pooled columns beyond their number
// are added to the others with random signs, which keeps the expected value of every sum over them.
template <class S>
void fold_weak_columns(TemporalFactors<S>& factors) {
  const Index first = factors.coupled_count;
  const Index count = factors.values.cols() - first;
  Eigen::ArrayXd energies(count);
  for (Index j = 0; j < count; ++j) {
    const auto column = factors.values.col(first + j).array();
    energies[j] = (column - column.mean()).abs2().sum();
  }
  if (!(energies.square().sum() > 0)) return;
  // For ν independent series of T values, this is about 1 / ν + 1 / T.
  const double concentration = energies.square().sum() / std::pow(energies.sum(), 2);
  const double inverse_count = std::max(
      concentration - 1 / static_cast<double>(factors.values.rows()), 1 / factors.series_count);
  const Index width = std::max<Index>(std::lround(1 / inverse_count), tuning.max_observed_states);
  if (2 * width > count) return;
  Random random(0);
  for (Index j = width; j < count; ++j)
    factors.values.col(first + width - 1 - j % width) +=
        (random() % 2 == 0 ? 1.0 : -1.0) * factors.values.col(first + j);
  factors.values.conservativeResize(Eigen::NoChange, first + width);
}

// The state of the search: a model, its residuals, and the order of their noise.
template <class S>
class LineSearch {
 public:
  LineSearch(const SearchData<S>& data, const FitOptions& options, LineModel model)
      : data_(data),
        prior_{data.grid.max_frequency, options.stable},
        residuals_(data, std::move(model)) {
    residuals_.impute(data_);
    estimate_noise_order();
  }

  [[nodiscard]] const LineModel& get_model() const { return residuals_.model; }
  // With `noise_order_` lags. It is valid until the model changes.
  [[nodiscard]] const LineRegression<S>& get_regression() const {
    if (!regression_) regression_.emplace(data_, residuals_, noise_order_);
    return *regression_;
  }

  // Returns whether another round may find more.
  bool run_round(Index max_rank, const std::vector<double>& alias_offsets) {
    const Index previous_rank = get_model().dynamics.modes.rank();
    const auto affordable_rank = static_cast<Index>(
        std::sqrt(tuning.max_operations / static_cast<double>(data_.grid.size())));
    max_rank = std::min(max_rank, previous_rank + std::max<Index>(affordable_rank, 4));
    const Index first_candidate = get_model().dynamics.modes.modes();
    const Dynamics proposed = add_line_candidates(data_, residuals_, get_regression(), max_rank);
    if (!record_candidates(proposed.rates.tail(proposed.modes.modes() - first_candidate)))
      return false;
    const LineModel previous = get_model();
    fit_without_lags(proposed, alias_offsets);
    if (noise_order_ > 0) {
      const Dynamics extended = add_masked_candidates(data_, residuals_, first_candidate, max_rank);
      if (extended.modes.rank() > proposed.modes.rank()) fit_without_lags(extended, alias_offsets);
    }
    const bool is_saturated = proposed.modes.rank() + 1 >= max_rank;
    if (is_saturated) prune();
    refine_and_prune();
    const auto is_new = [&](Complex rate) {
      return ((previous.dynamics.rates.array() - rate).abs() > std::numbers::pi).all();
    };
    // Rejected candidates must not cost the model a line that it had.
    if (get_model().dynamics.modes.rank() < previous_rank &&
        std::ranges::none_of(get_model().dynamics.rates, is_new))
      set_model(previous);
    // The candidates that did not fit into this round are weaker than those that did.
    const Index gained_rank = get_model().dynamics.modes.rank() - previous_rank;
    return is_saturated ? 4 * gained_rank > 3 * (max_rank - previous_rank) : gained_rank > 0;
  }

  void refine_and_prune() {
    refine();
    for (int pass = 0; pass < tuning.max_search_rounds && prune(); ++pass) refine();
  }

  // Two undamped neighbours can stand in for one damped line, and each then seems necessary.
  void merge_adjacent_lines() {
    const Dynamics& dynamics = get_model().dynamics;
    if (has_memory_ || !has_adjacent_lines(dynamics)) return;
    retest_other_lines(list_dominant_lines(dynamics, compute_line_energies(data_, residuals_)));
  }

  // Between periodic gaps, aliases of a line can stand in for an error in its frequency. Each has
  // at most a quarter of its energy, unless half of the values are missing.
  void prune_gap_aliases() {
    if (has_memory_ || get_model().dynamics.modes.modes() < 2 ||
        !has_dependent_columns(get_model().template evaluate_design<S>(data_.grid),
                               data_.factors.values))
      return;
    const RealVector energies = compute_line_energies(data_, residuals_);
    std::vector<Index> strong_lines = consecutive(energies.size());
    std::erase_if(strong_lines, [&](Index k) { return 4 * energies[k] < energies.maxCoeff(); });
    retest_other_lines(strong_lines);
  }

  // Returns whether a shift was significant.
  bool add_level_shift() {
    if (noise_order_ == 0 || !get_model().has_slope) return false;
    const LineRegression<S>& without_shift = get_regression();
    std::optional<LineModel> best;
    double best_log_p_value =
        std::log(tuning.false_alarm_level / static_cast<double>(data_.grid.size()));
    for (const double time : propose_level_shifts(data_, residuals_, without_shift)) {
      LineModel model = get_model();
      if ((model.level_shift_times.array() == time).any()) continue;
      model.level_shift_times.conservativeResize(model.level_shift_times.size() + 1);
      model.level_shift_times.tail(1).setConstant(time);
      LineResiduals<S> residuals(data_, model);
      residuals.impute(data_, &residuals_);
      const double log_p_value =
          LineRegression<S>(data_, residuals, noise_order_).test_level_shift(without_shift, time);
      if (log_p_value >= best_log_p_value || is_last_shift_trend(data_, residuals)) continue;
      best_log_p_value = log_p_value;
      best = std::move(model);
    }
    if (!best) return false;
    set_model(*best);
    refine_and_prune();
    return true;
  }

  // Where the residual is white, the slope stays only if it is significant, also after the lines
  // were refitted without it. Otherwise it stays, since the forced model has its own test.
  void prune_slope() {
    if (!get_model().has_slope || has_memory_ || get_model().level_shift_times.size() > 0) return;
    const Index column = get_model().dynamics.modes.columns();
    LineSearch reduced = *this;
    reduced.set_model({get_model().dynamics});
    if (is_significant(column)) {
      reduced.refine();
      LineSearch extended = reduced;
      extended.set_model({reduced.get_model().dynamics, true});
      if (extended.is_significant(column)) return;
    }
    set_model(reduced.get_model());
  }

  // Where forces are needed anyway, their trend competes with the slowest lines.
  void leave_slow_lines_to_trend() {
    const Dynamics& dynamics = get_model().dynamics;
    const bool needs_forces =
        get_model().has_slope && (has_memory_ || is_significant(dynamics.modes.columns()));
    if (needs_forces && keep_lines(prune_slow_lines(data_, residuals_))) refine_and_prune();
  }

  // Returns whether any line was left out.
  bool keep_strongest_lines(Index max_rank) {
    const Dynamics& dynamics = get_model().dynamics;
    if (dynamics.modes.rank() <= max_rank) return false;
    const RealVector energies = compute_line_energies(data_, residuals_);
    std::vector<Index> kept;
    for (const Index k : order_by(energies.size(), [&](Index i) { return -energies[i]; })) {
      kept.push_back(k);
      if (dynamics.selected(kept).modes.rank() > max_rank) kept.pop_back();
    }
    return keep_lines(kept);
  }

  // Without forces, the offset stays only if it is significant.
  LineSelection finish(const FitOptions& options) {
    LineModel model = get_model();
    const bool needs_forces = has_memory_ || model.has_slope || model.level_shift_times.size() > 0;
    const bool is_forced = needs_forces && options.forcing != Forcing::none;
    if (!is_forced && options.offset == Offset::automatic && model.dynamics.modes.offset &&
        !is_significant(0)) {
      model.dynamics.modes.offset = false;
    }
    return {model, needs_forces, false, get_rank_choice()};
  }

 private:
  // Tests the other lines again, after these were refined without them.
  void retest_other_lines(const std::vector<Index>& dominant_lines) {
    const Dynamics& dynamics = get_model().dynamics;
    LineSearch merged = *this;
    merged.keep_lines(dominant_lines);
    merged.refine();
    Dynamics extended = merged.get_model().dynamics;
    for (Index k = 0; k < dynamics.modes.modes(); ++k) {
      if (!std::ranges::contains(dominant_lines, k))
        extended = extended.with(dynamics.modes.kinds[k], dynamics.rates[k]);
    }
    merged.set_model(with_dynamics(extended));
    if (!merged.prune()) return;
    merged.refine_and_prune();
    if (!merged.has_memory_) set_model(merged.get_model());
  }

  [[nodiscard]] bool is_significant(Index column) const {
    const LineRegression<S>& regression = get_regression();
    std::vector<LocalNoise> noise = regression.measure_local_noise({column});
    // Imputed factors repeat in their gaps what was fitted to the rest.
    const TemporalFactors<S>& factors = data_.factors;
    for (LocalNoise& ratios : noise)
      ratios.in_time *= factors.spans_all_rows
                            ? 1
                            : std::max(factors.series_count / factors.observed_row_count, 1.0);
    return regression.test_columns({column}, noise) < std::log(tuning.false_alarm_level);
  }

  [[nodiscard]] LineModel with_dynamics(Dynamics dynamics) const {
    LineModel model = get_model();
    model.dynamics = std::move(dynamics);
    return model;
  }

  // Returns whether any of these is new.
  bool record_candidates(const ComplexVector& rates) {
    const std::size_t known_count = tried_rates_.size();
    for (const Complex rate : rates) {
      const auto is_same = [&](Complex tried) {
        return std::abs(rate - tried) < (std::numbers::pi + std::abs(rate.real())) / 2;
      };
      if (std::ranges::none_of(tried_rates_, is_same)) tried_rates_.push_back(rate);
    }
    return tried_rates_.size() > known_count;
  }

  // Lags would absorb the misfit of a strong line, so least squares without them comes first.
  void fit_without_lags(Dynamics dynamics, const std::vector<double>& alias_offsets) {
    // With gaps, a pass is only an approximate Newton step.
    const int max_passes = data_.factors.values.hasNaN() ? max_refinement_passes : 1;
    double previous_energy = infinity;
    for (int pass = 0; pass < max_passes; ++pass) {
      const LineResiduals<S> residuals(data_, with_dynamics(dynamics));
      const double energy = replace_missing_by_zero(residuals.blocks[0].by_snapshot).squaredNorm();
      if (energy > std::exchange(previous_energy, energy) / 2) break;
      const WhitenedData<S> plain = LineRegression<S>(data_, residuals, 0).whiten();
      const ProfileLikelihood<S> profile(plain.grid, plain.data);
      dynamics = refine_lines(profile, dynamics, prior_, true);
      if (!alias_offsets.empty())
        dynamics = find_alias_optima(profile, dynamics, prior_, alias_offsets)[0];
    }
    set_model(with_dynamics(dynamics));
  }

  void set_model(LineModel model) {
    LineResiduals<S> residuals(data_, std::move(model));
    residuals.impute(data_, &residuals_);
    residuals_ = std::move(residuals);
    estimate_noise_order();
  }

  // Returns whether any line was dropped.
  bool keep_lines(const std::vector<Index>& lines) {
    if (std::ssize(lines) == get_model().dynamics.modes.modes()) return false;
    set_model(with_dynamics(get_model().dynamics.selected(lines)));
    return true;
  }

  void estimate_noise_order() {
    const Index max_order = get_max_search_order(data_);
    regression_.emplace(data_, residuals_, max_order);
    noise_order_ = regression_->get_noise_order();
    has_memory_ = regression_->has_memory();
    // A few more lags on offer change nothing, unless they cost a noticeable share of the
    // responses.
    const bool is_reusable =
        noise_order_ == max_order || (noise_order_ > 0 && 4 * noise_order_ > 3 * max_order &&
                                      100 * max_order < regression_->get_grid().size());
    if (is_reusable)
      noise_order_ = max_order;
    else
      regression_.reset();
  }

  void refine() {
    for (int pass = 0; pass < max_refinement_passes && get_model().dynamics.modes.modes() > 0;
         ++pass) {
      const double previous_energy = compute_residual_energy();
      const WhitenedData<S> whitened = get_regression().whiten();
      set_model(with_dynamics(
          refine_lines<S>({whitened.grid, whitened.data}, get_model().dynamics, prior_, false)));
      if (compute_residual_energy() > previous_energy / 2) break;
    }
  }

  [[nodiscard]] double compute_residual_energy() const {
    double energy = 0;
    for (const ResidualBlock<S>& block : residuals_.blocks) energy += block.mean.squaredNorm();
    return energy;
  }

  // Lines that stand in for a resonance leave a residual of too low an order, so a second pass
  // offers enough further lags to hold it. Returns whether any line was dropped.
  bool prune() {
    const Index line_count = get_model().dynamics.modes.modes();
    const Index further_lags = std::max<Index>(
        tuning.max_pooled_order / std::max<Index>(data_.factors.coupled_count, 1), 2);
    for (const bool is_second_pass : {false, true}) {
      const Dynamics dynamics = get_model().dynamics;
      const Index order = is_second_pass
                              ? std::min(noise_order_ + further_lags, get_max_search_order(data_))
                              : noise_order_;
      if (dynamics.modes.modes() == 0) weakest_kept_ = {};
      if (dynamics.modes.modes() == 0 || (is_second_pass && order == noise_order_)) break;
      // Lags that replace isolated lines in white noise pay the level of the test for memory.
      const double log_prior_odds = noise_order_ == 0 && !has_adjacent_lines(dynamics)
                                        ? -std::log(tuning.false_alarm_level)
                                        : 0;
      const PruningResult result =
          is_second_pass
              ? prune_lines(data_, residuals_, LineRegression<S>(data_, residuals_, order),
                            {order, log_prior_odds})
              : prune_lines(data_, residuals_, get_regression());
      weakest_kept_ = result.weakest_kept;
      if (!keep_lines(result.kept_lines)) continue;
      strongest_dropped_ = result.strongest_dropped;
    }
    if (noise_order_ > 0 && data_.factors.coupled_count > 2)
      keep_lines(prune_adjacent_lines(data_, residuals_));
    if (get_model().dynamics.modes.modes() == line_count &&
        has_adjacent_lines(get_model().dynamics)) {
      const WhitenedData<S> whitened = get_regression().whiten();
      std::vector<Index> lines = consecutive(line_count);
      std::erase(lines, find_unidentified_line<S>({whitened.grid, whitened.data},
                                                  get_model().dynamics, prior_)
                            .value_or(-1));
      keep_lines(lines);
    }
    return get_model().dynamics.modes.modes() < line_count;
  }

  // The chosen model and its two neighbours are nested, so their odds are on one scale.
  [[nodiscard]] RankChoice get_rank_choice() const {
    const Index rank = get_model().dynamics.modes.rank();
    std::map<Index, double> log_odds_by_rank{{rank, 0}};
    if (weakest_kept_.column_count <= rank)
      log_odds_by_rank.try_emplace(rank - weakest_kept_.column_count, -weakest_kept_.log_odds);
    log_odds_by_rank.try_emplace(rank + strongest_dropped_.column_count,
                                 strongest_dropped_.log_odds);
    return make_rank_choice(log_odds_by_rank);
  }

  const SearchData<S>& data_;
  RatePrior prior_;
  LineResiduals<S> residuals_;
  Index noise_order_ = 0;
  bool has_memory_ = false;
  mutable std::optional<LineRegression<S>> regression_;
  std::vector<Complex> tried_rates_;
  LineMargin weakest_kept_;
  LineMargin strongest_dropped_;
};

}  // namespace

template <class S>
SearchData<S> make_search_data(const Reduced<S>& data, const ImputedData<S>& imputed,
                               const TimeGrid& grid, Index trajectory_count) {
  Lattice lattice(grid.times, {0}, grid.step);
  lattice.ranks = &data.holders;
  TemporalFactors<S> factors = extract_temporal_factors(data, imputed, trajectory_count == 1);
  if (!factors.spans_all_rows)
    factors.variance_floor +=
        tuning.min_discrepancy_share * compute_median_squared_change(factors.values);
  factors = couple_strong_factors(std::move(factors), lattice, tuning.max_coupled_factors);
  fold_weak_columns(factors);
  return {grid, std::move(lattice), std::move(factors)};
}

template <class S>
LineSelection select_lines(const SearchData<S>& data, const FitOptions& options,
                           Index trajectory_count, const Dynamics& start) {
  const Index snapshot_count = data.grid.size();
  LineModel model{start};
  // Trajectories of three snapshots determine a pair only if they have no offset.
  model.dynamics.modes.offset =
      options.offset == Offset::on ||
      (options.offset == Offset::automatic && (snapshot_count > 3 || trajectory_count == 1));
  model.has_slope = model.dynamics.modes.offset && trajectory_count == 1 &&
                    snapshot_count > tuning.snapshots_per_regressor;
  Index max_rank = std::min(max_supported_rank,
                            compute_identifiable_rank(snapshot_count - (model.has_slope ? 1 : 0),
                                                      std::llround(data.factors.series_count),
                                                      model.dynamics.modes.offset));
  if (data.factors.coupled_count > 0)
    max_rank =
        std::min<Index>(max_rank, std::lround(compute_observed_shares(data.factors.values).mean() *
                                              static_cast<double>(snapshot_count)) /
                                      2);

  LineSearch<S> search(data, options, std::move(model));
  const std::vector<double> alias_offsets = find_alias_offsets(data.grid);
  search.refine_and_prune();
  for (Index round = 0; round < tuning.max_search_rounds; ++round) {
    if (!search.run_round(max_rank, alias_offsets) && !search.add_level_shift()) break;
  }
  search.prune_gap_aliases();
  search.merge_adjacent_lines();
  if (options.forcing != Forcing::none) search.leave_slow_lines_to_trend();
  search.prune_slope();
  const Dynamics untruncated =
      search.get_model().has_slope ? search.get_model().dynamics : Dynamics{};
  const bool is_truncated = search.keep_strongest_lines(options.rank.value_or(options.max_rank));
  LineSelection selection = search.finish(options);
  selection.is_truncated = is_truncated;
  if (is_truncated) selection.untruncated = untruncated;
  return selection;
}

template <class S>
LineSelection assess_lines(const SearchData<S>& data, const FitOptions& options,
                           const Dynamics& dynamics) {
  return LineSearch<S>(data, options, {dynamics}).finish(options);
}

template <class S>
LineRegression<S> fit_noise_model(const SearchData<S>& data, const LineModel& model) {
  return LineSearch<S>(data, {}, model).get_regression();
}

#define BAYESDYN_INSTANTIATE(S)                                                                  \
  template SearchData<S> make_search_data(const Reduced<S>&, const ImputedData<S>&,              \
                                          const TimeGrid&, Index);                               \
  template LineSelection select_lines(const SearchData<S>&, const FitOptions&, Index,            \
                                      const Dynamics&);                                          \
  template LineSelection assess_lines(const SearchData<S>&, const FitOptions&, const Dynamics&); \
  template LineRegression<S> fit_noise_model(const SearchData<S>&, const LineModel&);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
