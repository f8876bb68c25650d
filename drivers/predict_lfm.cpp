#include "bayesdyn/io/lfm_result.hpp"
#include "bayesdyn/report/summaries.hpp"
#include "prediction.hpp"

namespace bayesdyn {

ExitStatus predict_lfm(const Invocation& call, const std::string& path) {
  const Comm& comm = call.comm();
  const int series = call.choice("series", {"channels", "states", "forces"});
  const SeriesOutput output = prediction_output(call);
  LfmResult result =
      all_or_throw(comm, [&] { return read_lfm_result(path, comm.rank(), comm.size()); });
  const lfm::Posterior& posterior = result.fit.posterior;
  Layout& layout = result.layout;
  Timeline at = prediction_times(call, layout.time, posterior.data.timeline);
  output.require_space(layout.rows(), at.size(), false);
  lfm::Prediction prediction = predict(comm, posterior, at);

  lfm::Bands bands = std::move(series == 0 ? prediction.channels : prediction.states);
  if (series == 1) {
    layout = table_layout(state_names(posterior.system, layout), layout.time, layout.trajectories);
  } else if (series == 2) {
    const std::vector<Index> distinct = lfm::distinct_snapshots(at);
    bands = prediction.forces.columns(distinct);
    at = Timeline{at.times(distinct)};
    layout = table_layout(force_names(posterior.system), layout.time);
  }
  write_fields(call, output, layout, at, {&bands.mean, &bands.lower, &bands.upper});
  const std::string json = series_json("predict", output.names(), {layout, at, false}, {});
  call.print_timed(json, series_table);
  return ExitStatus::done;
}

}  // namespace bayesdyn
