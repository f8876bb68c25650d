#include "bayesdyn/report/baseline_summary.hpp"
#include "commands.hpp"
#include "input_options.hpp"
#include "prediction.hpp"

namespace bayesdyn {
namespace {

void add_baseline_options(po::options_description& options) {
  const GibbsOptions defaults;
  add_output_option(options, "also write the prediction, gaps included, as .nc, .csv or .npy");
  auto add = options.add_options();
  add("method", value<std::string>("NAME", "conventional"), "conventional or var");
  add("rank", value<Index>("K"),
      "conventional: the number of eigenvalues; by default, the rank that VMF keeps");
  add("order", value<Index>("P", 2), "var: the number of lags");
  add("warmup", value<Index>("N", defaults.warmup), "the sweeps to discard");
  add("draws", value<Index>("N", defaults.draws), "the sweeps to keep");
  add("no-bounds", po::bool_switch(), "write the mean alone");
  add_seed_option(options);
  add_input_options(options);
}

ExitStatus run_baseline(const Invocation& call) {
  std::optional<Index> order;
  if (call.choice("method", {"conventional", "var"}) == 1) order = call.get<Index>("order");
  if (order && call.has("rank")) throw InputError("--method var takes --order, not --rank");
  if (!order && call.has("order")) throw InputError("--order is for --method var");
  const GibbsOptions options{call.get<Index>("warmup"), call.get<Index>("draws"), call.seed()};
  options.validate();
  std::unique_ptr<const SeriesOutput> output;
  if (call.has("output")) output.reset(new SeriesOutput(prediction_output(call)));
  const Dataset dataset = read_input(call);

  const auto sample_and_write = [&]<class S>(const Snapshots<S>& data) {
    if (output) output->require_space(data.range.total, data.timeline.size(), is_complex<S>);
    const Baseline<S> result =
        order ? vector_autoregression(call.comm(), data, *order, options, call.progress())
              : conventional_dmd(call.comm(), data, call.given<Index>("rank"), options,
                                 call.progress());
    const auto blocks = [&](Index first, Index count) {
      return std::vector<Matrix<S>>{result.mean.middleCols(first, count),
                                    result.lower.middleCols(first, count),
                                    result.upper.middleCols(first, count)};
    };
    if (output) {
      output->write<S>(dataset.layout, data.timeline, data.range, blocks,
                       {{"options", call.recorded_options()}}, call.progress());
    }
    return result.summary;
  };
  const BaselineSummary summary = std::visit(sample_and_write, dataset.snapshots);
  const bool complex = std::holds_alternative<Snapshots<Complex>>(dataset.snapshots);
  const std::string json =
      baseline_json(summary, order, options, output ? output->names() : std::vector<std::string>{},
                    {dataset.layout, dataset.timeline(), complex});
  call.print_timed(json, baseline_table);
  if (summary.converged()) return ExitStatus::done;
  call.note("the chain has not converged; raise --warmup and --draws");
  return ExitStatus::not_converged;
}

}  // namespace

Command baseline_command() {
  return {"baseline",
          "Run the methods that the Bayesian DMD paper compares with",
          "INPUT...",
          "Conventional Bayesian DMD or a Bayesian vector autoregression, by Gibbs sampling. Both\n"
          "take gaps and need even steps. They are for comparison with `fit`.\n",
          {"bayesdyn baseline wake.npy --method conventional --rank 4",
           "bayesdyn baseline sensors.csv --method var --order 2 -o filled.csv"},
          "input",
          add_baseline_options,
          run_baseline};
}

}  // namespace bayesdyn
