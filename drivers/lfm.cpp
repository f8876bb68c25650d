#include <fstream>
#include <sstream>

#include "bayesdyn/io/lfm_result.hpp"
#include "bayesdyn/io/system_file.hpp"
#include "bayesdyn/report/lfm_report.hpp"
#include "checkpoints.hpp"
#include "commands.hpp"
#include "input_options.hpp"

namespace bayesdyn {
namespace {

void add_lfm_options(po::options_description& options) {
  using List = std::vector<std::string>;
  const lfm::SeriesOptions series;
  add_output_option(options, "the result, as netCDF");
  add_seed_option(options);
  auto add = options.add_options();
  add("system", value<std::string>("FILE"), "the model's matrices, as JSON");
  add("method", value<std::string>("NAME", "laplace"), "laplace, neumann-em, gibbs or variational");
  add("kernel", value<std::string>("NAME", "auto"), "auto, rbf, matern52, matern32 or matern12");
  add("length-scale", value<List>("L,..."), "fix it, for all forces or for each");
  add("amplitude", value<List>("A,..."), "fix the forces' standard deviation, likewise");
  add("noise", value<List>("SD,..."), "fix it, for all channels or for each");
  add("discrepancy", value<std::string>("WORD", "auto"),
      "auto, on or off: whether trajectories may stray from the model");
  add("restarts", value<Index>("N"), "starting points; 1 for given matrices, 4 for learned ones");
  add("substeps", value<Index>("N", 1), "divide the flow's steps by N");
  add("order", value<Index>("M", series.order), "series methods: the number of iterates");
  add("window", value<Index>("N", series.window), "series methods: steps that share an anchor");
  add("panels", value<Index>("N"), "series methods: quadrature panels per step");
  add("precision", value<double>("B", series.precision),
      "series methods: an iterate's precision over an observation's");
  add("max-steps", value<Index>("N", series.max_steps), "of neumann-em and variational");
  add("no-acceleration", po::bool_switch(), "take plain steps in neumann-em and variational");
  add("chains", value<Index>("N", series.chains), "of gibbs");
  add("draws", value<Index>("N"), "sweeps per chain; by default, until the chains converge");
  add_input_options(options);
  add_checkpoint_options(options);
}

lfm::Options lfm_options(const Invocation& call) {
  lfm::Options options;
  options.method = static_cast<lfm::Method>(
      call.choice("method", {"laplace", "neumann-em", "gibbs", "variational"}));
  const int kernel = call.choice("kernel", {"auto", "rbf", "matern52", "matern32", "matern12"});
  if (kernel > 0) options.kernel = gp::all_kernels.at(kernel - 1);
  options.length_scale = call.numbers("length-scale");
  options.amplitude = call.numbers("amplitude");
  options.noise = call.numbers("noise");
  const int discrepancy = call.choice("discrepancy", {"auto", "on", "off"});
  if (discrepancy > 0) options.discrepancy = discrepancy == 1;
  options.restarts = call.given<Index>("restarts");
  options.substeps = call.get<Index>("substeps");
  options.series = {.order = call.get<Index>("order"),
                    .window = call.get<Index>("window"),
                    .panels = call.given<Index>("panels"),
                    .precision = call.get<double>("precision"),
                    .accelerate = !call.get<bool>("no-acceleration"),
                    .max_steps = call.get<Index>("max-steps"),
                    .chains = call.get<Index>("chains"),
                    .draws = call.given<Index>("draws")};
  options.seed = call.seed();
  options.validate();
  return options;
}

ExitStatus run_lfm(const Invocation& call) {
  const Comm& comm = call.comm();
  const lfm::Options options = lfm_options(call);
  if (!call.has("system")) throw InputError("lfm needs the model's matrices: --system SYSTEM.json");
  const std::unique_ptr<OutputFile> output = call.result_output();
  Checkpoints checkpoints(call, "lfm");
  Stopwatch clock;
  Dataset dataset = read_input(call);
  lfm::Observations data = gather_observations(comm, dataset);
  dataset.snapshots = {};
  const lfm::System system = all_or_throw(
      comm, [&] { return read_system(call.get<std::string>("system"), data.values.rows()); });
  std::string system_text = all_or_throw(comm, [&] {
    std::ostringstream text;
    text << std::ifstream(call.get<std::string>("system")).rdbuf();
    return text.str();
  });
  checkpoints.watch(
      compute_hash(archived(data.values, data.timeline.times, data.timeline.starts, system_text)));
  const double reading = clock.lap();

  const lfm::Fit fit = lfm::fit(comm, system, data, options, checkpoints.progress());
  const double fitting = clock.lap();
  const std::string json = lfm_json(fit, dataset.layout);
  if (output) {
    write_lfm_result(comm, *output, {"lfm", json, call.recorded_options()}, dataset.layout, fit);
  }
  checkpoints.finish();
  call.print_timed(json, lfm_table, {{"read", reading}, {"fit", fitting}, {"write", clock.lap()}});
  return fit.summary.converged ? ExitStatus::done : ExitStatus::not_converged;
}

}  // namespace

Command lfm_command() {
  return {
      "lfm",
      "Infer the hidden forces that drive a linear system",
      "INPUT... --system SYSTEM.json -o RESULT.nc",
      "The model is x' = (A0 + sum of A_r g_r(t)) x + S g(t), with Gaussian-process forces g that\n"
      "all trajectories share. Some system files:\n"
      R"(  {"drift": [[0, 0], [0, 0]], "multiplicative": [[[0, -1], [1, 0]]]}   given A0 and A_r)"
      "\n"
      R"(  {"drift": [[-1, 0], [0, -2]], "additive": [[1], [0.5]]}              given A0 and S)"
      "\n"
      R"(  {"basis": "so4", "forces": 2}                                        learn A0 and A_r)"
      "\n"
      R"(  {"drift": "decay", "additive": "learn", "forces": 1}                 learn decays and S)"
      "\n",
      {"bayesdyn lfm sphere.csv --system sphere_system.json -o sphere.nc",
       "bayesdyn lfm sphere.csv --system sphere_system.json --method neumann-em -o em.nc"},
      "input",
      add_lfm_options,
      run_lfm};
}

}  // namespace bayesdyn
