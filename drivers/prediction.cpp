#include "prediction.hpp"

#include "bayesdyn/io/times.hpp"

namespace bayesdyn {

SeriesOutput prediction_output(const Invocation& call) {
  std::vector<Field> fields{{"mean"},
                            {"lower", "lower bound of the 95% predictive interval"},
                            {"upper", "upper bound of the 95% predictive interval"}};
  if (call.get<bool>("no-bounds")) fields.resize(1);
  return {call.comm(), call.output_name(), fields, call.inputs()};
}

Timeline prediction_times(const Invocation& call, const TimeAxis& axis, const Timeline& fitted) {
  const Index most = most_predicted_times / fitted.trajectories();
  if (!call.has("times")) {
    const Index horizon = call.given<Index>("horizon").value_or(0);
    if (horizon < 0 || horizon > most) throw InputError("--horizon must be from 0 to {}", most);
    return with_horizon(axis, fitted, horizon);
  }
  if (call.has("horizon")) throw InputError("give --times or --horizon, not both");
  const RealVector times =
      all_or_throw(call.comm(), [&] { return requested_times(axis, call.list("times")); });
  if (times.size() > most) throw InputError("--times may name at most {} times", most);
  Timeline at{times.replicate(fitted.trajectories(), 1), {}};
  for (Index j = 0; j < fitted.trajectories(); ++j) at.starts.push_back(j * times.size());
  return at;
}

void write_fields(const Invocation& call, const SeriesOutput& output, const Layout& layout,
                  const Timeline& timeline, const std::vector<const RealMatrix*>& fields) {
  const RowRange range = even_share(call.comm(), layout.rows());
  const auto blocks = [&](Index first, Index count) {
    std::vector<RealMatrix> rows;
    rows.reserve(fields.size());
    for (const RealMatrix* field : fields) {
      rows.emplace_back(field->middleRows(range.first + first, count).transpose());
    }
    return rows;
  };
  output.write<double>(layout, timeline, range, blocks, {{"options", call.recorded_options()}});
}

}  // namespace bayesdyn
