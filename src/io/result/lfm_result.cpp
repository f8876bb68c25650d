#include "bayesdyn/io/lfm_result.hpp"

#include "bayesdyn/io/row_names.hpp"
#include "bayesdyn/io/system_file.hpp"
#include "io/result/header.hpp"
#include "io/result/layout.hpp"
#include "io/write/netcdf_arrays.hpp"
#include "io/write/time_coordinate.hpp"

namespace bayesdyn {
namespace {

struct BandPart {
  const char* suffix;
  const char* long_name;
  RealMatrix lfm::Bands::* values;
};

constexpr std::array<BandPart, 3> band_parts{
    {{"_mean", "estimate", &lfm::Bands::mean},
     {"_lower", "lower bound of the 95% credible interval", &lfm::Bands::lower},
     {"_upper", "upper bound of the 95% credible interval", &lfm::Bands::upper}}};

void put_bands(const netcdf::Group& root, const std::string& name, const Dimension& time,
               const std::vector<std::string>& labels, const lfm::Bands& bands) {
  netcdf::put_labels(root, name, name, labels);
  for (const BandPart& part : band_parts) {
    netcdf::put_array(root, name + part.suffix, {time, {name, std::ssize(labels)}},
                      (bands.*part.values).data(), part.long_name);
  }
}

lfm::Bands get_bands(const netcdf::Group& root, const std::string& name, Index rows, Index times) {
  lfm::Bands bands;
  for (const BandPart& part : band_parts) {
    bands.*part.values = netcdf::get_matrix<double>(root.variable(name + part.suffix), rows, times);
  }
  return bands;
}

void put_posterior(const netcdf::Group& group, const lfm::Posterior& posterior,
                   const Dimension& snapshots) {
  using netcdf::put_array;
  group.set("system", system_json(posterior.system));
  group.set("substeps", {double(posterior.substeps)}, netcdf::Type::int32);
  const Dimension kernel{"kernel", posterior.weights.size()};
  const Dimension parameter{"parameter", posterior.deviations.rows()};
  std::vector<std::string> names;
  RealMatrix packed(parameter.size, kernel.size);
  for (const lfm::Parameters& parameters : posterior.kernels) {
    packed.col(std::ssize(names)) = parameters.packed();
    names.emplace_back(name_of(parameters.kernel()));
  }
  netcdf::put_labels(group, "kernel", "kernel", names);
  put_array(group, "weight", {kernel}, posterior.weights.data(), "probability of each kernel");
  put_array(group, "parameters", {kernel, parameter}, packed.data(),
            "length-scales, amplitudes, noise by state, own and shared discrepancy, coefficients");
  if (posterior.deviations.cols() > 0) {
    put_array(group, "deviations", {{"direction", posterior.deviations.cols()}, parameter},
              posterior.deviations.data(), "independent one-sd changes of the first parameters");
  }
  std::vector<double> edges;
  for (const lfm::Segment& segment : posterior.segments) {
    edges.insert(edges.end(), {segment.from, segment.own_from, segment.own_to, segment.to});
  }
  put_array(group, "segments", {{"segment", std::ssize(posterior.segments)}, {"edge", 4}},
            edges.data(), "first time seen, first and next time answered for, last time seen");
  put_array(group, "observed", {snapshots, {"row", posterior.data.values.rows()}},
            posterior.data.values.data(), "the data");
  put_array(group, "state_path", {snapshots, {"state", posterior.states.rows()}},
            posterior.states.data(), "most probable states under the exact flow");
  put_array(
      group, "force_path",
      {{"node", posterior.force_path.cols()}, {"time_and_force", posterior.force_path.rows()}},
      posterior.force_path.data(), "a time, then the most probable forces");
}

lfm::Posterior get_posterior(const netcdf::Group& group, Timeline timeline, Index channels) {
  const auto get = [&](const std::string& name, Index rows, Index cols) {
    return netcdf::get_matrix<double>(group.variable(name), rows, cols);
  };
  lfm::Posterior posterior;
  posterior.system = parse_system(netcdf::required_text(group, "system"), channels);
  posterior.system.validate(channels);
  posterior.substeps = netcdf::required_count(group, "substeps");
  const Index snapshots = timeline.size();
  posterior.data = {std::move(timeline), get("observed", channels, snapshots)};
  const std::vector<std::string> names = group.variable("kernel").get_strings();
  const Index size = group.dimension("parameter");
  const RealMatrix packed = get("parameters", size, std::ssize(names));
  for (Index k = 0; k < packed.cols(); ++k) {
    posterior.kernels.push_back(
        lfm::Parameters::unpacked(packed.col(k), gp::kernel_named(names[k]), posterior.system));
  }
  posterior.weights = get("weight", packed.cols(), 1);
  posterior.deviations.resize(size, 0);
  if (group.find_variable("deviations")) {
    posterior.deviations = get("deviations", size, group.dimension("direction"));
  }
  const RealMatrix edges = get("segments", 4, group.dimension("segment"));
  for (Index k = 0; k < edges.cols(); ++k) {
    posterior.segments.push_back({edges(0, k), edges(1, k), edges(2, k), edges(3, k)});
  }
  posterior.states = get("state_path", posterior.system.states(), snapshots);
  posterior.force_path = get("force_path", 1 + posterior.system.forces(), group.dimension("node"));
  return posterior;
}

}  // namespace

lfm::Observations gather_observations(const Comm& comm, const Dataset& dataset) {
  const auto* data = std::get_if<Snapshots<double>>(&dataset.snapshots);
  if (data == nullptr) {
    throw InputError(
        "a latent force model takes real data; give the real and imaginary parts as channels");
  }
  if (comm.any(data->weights.size() > 0)) {
    throw InputError("a latent force model takes no weights; it learns each channel's noise");
  }
  if (dataset.layout.rows() > lfm::max_states) {
    throw InputError("a latent force model takes at most {} channels, but the data have {}",
                     lfm::max_states, dataset.layout.rows());
  }
  RealMatrix local(data->timeline.size(), data->range.count);
  all_or_throw(comm, [&] {
    for_each_block(*data->source, [&](Index first, const MatrixView<double>& block) {
      local.middleCols(first, block.cols()) = block;
    });
  });
  return {data->timeline, comm.gather_columns(local).transpose()};
}

std::vector<std::string> force_names(const lfm::System& system) {
  std::vector<std::string> names;
  for (Index r = 1; r <= system.forces(); ++r) names.push_back(fmt::format("g{}", r));
  return names;
}

std::vector<std::string> state_names(const lfm::System& system, const Layout& layout) {
  std::vector<std::string> names(system.states());
  for (Index i = 0; i < system.states(); ++i) names[i] = fmt::format("state_{}", i);
  for (Index c = 0; c < layout.rows(); ++c) names[system.state_of(c)] = row_name(layout, c);
  return names;
}

void write_lfm_result(const Comm& comm, const OutputFile& output, const ResultHeader& header,
                      const Layout& layout, const lfm::Fit& fit) {
  const lfm::Posterior& posterior = fit.posterior;
  std::set<std::string> reserved{"time", "force", "state", "model", "snapshot"};
  for (const BandPart& part : band_parts) {
    reserved.insert({fmt::format("force{}", part.suffix), fmt::format("state{}", part.suffix)});
  }
  GridFile file(comm, layout, posterior.data.timeline, even_share(comm, layout.rows()), reserved);
  file.write(output, [&](const netcdf::Group& root) {
    put_result_header(root, header);
    for (const Dimension& axis : layout.dimensions) {
      const std::string name = file.stored_name(axis.name);
      const std::vector<Dimension> defined = root.dimensions();
      if (!std::ranges::contains(defined, name, &Dimension::name))
        root.add_dimension(name, axis.size);
    }
    put_layout(root, file, layout, posterior.data.timeline);
    const Dimension time{"time", fit.times.size()};
    put_time_coordinate(root, time.name, layout.time, fit.times);
    if (is_stored_in_days(layout.time))
      netcdf::put_array(root.group("layout"), "force_time", {{"force_snapshot", time.size}},
                        fit.times.data(), "time in time_unit");
    put_bands(root, "force", time, force_names(posterior.system), fit.forces);
    put_bands(root, "state", file.time(), state_names(posterior.system, layout), fit.states);
    put_posterior(root.add_group("model"), posterior, file.time());
  });
  output.commit();
}

LfmResult read_lfm_result(const std::string& path, Index part, Index parts) {
  const netcdf::File file = netcdf::File::open(path);
  return reading_result(path, [&] {
    LfmResult result{get_layout(file, part, parts), {}};
    lfm::Fit& fit = result.fit;
    fit.posterior = get_posterior(file.group("model"), get_timeline(file), result.layout.rows());
    fit.times = netcdf::get_matrix<double>(
        file.group("layout").find_variable("force_time").value_or(file.variable("time")),
        file.dimension("time"), 1);
    fit.forces = get_bands(file, "force", fit.posterior.system.forces(), fit.times.size());
    fit.states =
        get_bands(file, "state", fit.posterior.system.states(), fit.posterior.states.cols());
    return result;
  });
}

}  // namespace bayesdyn
