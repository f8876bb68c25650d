#include "dmd/results/forecaster.hpp"

#include "bayesdyn/linalg/hermitian_batch.hpp"
#include "dmd/forced/factor_predictor.hpp"
#include "dmd/forced/row_estimator.hpp"

namespace bayesdyn {
namespace {

template <class S>
class ForcedForecaster final : public Forecaster<S> {
 public:
  explicit ForcedForecaster(const SharedPosterior<S>& shared)
      : shared_(shared),
        factor_predictor_(shared),
        reader_(*shared.forced, factor_predictor_.fitted(), shared.elapsed.size(),
                shared.timeline.trajectories()) {}

  [[nodiscard]] typename Forecaster<S>::Reader at(Index trajectory,
                                                  const RealVector& times) const override {
    const auto factors =
        std::make_shared<forced::Factors<S>>(factor_predictor_.at(trajectory, times));
    return [factors, this](const RowPosterior<S>& rows, Index first, Index count) {
      const Index trajectory_count = shared_.timeline.trajectories();
      return reader_.predict(
          rows.coefficients(Eigen::indexing::all,
                            Eigen::seqN(first * trajectory_count, count, trajectory_count)),
          select_mask(rows, Eigen::seqN(first * trajectory_count, count * trajectory_count),
                      shared_.elapsed.size()),
          *factors);
    };
  }

  [[nodiscard]] Index entries_per_time() const override {
    return 2 * packed_size<S>(shared_.forced->factors());
  }

  [[nodiscard]] double compute_max_log_growth(Index trajectory, double time) const override {
    return factor_predictor_.compute_max_log_growth(trajectory, time);
  }

 private:
  const SharedPosterior<S>& shared_;
  forced::FactorPredictor<S> factor_predictor_;
  forced::RowEstimator<S> reader_;
};

}  // namespace

template <class S>
std::unique_ptr<Forecaster<S>> make_forced_forecaster(const SharedPosterior<S>& shared) {
  return std::make_unique<ForcedForecaster<S>>(shared);
}

#define BAYESDYN_INSTANTIATE(S) \
  template std::unique_ptr<Forecaster<S>> make_forced_forecaster(const SharedPosterior<S>&);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
