#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "bayesdyn/io/write.hpp"
#include "bayesdyn/report/summaries.hpp"
#include "bayesdyn/simulate/equations.hpp"
#include "commands.hpp"
#include "simulate_lfm.hpp"

namespace bayesdyn {
namespace {

using Words = std::vector<std::string>;

void add_simulate_options(po::options_description& options) {
  const WavesOptions defaults;
  add_output_option(options, "the data, as .npy, .nc or .csv");
  add_seed_option(options);
  auto add = options.add_options();
  add("rows", value<Index>("N", defaults.rows), "the number of rows");
  add("grid", value<std::string>("NYxNX"), "put the rows on a grid, such as 40x60");
  add("times", value<Index>("N", defaults.times), "the number of snapshots");
  add("dt", value<double>("STEP", defaults.step), "the interval between snapshots");
  add("complex", po::bool_switch(), "complex data, with one eigenvalue for each mode");
  add("modes", value<Index>("N", defaults.modes), "how many modes; in real data each is a pair");
  add("frequency", value<Words>("F,..."), "cycles per time unit; sets the number of modes");
  add("growth", value<Words>("G,..."), "e-folds per time unit, for each mode or for all");
  add("amplitude", value<Words>("A,..."), "root mean square at time 0, for each mode or for all");
  add("offset", value<double>("C", defaults.offset), "a constant added to every value");
  add("random-shapes", po::bool_switch(), "Gaussian mode shapes instead of travelling waves");
  add("driven", po::bool_switch(), "white forces hold each decaying mode at its amplitude");
  add("drift", value<double>("SHARE", 0), "each frequency rises by this share over the record");
  add("noise", value<double>("SD", defaults.noise), "the noise's standard deviation");
  add("time-correlation", value<double>("R", 0), "the noise's correlation over one step");
  add("smoothing", value<double>("ROWS", 0), "smooth the noise over about this many rows");
  add("gaps", value<double>("SHARE", 0), "hide this share of the values");
  add("trajectories", value<Index>("N"), "forced systems: how many share the forces");
  add("kernel", value<std::string>("NAME", "rbf"),
      "of the forces: rbf, matern52, matern32 or matern12");
  add("length-scale", value<double>("L", 1), "of the forces");
  add("jitter", value<double>("SHARE", 0), "move the times at random, within this share of a step");
}

template <class S>
void write(const Invocation& call, const SeriesOutput& output, Layout layout,
           const Snapshots<S>& data, const WavesOptions* truth) {
  const double step = data.timeline.step();
  const bool in_samples = step == 1 && !output.stores_times();
  layout.time.unit = in_samples ? "samples" : "time units";
  layout.time_position = std::ssize(layout.dimensions);
  layout.quantities = {{"data", "", {}}};
  Matrix<S> buffer;
  output.write<S>(
      layout, data.timeline, data.range,
      [&](Index first, Index count) {
        std::vector<Matrix<S>> fields;
        fields.emplace_back(data.source->read(first, count, buffer));
        return fields;
      },
      {{"options", call.recorded_options()}}, call.progress());

  Words notes;
  if (!output.stores_times() && !in_samples) {
    notes.push_back(fmt::format("A .npy file holds no times: read it with --dt {:.15g}.", step));
  }
  call.print_summary(
      series_json("simulate", output.names(), {layout, data.timeline, is_complex<S>}, notes, truth),
      series_table);
}

SeriesOutput output_of(const Invocation& call) {
  return {call.comm(), call.output_name(), {{"data"}}, call.inputs()};
}

template <class S, Solution<S> (*solve)()>
void run_equation(const Invocation& call) {
  const SeriesOutput output = output_of(call);
  const Solution<S> solution = solve();
  const RowRange range = even_share(call.comm(), solution.x.size());
  Layout layout;
  layout.dimensions = {{"x", range.total}};
  layout.coordinates = {
      {"x", {"x"}, {}, range, {solution.x.data() + range.first, solution.x.data() + range.end()}}};
  write(call, output, layout,
        snapshots_from<S>(call.comm(), solution.values.middleCols(range.first, range.count),
                          solution.timeline),
        nullptr);
}

std::vector<Dimension> grid_of(const Invocation& call) {
  if (!call.has("grid")) return {{"x", call.get<Index>("rows")}};
  if (call.has("rows")) throw InputError("give --rows or --grid, not both");
  const auto text = call.get<std::string>("grid");
  std::istringstream stream(text);
  int height = 0;
  int width = 0;
  char by = 0;
  stream >> height >> by >> width;
  if (!stream || !stream.eof() || std::tolower(by) != 'x' || height < 1 || width < 1) {
    throw InputError("--grid takes two sizes, such as 40x60, not '{}'", text);
  }
  return {{"y", height}, {"x", width}};
}

void run_waves(const Invocation& call) {
  Layout layout;
  layout.dimensions = grid_of(call);
  const WavesOptions truth =
      WavesOptions{.rows = layout.cells(),
                   .times = call.get<Index>("times"),
                   .step = call.get<double>("dt"),
                   .width = call.has("grid") ? layout.dimensions.back().size : 1,
                   .modes = call.get<Index>("modes"),
                   .frequency = call.numbers("frequency"),
                   .growth = call.numbers("growth"),
                   .amplitude = call.numbers("amplitude"),
                   .offset = call.get<double>("offset"),
                   .random_shapes = call.get<bool>("random-shapes"),
                   .driven = call.get<bool>("driven"),
                   .drift = call.get<double>("drift"),
                   .noise = call.get<double>("noise"),
                   .time_correlation = call.get<double>("time-correlation"),
                   .smoothing = call.get<double>("smoothing"),
                   .gaps = call.get<double>("gaps"),
                   .jitter = call.get<double>("jitter"),
                   .seed = call.seed()}
          .resolved();
  if (call.has("modes") && call.get<Index>("modes") != truth.modes) {
    throw InputError("--modes is {}, but --frequency lists {}", call.get<Index>("modes"),
                     truth.modes);
  }
  const SeriesOutput output = output_of(call);
  if (truth.jitter > 0 && !output.stores_times()) {
    throw InputError("a .npy file cannot hold the uneven times of --jitter: write .nc or .csv");
  }
  if (call.get<bool>("complex")) {
    write(call, output, layout, streamed_waves<Complex>(call.comm(), truth), &truth);
  } else {
    write(call, output, layout, streamed_waves<double>(call.comm(), truth), &truth);
  }
}

struct Simulation {
  std::string_view name;
  Words options;  // Those that it takes, besides -o and the general ones.
  void (*run)(const Invocation& call);
};

std::vector<Simulation> all_simulations() {
  const Words forced{"seed",         "times",     "dt",    "trajectories", "kernel",
                     "length-scale", "amplitude", "noise", "gaps",         "jitter"};
  return {
      {"waves",
       {"seed", "rows", "grid", "times", "dt", "complex", "modes", "frequency", "growth",
        "amplitude", "offset", "random-shapes", "driven", "drift", "noise", "time-correlation",
        "smoothing", "gaps", "jitter"},
       run_waves},
      {"nlse", {"seed"}, run_equation<Complex, schrodinger_breather>},
      {"burgers", {"seed"}, run_equation<double, burgers_pulse>},
      {"sphere", forced, simulate_lfm},
      {"kubo", forced, simulate_lfm},
      {"additive", forced, simulate_lfm},
  };
}

ExitStatus run_simulate(const Invocation& call) {
  const std::vector<Simulation> simulations = all_simulations();
  const auto name = call.get<std::string>("system");
  const auto chosen = std::ranges::find(simulations, name, &Simulation::name);
  std::vector<std::string_view> names;
  for (const Simulation& simulation : simulations) {
    names.push_back(simulation.name);
    if (chosen == simulations.end()) continue;
    for (const std::string& option : simulation.options) {
      if (call.has(option) && !std::ranges::contains(chosen->options, option)) {
        throw InputError("simulate {} does not take --{}", name, option);
      }
    }
  }
  if (chosen == simulations.end()) {
    throw InputError("there is no system '{}'; there are: {}", name, fmt::join(names, ", "));
  }
  chosen->run(call);
  return ExitStatus::done;
}

}  // namespace

Command simulate_command() {
  return {
      "simulate",
      "Write example data whose dynamics are known",
      "SYSTEM -o FILE",
      "Systems:\n"
      "  waves    planted modes of any size, with noise and gaps; prints the truth\n"
      "  nlse     a breather of the nonlinear Schrödinger equation, 256 × 256, complex\n"
      "  burgers  a pulse under Burgers' equation, 256 × 31\n"
      "Forced systems, for lfm: 25 times 0.25 apart, with noise 0.02 and forces of amplitude 1.\n"
      "They also write the true forces to NAME_forces.csv and the matrices to NAME_system.json.\n"
      "  sphere    three trajectories on the sphere, which two forces rotate\n"
      "  kubo      a rotation of the plane at a random rate\n"
      "  additive  three decaying channels that one force drives\n"
      "The values do not depend on the number of ranks.\n",
      {"bayesdyn simulate waves --grid 40x60 --frequency 0.05,0.13 --gaps 0.2 -o waves.nc",
       "mpirun -n 2 bayesdyn simulate waves --rows 500000 --times 200 --modes 5 -o tall.npy",
       "bayesdyn simulate nlse -o nlse.npy"},
      "system",
      add_simulate_options,
      run_simulate};
}

}  // namespace bayesdyn
