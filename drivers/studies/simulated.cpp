#include <sys/resource.h>

#include "bayesdyn/simulate/forced.hpp"
#include "study.hpp"

namespace bayesdyn::study {
namespace {

// The tests and the choice of the defaults used lower seeds.
constexpr std::uint64_t first_seed = 1001;

lfm::Options options_for(lfm::Method method) {
  lfm::Options options;
  options.method = method;
  return options;
}

void print_heading(std::string_view first) {
  fmt::print(
      "| {} | Median RMSE | Worst | Force coverage | State coverage | Most steps | Falls | "
      "Unconverged | CPU ms |\n|---|---|---|---|---|---|---|---|---|\n",
      first);
}

void print_row(std::string_view name, const lfm::System& system, ForcedOptions design,
               const lfm::Options& options, Index count) {
  std::vector<double> errors;
  std::vector<double> seconds;
  double forces = 0;
  double states = 0;
  Index steps = 0;
  Index falls = 0;
  Index unconverged = 0;
  for (design.seed = first_seed; design.seed < first_seed + count; ++design.seed) {
    const ForcedData truth = simulate_forced(system, design);
    const double start = cpu_seconds();
    const lfm::Fit fit = lfm::fit(Comm(), system, truth.observations, options);
    seconds.push_back(cpu_seconds() - start);
    errors.push_back(rms(fit.forces.mean - truth.forces));
    forces += coverage(fit.forces, truth.forces) / double(count);
    states += coverage(fit.states, truth.states) / double(count);
    steps = std::max(steps, fit.summary.steps);
    falls += std::ranges::is_sorted(fit.summary.objective) ? 0 : 1;
    unconverged += fit.summary.converged ? 0 : 1;
  }
  fmt::print("| {} | {:.3f} | {:.3f} | {:.3f} | {:.3f} | {} | {} | {} | {:.1f} |\n", name,
             median(errors), std::ranges::max(errors), forces, states, steps, falls, unconverged,
             1000 * median(seconds));
}

}  // namespace

void seeds() {
  constexpr Index count = 50;
  const gp::Process rough{gp::Kernel::matern32};
  lfm::System hidden = sphere_system();
  hidden.observed = {0, 1};
  print_heading("Case");
  print_row("Sphere", sphere_system(), {.trajectories = 3}, {}, count);
  print_row("Kubo", kubo_system(), {}, {}, count);
  print_row("Additive", additive_system(), {}, {}, count);
  print_row("Sphere, Matérn-3/2", sphere_system(), {.trajectories = 3, .force = rough}, {}, count);
  print_row("Kubo, Matérn-3/2", kubo_system(), {.force = rough}, {}, count);
  print_row("Additive, Matérn-3/2", additive_system(), {.force = rough}, {}, count);
  print_row("Sphere, x3 never observed", hidden, {.trajectories = 3}, {}, count);
  print_row("Sphere, 30% gaps, uneven times", sphere_system(),
            {.trajectories = 3, .gaps = 0.3, .jitter = 0.9}, {}, count);
  print_row("Sphere, 60% gaps", sphere_system(), {.trajectories = 3, .gaps = 0.6}, {}, count);
  for (const lfm::Method method : {lfm::Method::neumann_em, lfm::Method::variational}) {
    print_row(fmt::format("Sphere, `{}`", name_of(method)), sphere_system(), {.trajectories = 3},
              options_for(method), count);
  }
}

void order() {
  print_heading("Order");
  lfm::Options options = options_for(lfm::Method::neumann_em);
  for (const Index terms : {1, 2, 3, 4, 5, 7, 10}) {
    options.series.order = terms;
    print_row(std::to_string(terms), sphere_system(), {.trajectories = 3}, options, 20);
  }
}

// Laplace bands of the same completed model are those of `neumann-em`.
void gibbs() {
  fmt::print(
      "| Case | Sweeps | Least ESS | RMS shift / sd | Monte Carlo error / sd | Width ratio | Its "
      "range | RMS shift / sd from the default |\n|---|---|---|---|---|---|---|---|\n");
  for (const bool sphere : {true, false}) {
    const lfm::System system = sphere ? sphere_system() : kubo_system();
    const lfm::Observations data =
        simulate_forced(system, {.trajectories = sphere ? 3 : 1, .seed = first_seed}).observations;
    const auto fit = [&](lfm::Method method) {
      return lfm::fit(Comm(), system, data, options_for(method));
    };
    const lfm::Fit drawn = fit(lfm::Method::gibbs);
    const lfm::Bands laplace = fit(lfm::Method::neumann_em).forces;
    const RealMatrix width = laplace.upper - laplace.lower;
    const RealMatrix ratio = (drawn.forces.upper - drawn.forces.lower).cwiseQuotient(width);
    const auto shift_from = [&](const RealMatrix& mean) {
      return 2 * normal_quantile_975 * rms((drawn.forces.mean - mean).cwiseQuotient(width));
    };
    fmt::print("| {} | {} | {:.0f} | {:.3f} | {:.3f} | {:.3f} | {:.2f}–{:.2f} | {:.2f} |\n",
               sphere ? "Sphere" : "Kubo", drawn.summary.steps, *drawn.summary.min_ess,
               shift_from(laplace.mean), 1 / std::sqrt(*drawn.summary.min_ess), ratio.mean(),
               ratio.minCoeff(), ratio.maxCoeff(),
               shift_from(fit(lfm::Method::laplace).forces.mean));
  }
}

void length(const Comm& comm, Index times) {
  const ForcedData truth = simulate_forced(
      sphere_system(), {.times = times, .dt = 0.1, .trajectories = 3, .seed = first_seed});
  comm.barrier();
  const Stopwatch clock;
  const double start = cpu_seconds();
  const lfm::Fit fit = lfm::fit(comm, sphere_system(), truth.observations);
  const double cpu = comm.max(cpu_seconds() - start);
  const double wall = comm.max(clock.seconds());
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const Index peak = comm.max(Index{usage.ru_maxrss});
  if (!comm.is_root()) return;
  fmt::print("| {} | {} | {:.2f} | {:.2f} | {} | {:.4f} | {:.3f} |\n", times, comm.size(), wall,
             cpu, peak / 1024, rms(fit.forces.mean - truth.forces),
             coverage(fit.forces, truth.forces));
}

}  // namespace bayesdyn::study
