#include "bayesdyn/io/lfm_result.hpp"
#include "bayesdyn/io/read.hpp"
#include "bayesdyn/io/system_file.hpp"
#include "bayesdyn/linalg/dense.hpp"
#include "study.hpp"

namespace bayesdyn::study {
namespace {

lfm::Observations read_table(const std::filesystem::path& path) {
  return gather_observations(Comm(), read_dataset(Comm(), {path.string()}, {}));
}

// RBF regression of one channel about its mean, with the length-scale and the noise's share chosen
// on a grid by evidence. `pooled`: all trajectories follow one curve; otherwise each has its own.
RealVector regress(const Timeline& timeline, const RealVector& values,
                   const std::vector<Index>& kept, bool pooled) {
  const double mean = values(kept).mean();
  const RealVector centred = values(kept).array() - mean;
  double best = -infinity;
  RealVector prediction;
  for (int i = -8; i <= 20; ++i) {
    const gp::Process process{gp::Kernel::rbf, timeline.step() * std::exp2(i / 4.0), 1};
    RealMatrix covariance = process.covariance(timeline.times);
    for (Index j = 1; j < timeline.trajectories() && !pooled; ++j) {
      const Index start = timeline.starts[j];
      covariance.topRightCorner(start, timeline.size() - start).setZero();
      covariance.bottomLeftCorner(timeline.size() - start, start).setZero();
    }
    for (int k = -32; k <= 8; ++k) {
      RealMatrix seen = covariance(kept, kept);
      seen.diagonal().array() += std::exp2(k / 2.0);
      const RealMatrix lower = *cholesky(seen);
      const RealVector weights = cholesky_solve<double>(lower, centred);
      const double evidence = -double(centred.size()) / 2 * std::log(weights.dot(centred)) -
                              lower.diagonal().array().log().sum();
      if (evidence <= best) continue;
      best = evidence;
      prediction = RealMatrix(covariance(Eigen::indexing::all, kept)) * weights;
    }
  }
  return prediction.array() + mean;
}

void print_held_out(const std::filesystem::path& path, std::string_view label,
                    const std::string& system_text, const lfm::Options& options = {}) {
  const lfm::Observations all = read_table(path);
  const Timeline& timeline = all.timeline;
  const RealVector& t = timeline.times;
  lfm::Observations data = all;
  RealMatrix linear = all.values;
  std::vector<Index> kept;
  std::vector<Index> held;
  for (Index j = 0; j < timeline.trajectories(); ++j) {
    for (Index i = 0, n = timeline.starts[j]; i < timeline.length(j); ++i, ++n) {
      const bool hide = i % 3 == 2 && i + 1 < timeline.length(j);
      (hide ? held : kept).push_back(n);
      if (!hide) continue;
      data.values.col(n).setConstant(gap);
      const double share = (t[n] - t[n - 1]) / (t[n + 1] - t[n - 1]);
      linear.col(n) = (1 - share) * all.values.col(n - 1) + share * all.values.col(n + 1);
    }
  }
  RealMatrix separate = linear;
  RealMatrix pooled = linear;
  for (Index c = 0; c < all.values.rows(); ++c) {
    separate.row(c) = regress(timeline, data.values.row(c), kept, false);
    pooled.row(c) = regress(timeline, data.values.row(c), kept, true);
  }
  const double start = cpu_seconds();
  const lfm::Fit fit =
      lfm::fit(Comm(), parse_system(system_text, all.values.rows()), data, options);
  const double seconds = cpu_seconds() - start;
  const lfm::Bands bands = predict(Comm(), fit.posterior, timeline).channels;
  const auto error = [&](const RealMatrix& values) {
    return rms(RealMatrix(values - all.values)(Eigen::indexing::all, held));
  };
  fmt::print("| `{}` | {} | {:.3f} | {:.2f} | {:.3f} | {:.3f} | {:.3f} | {:.1f} | {:.1f} |\n",
             path.filename().string(), label, error(bands.mean),
             coverage(bands.columns(held), all.values(Eigen::indexing::all, held)), error(linear),
             error(separate), error(pooled), fit.summary.kernels.front().log_evidence, seconds);
}

}  // namespace

void reference(const std::filesystem::path& folder) {
  fmt::print("| File | Force RMSE | Coverage | Kernel | CPU ms |\n|---|---|---|---|---|\n");
  for (const std::string name : {"sphere", "kubo", "sphere_long"}) {
    const lfm::Observations data = read_table(folder / (name + ".csv"));
    const RealMatrix truth = read_table(folder / (name + "_forces.csv")).values;
    const lfm::System system = read_system(
        folder / (name == "kubo" ? "kubo_system.json" : "sphere_system.json"), data.values.rows());
    lfm::Fit fit;
    std::vector<double> seconds;
    for (int repeat = 0; repeat < 9; ++repeat) {
      const double start = cpu_seconds();
      fit = lfm::fit(Comm(), system, data);
      seconds.push_back(cpu_seconds() - start);
    }
    fmt::print("| `{}.csv` | {:.4f} | {:.2f} | {} | {:.1f} |\n", name, rms(fit.forces.mean - truth),
               coverage(fit.forces, truth), name_of(fit.summary.kernels.front().kernel),
               1000 * median(seconds));
  }
}

void held_out(const std::filesystem::path& folder) {
  fmt::print(
      "| File | System | RMSE | Coverage | Linear | GP, each trajectory | GP, pooled | Log "
      "evidence "
      "| CPU s |\n|---|---|---|---|---|---|---|---|---|\n");
  print_held_out(folder / "humerus.csv", "so(4), two forces", R"({"basis": "so4", "forces": 2})");
  const std::filesystem::path genes = folder / "mef2.csv";
  for (const int forces : {1, 2}) {
    print_held_out(
        genes, fmt::format("Decays and S learned, `forces` {}", forces),
        fmt::format(R"({{"drift": "decay", "additive": "learn", "forces": {}}})", forces));
  }
  lfm::System each;
  each.additive = RealMatrix::Identity(7, 7);
  each.drift = -each.additive;
  lfm::Options options;
  print_held_out(genes, "A₀ = −I, S = I", system_json(each));
  options.kernel = gp::Kernel::rbf;
  print_held_out(genes, "The same, `--kernel rbf`", system_json(each), options);
}

}  // namespace bayesdyn::study
