#include "simulate_lfm.hpp"

#include "bayesdyn/io/lfm_result.hpp"
#include "bayesdyn/io/system_file.hpp"
#include "bayesdyn/report/summaries.hpp"
#include "bayesdyn/simulate/forced.hpp"
#include "prediction.hpp"

namespace bayesdyn {
namespace {

ForcedOptions forced_options(const Invocation& call, Index trajectories) {
  ForcedOptions options;
  options.times = call.given<Index>("times").value_or(options.times);
  options.dt = call.given<double>("dt").value_or(options.dt);
  options.trajectories = call.given<Index>("trajectories").value_or(trajectories);
  options.force.kernel = gp::kernel_named(call.get<std::string>("kernel"));
  options.force.length_scale = call.get<double>("length-scale");
  const std::vector<double> amplitude = call.numbers("amplitude");
  if (amplitude.size() > 1) throw InputError("--amplitude takes one value, for all forces");
  if (!amplitude.empty()) options.force.amplitude = amplitude.front();
  options.noise = call.given<double>("noise").value_or(options.noise);
  options.gaps = call.get<double>("gaps");
  options.jitter = call.get<double>("jitter");
  options.seed = call.seed();
  return options;
}

}  // namespace

void simulate_lfm(const Invocation& call) {
  const Comm& comm = call.comm();
  const auto name = call.get<std::string>("system");
  const lfm::System system = name == "sphere" ? sphere_system()
                             : name == "kubo" ? kubo_system()
                                              : additive_system();
  const ForcedOptions options = forced_options(call, name == "sphere" ? 3 : 1);
  const SeriesOutput data_file(comm, call.output_name(), {{"data"}}, call.inputs());
  if (!data_file.stores_times()) throw InputError("these data need their times: write .csv or .nc");
  const std::string stem = std::filesystem::path(call.output_name()).replace_extension();
  const SeriesOutput force_file(comm, stem + "_forces.csv", {{"data"}}, call.inputs());
  const OutputFile system_file(comm, stem + "_system.json", call.inputs());
  const ForcedData truth = simulate_forced(system, options);

  TimeAxis axis;
  axis.unit = "time units";
  std::vector<std::string> channels;
  for (Index i = 1; i <= system.states(); ++i) channels.push_back(fmt::format("x{}", i));
  const Layout layout = table_layout(channels, axis);
  const Timeline& timeline = truth.observations.timeline;
  write_fields(call, data_file, layout, timeline, {&truth.observations.values});
  write_fields(call, force_file, table_layout(force_names(system), axis),
               Timeline{timeline.times_of(0)}, {&truth.forces});
  system_file.write_text(system_json(system) + "\n");
  const std::vector<std::string> files{call.output_name(), force_file.names().front(),
                                       system_file.name()};
  call.print_summary(series_json("simulate", files, {layout, timeline, false}, {}), series_table);
}

}  // namespace bayesdyn
