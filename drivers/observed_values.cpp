#include "observed_values.hpp"

#include <sstream>

#include "input_options.hpp"

namespace bayesdyn {

template <class S>
Snapshots<S> read_fitted_input(const Invocation& call, const ResultHeader& header, Index row_count,
                               const Timeline& timeline) {
  po::options_description options;
  add_input_options(options);
  std::istringstream lines(header.options);
  po::variables_map values;
  try {
    po::store(po::parse_config_file(lines, options, true), values);
  } catch (const po::error& failure) {
    throw InputError("the options recorded in the result cannot be read: {:.300}", failure.what());
  }
  const auto paths = call.get<std::vector<std::string>>("keep-observed");
  values.insert_or_assign("input", po::variable_value(paths, false));
  Dataset dataset = read_input(Invocation(call.comm(), std::move(values)));
  auto* data = std::get_if<Snapshots<S>>(&dataset.snapshots);
  if (data == nullptr || data->range.total != row_count ||
      data->timeline.starts != timeline.starts ||
      !std::ranges::equal(data->timeline.times, timeline.times)) {
    throw InputError(
        "--keep-observed needs the fit's input, of {} {} rows at {} times; {} has other rows or "
        "times",
        row_count, is_complex<S> ? "complex" : "real", timeline.size(), paths.front());
  }
  return std::move(*data);
}

template <class S>
void keep_observed_values(const Snapshots<S>& input, const FitFile& file, const Timeline& at,
                          Index first, Band<S>& band) {
  const Timeline& timeline = input.timeline;
  const Index count = band.mean.cols();
  Matrix<S> buffer;
  Matrix<S> values = input.source->read(first, count, buffer);
  for (const auto& [row, snapshot] : file.read_outliers(input.range.first + first, count)) {
    const Index column = row - input.range.first - first;
    if (column < 0 || column >= count || snapshot < 0 || snapshot >= timeline.size())
      throw InputError(
          "the result lists an outlier at row {}, snapshot {}, which is out of order or range", row,
          snapshot);
    values(snapshot, column) = gap;
  }
  for (Index j = 0; j < timeline.trajectories(); ++j) {
    const auto observed = values.middleRows(timeline.starts[j], timeline.length(j));
    for (Matrix<S>* field : {&band.mean, &band.lower, &band.upper}) {
      auto part = field->middleRows(at.starts[j], timeline.length(j));
      part = observed.array().isNaN().select(part, observed);
    }
  }
}

#define BAYESDYN_INSTANTIATE(S)                                                                   \
  template Snapshots<S> read_fitted_input(const Invocation&, const ResultHeader&, Index,          \
                                          const Timeline&);                                       \
  template void keep_observed_values(const Snapshots<S>&, const FitFile&, const Timeline&, Index, \
                                     Band<S>&);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
