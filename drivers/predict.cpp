#include "bayesdyn/dmd/predict.hpp"

#include "bayesdyn/io/dmd_results.hpp"
#include "bayesdyn/report/summaries.hpp"
#include "commands.hpp"
#include "observed_values.hpp"
#include "prediction.hpp"
#include "result_kinds.hpp"

namespace bayesdyn {
namespace {

void add_predict_options(po::options_description& options) {
  add_output_option(options, "the prediction, as .nc, .csv, .npy or .pvd");
  auto add = options.add_options();
  add("horizon", value<Index>("N"), "append N steps to the input's times");
  add("times", value<std::vector<std::string>>("TIME,..."),
      "predict at these times instead: numbers, dates, FIRST:LAST:STEP, or a file with one per "
      "line");
  add("series", value<std::string>("NAME", "channels"),
      "channels, forces, or for results of lfm also states");
  add("keep-observed", value<std::vector<std::string>>("INPUT...")->multitoken(),
      "keep the values of the fit's input, and replace only its gaps and outliers");
  add("no-bounds", po::bool_switch(), "write the mean alone");
}

template <class S>
void predict_forces(const Invocation& call, const SharedPosterior<S>& shared, const Layout& input,
                    const Timeline& at, const SeriesOutput& output) {
  if (!shared.forced) throw InputError("this fit has no forces to predict");
  const Layout layout = table_layout(shared.forced->force_names, input.time, input.trajectories);
  const Band<double> band = forces_at(shared, at);
  const RealMatrix mean = band.mean.transpose();
  const RealMatrix lower = band.lower.transpose();
  const RealMatrix upper = band.upper.transpose();
  write_fields(call, output, layout, at, {&mean, &lower, &upper});
  const std::string json = series_json("predict", output.names(), {layout, at, false}, {});
  call.print_timed(json, series_table);
}

template <class S>
void predict(const Invocation& call, const FitFile& file, const ResultHeader& header,
             const SeriesOutput& output) {
  const Comm& comm = call.comm();
  const Layout layout = all_or_throw(comm, [&] { return file.layout(comm.rank(), comm.size()); });
  const SharedPosterior<S> shared = all_or_throw(comm, [&] { return file.shared<S>(); });
  const Timeline at = prediction_times(call, layout.time, shared.timeline);
  if (call.choice("series", {"channels", "forces"}) == 1) {
    return predict_forces(call, shared, layout, at, output);
  }
  output.require_space(layout.rows(), at.size(), is_complex<S>);
  std::optional<Predictor<S>> predictor;
  all_or_throw(comm, [&] { predictor.emplace(shared, at); });

  std::optional<Snapshots<S>> input;
  if (call.has("keep-observed"))
    input = read_fitted_input<S>(call, header, layout.rows(), shared.timeline);
  const RowRange range = input ? input->range : even_share(comm, layout.rows());
  const auto blocks = [&](Index first, Index count) {
    Band<S> band = (*predictor)(file.rows<S>(range.first + first, count), 0, count);
    if (input) keep_observed_values(*input, file, at, first, band);
    std::vector<Matrix<S>> fields;
    for (Matrix<S>* field : {&band.mean, &band.lower, &band.upper}) {
      fields.push_back(std::move(*field));
    }
    return fields;
  };
  output.write<S>(layout, at, range, blocks, {{"options", call.recorded_options()}},
                  call.progress());
  const std::string json =
      series_json("predict", output.names(), {layout, at, is_complex<S>}, predictor->notes());
  call.print_timed(json, series_table);
}

ExitStatus run_predict(const Invocation& call) {
  const OpenedResult result = open_result(call);
  if (result.kind.predict == nullptr) {
    throw InputError("{} is a result of {}, which holds no posterior to predict from", result.path,
                     result.kind.name);
  }
  if (call.has("keep-observed") &&
      (result.kind.name != "fit" || call.has("times") || call.has("series")))
    throw InputError("--keep-observed needs a result of fit, and neither --times nor --series");
  return result.kind.predict(call, result.path);
}

}  // namespace

ExitStatus predict_fit(const Invocation& call, const std::string& path) {
  const SeriesOutput output = prediction_output(call);
  const ResultHeader header = read_result_header(call.comm(), path);
  if (!fit_converged(header.summary)) {
    call.note("this fit had not converged, so do not rely on the bounds");
  }
  const FitFile file = all_or_throw(call.comm(), [&] { return FitFile(path); });
  if (all_or_throw(call.comm(), [&] { return file.is_complex(); })) {
    predict<Complex>(call, file, header, output);
  } else {
    predict<double>(call, file, header, output);
  }
  return ExitStatus::done;
}

Command predict_command() {
  return {
      "predict",
      "Reconstruct, fill gaps and forecast from a result",
      "RESULT.nc -o FILE",
      "Writes the posterior mean and the 95% predictive interval of an observation, in the\n"
      "input's shape, as `mean`, `lower` and `upper`. The input itself is not needed. A .csv has\n"
      "the bounds in further columns, and a .npy in the files NAME_lower.npy and NAME_upper.npy.\n",
      {"mpirun -n 2 bayesdyn predict sst-fit.nc --horizon 12 -o sst-forecast.nc",
       "bayesdyn predict sst-fit.nc --times 2011-01-15,2011-07-15 -o two-days.nc",
       "bayesdyn predict sensors-fit.nc --times 0:20:0.05 -o smooth.csv"},
      "result",
      add_predict_options,
      run_predict};
}

}  // namespace bayesdyn
