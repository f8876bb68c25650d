#include "bayesdyn/io/dmd_results.hpp"
#include "bayesdyn/report/summaries.hpp"
#include "checkpoints.hpp"
#include "commands.hpp"
#include "input_options.hpp"
#include "resources.hpp"

namespace bayesdyn {
namespace {

void add_vmf_options(po::options_description& options) {
  const VmfOptions defaults;
  add_output_option(options, "also write the factors, as netCDF");
  auto add = options.add_options();
  add("max-rank", value<Index>("K", defaults.max_rank),
      "the most components; those that cannot be told from noise are dropped");
  add("rank", value<Index>("K"), "another name for --max-rank");
  add("max-iterations", value<Index>("N", defaults.max_iterations), "for data with gaps");
  add("tolerance", value<double>("X", defaults.tolerance),
      "stop when the free energy falls by less than this for each observed value");
  add_input_options(options);
  add_checkpoint_options(options);
}

VmfOptions vmf_options(const Invocation& call) {
  if (call.has("rank") && call.has("max-rank"))
    throw InputError("give --rank or --max-rank, not both");
  const VmfOptions options{call.get<Index>(call.has("rank") ? "rank" : "max-rank"),
                           call.get<Index>("max-iterations"), call.get<double>("tolerance")};
  if (options.max_rank < 1) throw InputError("the rank must be at least 1");
  if (options.max_iterations < 1) throw InputError("--max-iterations must be at least 1");
  if (!(options.tolerance > 0 && options.tolerance < 1)) {
    throw InputError("--tolerance must be between 0 and 1");
  }
  return options;
}

ExitStatus run_vmf(const Invocation& call) {
  const VmfOptions options = vmf_options(call);
  const std::unique_ptr<OutputFile> output = call.result_output();
  Checkpoints checkpoints(call, "vmf");
  Dataset dataset = read_input(call);
  plan_memory(call.comm(), dataset);
  checkpoints.watch(dataset);

  const auto factorise_and_write = [&]<class S>(const Snapshots<S>& data) {
    const Factorisation<S> factors = factorise(call.comm(), data, options, checkpoints.progress());
    const std::string json = vmf_json(factors, {dataset.layout, data.timeline, is_complex<S>});
    if (output) {
      write_factorisation<S>(
          {call.comm(), *output, {"vmf", json, call.recorded_options()}, dataset.layout, data},
          factors);
    }
    checkpoints.finish();
    call.print_timed(json, vmf_table);
    return factors.converged ? ExitStatus::done : ExitStatus::not_converged;
  };
  return std::visit(factorise_and_write, dataset.snapshots);
}

}  // namespace

Command vmf_command() {
  return {"vmf",
          "Factorise the data into spatial and temporal parts",
          "INPUT...",
          "Variational matrix factorisation, which learns the noise level and the rank and takes\n"
          "gaps. It assumes nothing about the dynamics.\n",
          {"bayesdyn vmf sst.nc --max-rank 30 -o sst-vmf.nc"},
          "input",
          add_vmf_options,
          run_vmf};
}

}  // namespace bayesdyn
