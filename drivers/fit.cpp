#include "bayesdyn/io/dmd_results.hpp"
#include "bayesdyn/io/row_names.hpp"
#include "bayesdyn/report/summaries.hpp"
#include "checkpoints.hpp"
#include "commands.hpp"
#include "input_options.hpp"
#include "resources.hpp"

namespace bayesdyn {
namespace {

void add_fit_options(po::options_description& options) {
  const FitOptions defaults;
  add_output_option(options, "the result, as netCDF; without it, only the summary is printed");
  auto add = options.add_options();
  add("rank", value<Index>("K"),
      "the number of eigenvalues, a conjugate pair being two; by default, chosen by evidence");
  add("max-rank", value<Index>("K", defaults.max_rank),
      "the most eigenvalues to list; the strongest are kept");
  add("offset", value<std::string>("MODE", "auto"), "fit a steady offset: auto, on or off");
  add("prior", value<std::string>("NAME", "centred"),
      "centred, or vmf for the paper's prior, whose intervals are too narrow for weak modes");
  add("forcing", value<std::string>("KIND", "auto"),
      "what drives the modes: none, additive, multiplicative, or auto to choose from the residual");
  add("per-time", po::bool_switch(),
      "with --prior vmf, take snapshots to be independent, as the paper's equation 17 does");
  add("noise", value<std::string>("KIND", "per-row"),
      "per-row for a noise level in each row, or shared for a single level");
  add("outliers", value<std::string>("MODE", "auto"),
      "auto to find gross errors and leave them out, or keep to fit every value");
  add("transform", value<std::string>("NAME", "none"),
      "none, log for values of at least 0, or logit for values from 0 to 1");
  add("scale", po::bool_switch(), "weigh the rows by their variance instead of their noise");
  add("stable", po::bool_switch(), "allow no growing mode");
  add("no-widen", po::bool_switch(), "do not widen the intervals for correlated residuals");
  add("chains", value<Index>("N", defaults.chains), "the number of chains");
  add("draws", value<Index>("N"),
      "draws per chain; by default, until R-hat <= 1.01 and ESS >= 400");
  add("max-sweeps", value<Index>("N", defaults.max_sweeps), "the most sweeps per chain");
  add_seed_option(options);
  add("keep-channels", value<std::vector<std::string>>("NAME,..."),
      "store these rows' data for the report: column names, or grid indices such as 2_8");
  add_input_options(options);
  add_checkpoint_options(options);
}

FitOptions fit_options(const Invocation& call) {
  FitOptions options;
  options.rank = call.given<Index>("rank");
  options.max_rank = call.get<Index>("max-rank");
  options.offset = std::array{Offset::automatic, Offset::on,
                              Offset::off}[call.choice("offset", {"auto", "on", "off"})];
  options.prior = call.choice("prior", {"centred", "vmf"}) == 0 ? Prior::centred : Prior::vmf;
  options.forcing =
      static_cast<Forcing>(call.choice("forcing", {"auto", "none", "additive", "multiplicative"}));
  options.noise = static_cast<NoiseSharing>(call.choice("noise", {"per-row", "shared"}));
  options.outliers = static_cast<OutlierPolicy>(call.choice("outliers", {"auto", "keep"}));
  options.transform = static_cast<Transform>(call.choice("transform", {"none", "log", "logit"}));
  options.per_time = call.get<bool>("per-time");
  options.scale = call.get<bool>("scale");
  options.stable = call.get<bool>("stable");
  options.widen = !call.get<bool>("no-widen");
  options.chains = call.get<Index>("chains");
  options.draws = call.given<Index>("draws");
  options.max_sweeps = call.get<Index>("max-sweeps");
  options.seed = call.seed();
  options.validate();
  return options;
}

template <class S>
ExitStatus fit_and_write(const Invocation& call, const FitOptions& options, const Layout& layout,
                         const Snapshots<S>& data, const OutputFile* output,
                         Checkpoints& checkpoints) {
  const double opening = call.seconds();
  std::vector<Index> kept;
  for (const std::string& name : call.list("keep-channels")) kept.push_back(find_row(layout, name));

  const Fit<S> result = fit(call.comm(), data, options, checkpoints.progress());
  const std::string json = fit_json(result.summary, options, {layout, data.timeline, is_complex<S>},
                                    result.draws.per_chain);
  const Stopwatch writing;
  if (output != nullptr) {
    write_fit<S>({call.comm(), *output, {"fit", json, call.recorded_options()}, layout, data},
                 result, kept);
  }
  checkpoints.finish();
  const FitSeconds& seconds = result.summary.seconds;
  call.print_timed(json, fit_table,
                   {{"read", opening + seconds.read},
                    {"vmf", seconds.vmf},
                    {"search", seconds.search},
                    {"forces", seconds.forces},
                    {"sample", seconds.sample},
                    {"modes", seconds.modes},
                    {"write", writing.seconds()}});
  if (result.summary.diagnostics.converged) return ExitStatus::done;
  if (!result.summary.diagnostics.em_converged) {
    call.note("variational EM has not converged, so do not rely on the fills and forecasts");
    return ExitStatus::not_converged;
  }
  call.note(
      fmt::format("the chains have not converged; raise --{} before you rely on the intervals",
                  options.draws ? "draws" : "max-sweeps"));
  return ExitStatus::not_converged;
}

ExitStatus run_fit(const Invocation& call) {
  FitOptions options = fit_options(call);
  const std::unique_ptr<OutputFile> output = call.result_output();
  Checkpoints checkpoints(call, "fit");
  Dataset dataset = read_input(call);
  options.row_memory = plan_memory(call.comm(), dataset) / 2;
  checkpoints.watch(dataset);
  if (!output) call.note("without -o RESULT.nc, the fit is printed but not saved");
  return std::visit(
      [&](const auto& data) {
        return fit_and_write(call, options, dataset.layout, data, output.get(), checkpoints);
      },
      dataset.snapshots);
}

}  // namespace

Command fit_command() {
  return {"fit",
          "Find frequencies, growth rates and modes, with credible intervals",
          "INPUT... -o RESULT.nc",
          "Bayesian dynamic mode decomposition of data that may have gaps and uneven times.\n"
          "The exit status is 3 if the result was written but the chains have not converged.\n",
          {"mpirun -n 2 bayesdyn fit sst.nc -o sst-fit.nc",
           "bayesdyn fit wake.npy --dt 0.01 --time-unit s --rank 10 -o wake-fit.nc",
           "bayesdyn fit sensors.csv --columns 'gyro_*' -o sensors-fit.nc --json"},
          "input",
          add_fit_options,
          run_fit};
}

}  // namespace bayesdyn
