#include "dmd/results/forecaster.hpp"

#include "dmd/exponential/ensemble.hpp"

namespace bayesdyn {
namespace {

template <class S>
class ExponentialForecaster final : public Forecaster<S> {
 public:
  explicit ExponentialForecaster(const SharedPosterior<S>& shared)
      : shared_(shared), grid_(shared.elapsed), terms_(compute_member_terms(shared, grid_)) {}

  [[nodiscard]] typename Forecaster<S>::Reader at(Index trajectory,
                                                  const RealVector& times) const override {
    std::vector<Matrix<S>> maps;
    maps.reserve(shared_.ensemble.size());
    for (const EnsembleMember<S>& member : shared_.ensemble) {
      maps.emplace_back(
          evaluate_basis_at<S>(get_member_dynamics(shared_.modes, member, grid_), grid_, times) *
          member.loadings);
    }
    const auto readout = std::make_shared<EnsemblePredictor<S>>(
        shared_, terms_, std::move(maps), times.size(), shared_.coefficient_bounds);
    return [=, this](const RowPosterior<S>& rows, Index first, Index count) {
      const Index trajectory_count = shared_.timeline.trajectories();
      const auto chosen =
          Eigen::seqN(first * trajectory_count + trajectory, count, trajectory_count);
      return (*readout)(rows.coefficients(Eigen::indexing::all, chosen),
                        select_mask(rows, chosen, grid_.size()));
    };
  }

  [[nodiscard]] Index entries_per_time() const override {
    return std::ssize(terms_) * std::max<Index>(shared_.basis.cols(), 1);
  }

  [[nodiscard]] double compute_max_log_growth(Index /*trajectory*/, double time) const override {
    double max_log_growth = 0;
    for (const EnsembleMember<S>& member : shared_.ensemble) {
      for (const Complex rate : member.rates) {
        max_log_growth = std::max(max_log_growth,
                                  rate.real() * grid_.span * (time - get_peak_time(grid_, rate)));
      }
    }
    return max_log_growth;
  }

 private:
  const SharedPosterior<S>& shared_;
  TimeGrid grid_;
  std::vector<MemberTerms<S>> terms_;
};

}  // namespace

template <class S>
std::unique_ptr<Forecaster<S>> make_exponential_forecaster(const SharedPosterior<S>& shared) {
  return std::make_unique<ExponentialForecaster<S>>(shared);
}

#define BAYESDYN_INSTANTIATE(S) \
  template std::unique_ptr<Forecaster<S>> make_exponential_forecaster(const SharedPosterior<S>&);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
