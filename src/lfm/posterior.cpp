#include "bayesdyn/lfm/posterior.hpp"

#include <algorithm>

#include "core/order.hpp"

namespace bayesdyn::lfm {

RealVector Parameters::packed() const {
  const Index forces = std::ssize(prior.forces);
  RealVector values(2 * forces + prior.noise.size() + 2 + coefficients.size());
  for (Index r = 0; r < forces; ++r) {
    values[r] = prior.forces[r].length_scale;
    values[forces + r] = prior.forces[r].amplitude;
  }
  values.segment(2 * forces, prior.noise.size()) = prior.noise;
  values[2 * forces + prior.noise.size()] = prior.disturbance;
  values[2 * forces + prior.noise.size() + 1] = prior.shared_disturbance;
  values.tail(coefficients.size()) = coefficients;
  return values;
}

Parameters Parameters::unpacked(const RealVector& values, gp::Kernel kernel, const System& system) {
  const Index forces = system.forces();
  const Index hyperparameters = 2 * forces + system.states() + 2;
  if (values.size() < hyperparameters) throw InputError("the parameters do not fit the system");
  Parameters parameters;
  for (Index r = 0; r < forces; ++r) {
    parameters.prior.forces.push_back({kernel, values[r], values[forces + r]});
  }
  parameters.prior.noise = values.segment(2 * forces, system.states());
  parameters.prior.disturbance = values[hyperparameters - 2];
  parameters.prior.shared_disturbance = values[hyperparameters - 1];
  parameters.coefficients = values.tail(values.size() - hyperparameters);
  return parameters;
}

Bands Bands::gaussian(const RealMatrix& mean, const RealMatrix& variance) {
  const RealMatrix reach = normal_quantile_975 * variance.cwiseMax(0).cwiseSqrt();
  return {mean, mean - reach, mean + reach};
}

Bands Bands::columns(const std::vector<Index>& which) const {
  return {mean(Eigen::indexing::all, which), lower(Eigen::indexing::all, which),
          upper(Eigen::indexing::all, which)};
}

std::vector<Index> distinct_snapshots(const Timeline& timeline) {
  const auto time_of = [&](Index snapshot) { return timeline.times[snapshot]; };
  std::vector<Index> order = order_by(timeline.size(), time_of);
  order.erase(std::ranges::unique(order, {}, time_of).begin(), order.end());
  return order;
}

}  // namespace bayesdyn::lfm
