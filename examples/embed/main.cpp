// A simulation code that owns MPI and its rows, and asks bayesdyn for the modes without a file.
#include <mpi.h>

#include <cmath>
#include <cstdio>
#include <numbers>
#include <random>
#include <vector>

#include "bayesdyn/dmd/fit.hpp"

namespace {

constexpr long points = 200;  // On each rank.
constexpr long steps = 120;
constexpr double dt = 0.05;

// Stands for a solver: a damped wave of 1.5 Hz. Each point's history is contiguous.
std::vector<double> solve(int rank) {
  std::mt19937 engine(rank);
  std::normal_distribution noise(0.0, 0.1);
  std::vector<double> history(points * steps);
  for (long i = 0; i < points; ++i) {
    const double x = 0.03 * static_cast<double>(rank * points + i);
    for (long t = 0; t < steps; ++t) {
      const double time = dt * static_cast<double>(t);
      history[i * steps + t] =
          std::exp(-0.2 * time) * std::cos(x - 2 * std::numbers::pi * 1.5 * time) + noise(engine);
    }
  }
  return history;
}

void analyse(MPI_Comm solver) {
  using namespace bayesdyn;
  const Comm comm(solver);  // Must be destroyed before MPI_Finalize.
  const std::vector<double> history = solve(comm.rank());

  // The rows are borrowed, not copied.
  const Snapshots<double> data{std::make_shared<MemoryRows<double>>(history.data(), points, steps),
                               range_of(comm, points),
                               Timeline::regular(steps, dt),
                               {}};
  const Fit<double> result = fit(comm, data);

  if (!comm.is_root()) return;
  for (const ModeSummary& mode : result.summary.modes) {
    std::printf("%.2f Hz (sd %.0e), growth %.2f per second\n", mode.frequency.mean,
                mode.frequency.sd, mode.growth.mean);
  }
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  try {
    analyse(MPI_COMM_WORLD);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}
