#include "bayesdyn/io/dmd_results.hpp"
#include "io/result/header.hpp"
#include "io/result/layout.hpp"
#include "io/result/modes.hpp"
#include "io/write/netcdf_arrays.hpp"

namespace bayesdyn {

using netcdf::put_array;

template <class S>
void write_point_estimate(const ResultContext<S>& context, const DmdEstimate& estimate) {
  const Timeline& timeline = context.data.timeline;
  GridFile file(context.comm, context.layout, timeline, context.data.range, mode_names());
  add_mode_maps<S>(file, estimate.modes, timeline.trajectories(), estimate.spatial, nullptr);
  file.write(context.output, [&](const netcdf::Group& root) {
    put_result_header(root, context.header);
    put_mode_kinds(root, estimate.modes);
    put_layout(root, file, context.layout, timeline);
    const Dimension mode{"mode", estimate.modes.modes()};
    const std::string units = rate_units(context.layout.time);
    put_array(root, "frequency", {mode}, estimate.frequency.data(), "cycles per time unit", units);
    put_array(root, "growth", {mode}, estimate.growth.data(), "e-folds per time unit", units);
    put_array(root, "amplitude", {mode}, estimate.amplitude.data(),
              "root mean square at the first time");
  });
  context.output.commit();
}

template <class S>
void write_factorisation(const ResultContext<S>& context, const Factorisation<S>& factors) {
  GridFile file(context.comm, context.layout, context.data.timeline, context.data.range,
                {"temporal", "temporal_sd", "prior_scale", "free_energy", "iteration"});
  const Dimension component{"component", factors.temporal.cols()};
  const auto columns = []<class T>(const Matrix<T>& values) -> RowBlocks<T> {
    return [&values](Index first, Index count) {
      return std::vector{Matrix<T>(values.middleCols(first, count))};
    };
  };
  file.add_maps<S>({{"spatial", "spatial factor", false}}, {component}, columns(factors.spatial));
  file.add_maps<double>({{"spatial_sd", "standard deviation of the spatial factor", false}},
                        {component}, columns(factors.spatial_sd));
  file.write(context.output, [&](const netcdf::Group& root) {
    put_result_header(root, context.header);
    netcdf::put_counter(root, component, 1);
    put_array(root, "temporal", {component, file.time()}, factors.temporal.data(),
              "temporal factor");
    put_array(root, "temporal_sd", {component, file.time()}, factors.temporal_sd.data(),
              "standard deviation of the temporal factor");
    put_array(root, "prior_scale", {component}, factors.prior_scales.data(),
              "prior standard deviation of the temporal factor");
    put_array(root, "free_energy", {{"iteration", std::ssize(factors.free_energy)}},
              factors.free_energy.data());
  });
  context.output.commit();
}

#define BAYESDYN_INSTANTIATE(S)                                                       \
  template void write_point_estimate<S>(const ResultContext<S>&, const DmdEstimate&); \
  template void write_factorisation<S>(const ResultContext<S>&, const Factorisation<S>&);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
