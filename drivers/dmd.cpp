#include "bayesdyn/io/dmd_results.hpp"
#include "bayesdyn/report/summaries.hpp"
#include "commands.hpp"
#include "input_options.hpp"
#include "resources.hpp"

namespace bayesdyn {
namespace {

void add_dmd_options(po::options_description& options) {
  add_output_option(options, "also write the modes, as netCDF");
  auto add = options.add_options();
  add("method", value<std::string>("NAME", "exact"), "exact, projected or optimized");
  add("rank", value<Index>("K"),
      "the number of eigenvalues; by default VMF's rank, or by evidence if optimized");
  add_input_options(options);
}

ExitStatus run_dmd(const Invocation& call) {
  const DmdOptions options{
      std::array{DmdMethod::exact, DmdMethod::projected,
                 DmdMethod::optimized}[call.choice("method", {"exact", "projected", "optimized"})],
      call.given<Index>("rank"), call.has("output")};
  if (options.rank && *options.rank < 1) throw InputError("--rank must be at least 1");
  const std::unique_ptr<OutputFile> output = call.result_output();
  Dataset dataset = read_input(call);
  plan_memory(call.comm(), dataset);

  const auto estimate_and_write = [&]<class S>(const Snapshots<S>& data) {
    const DmdEstimate estimate = point_estimate(call.comm(), data, options, call.progress());
    std::string json = dmd_json(estimate, call.get<std::string>("method"),
                                {dataset.layout, data.timeline, is_complex<S>});
    if (output) {
      write_point_estimate<S>(
          {call.comm(), *output, {"dmd", json, call.recorded_options()}, dataset.layout, data},
          estimate);
    }
    return json;
  };
  const std::string json = std::visit(estimate_and_write, dataset.snapshots);
  call.print_timed(json, dmd_table);
  return ExitStatus::done;
}

}  // namespace

Command dmd_command() {
  return {"dmd",
          "Classical DMD, without error bars",
          "INPUT...",
          "The exact and projected methods need complete data at even steps. The optimized method\n"
          "fits exponentials by least squares, and takes gaps and uneven times.\n",
          {"bayesdyn dmd wake.npy --method optimized --rank 10 -o wake-dmd.nc"},
          "input",
          add_dmd_options,
          run_dmd};
}

}  // namespace bayesdyn
