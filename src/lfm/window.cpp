#include "lfm/window.hpp"

#include <algorithm>

namespace bayesdyn::lfm {
namespace {

constexpr Index max_joint_states = 1024;
constexpr double max_smoother_bytes = 8e9;
constexpr double start_sd = 10;  // In standard deviations of the data.

struct Run {
  Index first = 0;
  Index end = 0;
};

// The snapshots of each trajectory within a segment, in order of their first time.
std::vector<Run> runs_within(const Timeline& timeline, const Segment& segment,
                             const std::vector<Index>& trajectories) {
  std::vector<Run> runs;
  const double* times = timeline.times.data();
  for (const Index j : trajectories) {
    const double* begin = times + timeline.starts[j];
    const double* end = begin + timeline.length(j);
    const Run run{std::lower_bound(begin, end, segment.from) - times,
                  std::upper_bound(begin, end, segment.to) - times};
    if (run.first < run.end) runs.push_back(run);
  }
  std::ranges::stable_sort(runs, {}, [&](const Run& run) { return times[run.first]; });
  return runs;
}

void check_size(const Model& model, double nodes, Index blocks, double width) {
  const Index states = blocks * model.states();
  if (states > max_joint_states) {
    throw InputError("{} trajectories of {} states run at once; the limit is {} states in all",
                     blocks, model.states(), max_joint_states);
  }
  const Index order = gp::StateSpace::of(gp::Kernel::rbf, model.accuracy()).order();
  if (16 * nodes * std::pow(states + order * model.forces(), 2) > max_smoother_bytes) {
    throw InputError(
        "following the system for {:.4g} time units takes {:.3g} steps of {:.3g}, which would need "
        "over {} GB; the drift is too fast, or the times reach too far",
        width, nodes, model.longest_step(), max_smoother_bytes / 1e9);
  }
}

// The longest time between any two observations, within `length` before the node `end`.
double longest_blind(const gp::DrivenSystem& system, Index end, double length) {
  const RealVector& times = system.grid.times;
  double longest = 0;
  for (Index node = end - 1, later = end; node >= 0 && times[end] - times[node] <= length; --node) {
    if (system.observations.col(node).array().isNaN().all()) continue;
    longest = std::max(longest, times[later] - times[node]);
    later = node;
  }
  return longest;
}

// A prior placed before the first observation must still be vague when the drift gets there.
gp::Restart start_of(const Model& model, const gp::DrivenSystem& system, const Track& track) {
  const Index d = model.states();
  Index seen = track.first_node;
  while (seen < track.last_node &&
         system.observations.col(seen).segment(track.block * d, d).array().isNaN().all()) {
    ++seen;
  }
  const double lead = system.grid.times[seen] - system.grid.times[track.first_node];
  const double widening = std::min(std::exp(model.scales().decay * lead), 1e3);
  return {track.first_node, track.block, model.scales().centre,
          start_sd * widening * model.scales().spread};
}

}  // namespace

Window::Window(const Model& model, const Observations& data, const Segment& segment,
               const std::vector<Index>& trajectories) {
  const RealVector& times = data.timeline.times;
  const std::vector<Run> runs = runs_within(data.timeline, segment, trajectories);
  std::vector<double> distinct;
  for (const Run& run : runs) {
    distinct.insert(distinct.end(), times.data() + run.first, times.data() + run.end);
  }
  if (distinct.empty()) return;
  std::ranges::stable_sort(distinct);
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  origin = distinct.front();
  const double width = distinct.back() - origin;
  check_size(model, width / model.longest_step(), 1, width);

  std::vector<double> nodes{0};
  std::vector<Index> node_of{0};
  for (std::size_t i = 1; i < distinct.size(); ++i) {
    const double start = nodes.back();
    const double length = distinct[i] - origin - start;
    const auto pieces = static_cast<Index>(std::ceil(length / model.longest_step()));
    for (Index p = 1; p <= pieces; ++p)
      nodes.push_back(start + length * double(p) / double(pieces));
    node_of.push_back(std::ssize(nodes) - 1);
  }
  const auto node_at = [&](double time) {
    const auto place = std::ranges::lower_bound(distinct, time) - distinct.begin();
    return place < std::ssize(node_of) ? node_of[place] : std::ssize(nodes);
  };
  own_first = node_at(segment.own_from);
  own_end = node_at(segment.own_to);

  std::vector<Index> busy_until;
  for (const Run& run : runs) {
    Track track{0, node_at(times[run.first]), node_at(times[run.end - 1])};
    while (track.block < std::ssize(busy_until) && busy_until[track.block] >= track.first_node) {
      ++track.block;
    }
    busy_until.resize(std::max(std::ssize(busy_until), track.block + 1));
    busy_until[track.block] = track.last_node + 1;
    tracks.push_back(track);
    for (Index t = run.first; t < run.end; ++t) {
      placements.push_back({t, track.block, node_at(times[t])});
    }
  }
  check_size(model, double(nodes.size()), std::ssize(busy_until), width);

  const Index d = model.states();
  system.grid = gp::Grid(Eigen::Map<RealVector>(nodes.data(), std::ssize(nodes)));
  system.accuracy = model.accuracy();
  system.block_size = d;
  system.observations.setConstant(d * std::ssize(busy_until), std::ssize(nodes), gap);
  active.setConstant(system.blocks(), system.grid.nodes(), false);
  for (const Track& track : tracks) {
    for (Index n = track.first_node; n <= track.last_node; ++n) active(track.block, n) = true;
  }
  double last_seen = infinity;
  for (const Placement& place : placements) {
    if (!active(place.block, std::max<Index>(place.node - 1, 0)) || place.node == 0)
      last_seen = infinity;
    if (data.values.col(place.snapshot).array().isNaN().all()) continue;
    if (nodes[place.node] - last_seen > shortest_hole * model.scales().step)
      holes.push_back({place.block, place.node, nodes[place.node] - last_seen});
    last_seen = nodes[place.node];
    for (Index c = 0; c < data.values.rows(); ++c) {
      const double value = data.values(c, place.snapshot);
      if (is_gap(value)) continue;
      system.observations(place.block * d + model.system().state_of(c), place.node) = value;
      observed_before += place.node < own_first ? 1 : 0;
      observed_within += owns(place.node) ? 1 : 0;
    }
  }
  for (Hole& hole : holes) hole.blind = longest_blind(system, hole.end, hole.blind);
  for (const Track& track : tracks) {
    system.restarts.push_back(start_of(model, system, track));
    if (track.last_node == system.grid.steps()) continue;
    system.restarts.push_back(
        {track.last_node + 1, track.block, RealVector::Zero(d), RealVector::Zero(d)});
  }
  std::ranges::stable_sort(system.restarts, {}, &gp::Restart::node);
}

Index Window::last_observed() const {
  Index node = system.grid.steps();
  while (node > 0 && system.observations.col(node).array().isNaN().all()) --node;
  return node;
}

}  // namespace bayesdyn::lfm
