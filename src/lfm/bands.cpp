#include "lfm/bands.hpp"

#include <numbers>

#include "lfm/forecast.hpp"

namespace bayesdyn::lfm {
namespace {

constexpr double final_tolerance = 0.01;  // In standard deviations of the noise.
constexpr Index max_final_steps = 100;

// Forces above states, by node.
RealMatrix stacked(const RealMatrix& forces, const RealMatrix& states) {
  RealMatrix both(forces.rows() + states.rows(), forces.cols());
  both.topRows(forces.rows()) = forces;
  both.bottomRows(states.rows()) = states;
  return both;
}

struct Moments {
  RealMatrix mean;
  RealMatrix variance;
};

Moments laplace(Path& path, const Parameters& parameters, double tolerance) {
  path.settle(parameters, tolerance, max_final_steps);
  path.linearise(parameters);
  const gp::Smoothed result = smooth(path.system(), parameters.prior, gp::Variances::compute);
  return {stacked(result.forces, result.states),
          stacked(result.force_variance, result.state_variance)};
}

// The variance that the parameters' own uncertainty adds, by the delta method.
RealMatrix parameter_variance(const Path& path, const Posterior& posterior,
                              const RealMatrix& mean) {
  constexpr double share = 1e-3;
  const Parameters& chosen = posterior.kernels.front();
  RealMatrix variance = RealMatrix::Zero(mean.rows(), mean.cols());
  if (posterior.deviations.cols() == 0) return variance;
  gp::DrivenSystem system = path.system();
  for (Index k = 0; k < posterior.deviations.cols(); ++k) {
    const Parameters nudged = Parameters::unpacked(
        chosen.packed() + share * posterior.deviations.col(k), chosen.kernel(), posterior.system);
    if (nudged.coefficients.size() > 0) path.linearise_into(system, nudged);
    const gp::Smoothed moved = smooth(system, nudged.prior);
    variance += (stacked(moved.forces, moved.states) - mean).cwiseAbs2() / (share * share);
  }
  return variance;
}

// What must be added to the chosen kernel's variance for its interval to hold 95% of the mixture
// over all kernels. Matching the mixture's variance instead would overstate it.
RealMatrix kernel_variance(const Path& path, const Posterior& posterior, const Moments& best) {
  std::vector<Moments> parts{best};
  for (std::size_t k = 1; k < posterior.kernels.size(); ++k) {
    Path other = path;
    Moments part = laplace(other, posterior.kernels[k], 1);
    const bool sound = part.mean.allFinite() && part.variance.allFinite();
    parts.push_back(sound ? std::move(part) : Moments(best));
  }
  RealMatrix extra = RealMatrix::Zero(best.mean.rows(), best.mean.cols());
  for (Index i = 0; i < extra.size(); ++i) {
    if (!(best.variance(i) > 0)) continue;
    double reach = normal_quantile_975 * std::sqrt(best.variance(i));
    for (int newton = 0; newton < 20; ++newton) {
      double outside = 0;
      double density = 0;
      for (Index k = 0; k < std::ssize(parts); ++k) {
        const double scale = 1 / std::sqrt(2 * parts[k].variance(i));
        const double shift = parts[k].mean(i) - best.mean(i);
        for (const double z : {(reach - shift) * scale, (reach + shift) * scale}) {
          outside += posterior.weights[k] * std::erfc(z) / 2;
          density += posterior.weights[k] * scale * std::exp(-z * z) * std::numbers::inv_sqrtpi;
        }
      }
      if (!(outside > 0.05 + 1e-9)) break;
      reach += std::min((outside - 0.05) / density, reach);
    }
    extra(i) = std::pow(reach / normal_quantile_975, 2) - best.variance(i);
  }
  return extra;
}

// Rows of the results: forces, states, then the observations of every state.
struct Table {
  RealMatrix mean;
  RealMatrix below;
  RealMatrix above;

  [[nodiscard]] Bands rows(const std::vector<Index>& which) const {
    const RealMatrix centre = mean(which, Eigen::indexing::all);
    return {centre, centre - below(which, Eigen::indexing::all),
            centre + above(which, Eigen::indexing::all)};
  }
};

// Enters a window's own snapshots into the table, and returns its own part of the force path.
RealMatrix enter(const Model& model, const Posterior& posterior, Path& path, Table& table) {
  const Parameters& chosen = posterior.kernels.front();
  const Index forces = model.forces();
  const Index d = model.states();
  const Moments best = laplace(path, chosen, final_tolerance);
  RealMatrix extra = parameter_variance(path, posterior, best.mean);
  if (posterior.kernels.size() > 1) extra += kernel_variance(path, posterior, best);

  const Window& window = path.window();
  const Index last = window.last_observed();
  const bool sampled = !model.is_linear() && last + 1 < window.own_end;
  std::array<Reach, 2> reach;
  if (sampled)
    reach = forecast(model, path, chosen, last, best.mean.bottomRows(path.system().states()));
  for (const auto [snapshot, block, node] : window.placements) {
    if (!window.owns(node)) continue;
    for (Index row = 0; row < forces + 2 * d; ++row) {
      const bool noisy = row >= forces + d;
      const Index state = block * d + (row - forces) % d;
      const Index source = row < forces ? row : forces + state;
      const double noise = noisy ? chosen.prior.noise[state % d] : 0;
      const double variance = best.variance(source, node) + extra(source, node) + noise * noise;
      double below = normal_quantile_975 * std::sqrt(variance);
      double above = below;
      if (sampled && node > last && row >= forces) {
        const double widening =
            std::sqrt(1 + std::max(extra(source, node), 0.0) / best.variance(source, node));
        below = widening * reach[noisy].below(state, node - last - 1);
        above = widening * reach[noisy].above(state, node - last - 1);
      }
      table.mean(row, snapshot) = best.mean(source, node);
      table.below(row, snapshot) = below;
      table.above(row, snapshot) = above;
    }
  }
  const Index count = window.own_end - window.own_first;
  RealMatrix own(1 + forces, count);
  own.row(0) = path.system().grid.times.segment(window.own_first, count).array() + window.origin;
  own.bottomRows(forces) = best.mean.block(0, window.own_first, forces, count);
  return own;
}

}  // namespace

Evaluation evaluate(const Comm& comm, const Model& model, const Posterior& posterior,
                    std::vector<Path> paths, Index snapshots) {
  const Index forces = model.forces();
  const Index d = model.states();
  Table table;
  table.mean = table.below = table.above = RealMatrix::Zero(forces + 2 * d, snapshots);
  RealMatrix force_path(1 + forces, 0);
  bool settled = true;
  for (Path& path : paths) {
    const RealMatrix own = enter(model, posterior, path, table);
    force_path.conservativeResize(Eigen::NoChange, force_path.cols() + own.cols());
    force_path.rightCols(own.cols()) = own;
    settled = settled && path.change() < 1;
  }
  paths.clear();
  // One rank has filled each entry, so these sums are exact.
  comm.sum_in_place(table.mean);
  comm.sum_in_place(table.below);
  comm.sum_in_place(table.above);

  std::array<std::vector<Index>, 3> rows;
  for (Index row = 0; row < forces + d; ++row) rows[row < forces ? 0 : 1].push_back(row);
  for (Index c = 0; c < model.data().values.rows(); ++c) {
    rows[2].push_back(forces + d + model.system().state_of(c));
  }
  return {{table.rows(rows[0]), table.rows(rows[1]), table.rows(rows[2])},
          comm.gather_columns(force_path),
          !comm.any(!settled)};
}

}  // namespace bayesdyn::lfm
