#include "sampling/replicas.hpp"

#include <algorithm>

#include "bayesdyn/core/checkpoint.hpp"
#include "bayesdyn/parallel/gather_values.hpp"

namespace bayesdyn {
namespace {

constexpr double local_acceptance_goal = 0.3;
constexpr double swap_rate_goal = 0.4;
constexpr std::uint64_t rungs_per_stream = 1024;

// Acceptance falls roughly as exp(−step), so this factor on the step brings it to the goal.
double step_correction(double rate, double goal) {
  return std::clamp(std::log(goal) / std::log(std::clamp(rate, 1e-3, 0.99)), 0.25, 3.0);
}

}  // namespace

Replicas::Replicas(const Comm& comm, const Target& target, const std::vector<Peak>& peaks,
                   const SamplerOptions& options, const Progress& progress)
    : comm_(comm),
      target_(target),
      options_(options),
      progress_(progress),
      teams_(target.distributed ? 1 : std::min<Index>(comm.size(), options.chains)),
      team_(comm.split(static_cast<int>(comm.rank() % teams_))),
      proposal_(peaks),
      ladder_(1),
      states_(proposal_.dimension() + 1, options.chains),
      counts_(RealMatrix::Zero(2 * move_count, options.chains)) {
  for (Index c = comm.rank() % teams_; c < options.chains; c += teams_) chains_.push_back(c);
  ladder_[0].walk_step = 2 / std::sqrt(static_cast<double>(proposal_.dimension()));
  // With a density of zero, each chain takes its first possible jump, and so starts dispersed.
  states_.topRows(proposal_.dimension()).colwise() = proposal_.best_centre();
  states_.bottomRows(1).setConstant(-infinity);
}

RealVector Replicas::evaluate(const std::vector<Proposed>& proposals) const {
  // A single proposal cannot be dealt out, and repeating it spares the team a message per sweep.
  const bool dealt = !target_.distributed && proposals.size() > 1;
  RealVector values = RealVector::Zero(std::ssize(proposals));
  for (Index i = 0; i < values.size(); ++i) {
    if (!dealt || i % team_.size() == team_.rank()) {
      values[i] = target_.log_density(proposals[i].point);
    }
  }
  if (dealt || target_.distributed) team_.sum_in_place(values);
  return values;
}

void Replicas::move_all(std::vector<Stream>& streams, RealMatrix& counts) {
  const Index dimension = proposal_.dimension();
  std::vector<Proposed> proposals;
  std::vector<Move> moves;
  for (const Index chain : chains_) {
    for (Index r = 0; r < rungs(); ++r) {
      const Rung& rung = ladder_[r];
      Random& random = streams[slot(chain, r)].random;
      const RealVector from = states_.col(slot(chain, r)).head(dimension);
      if (random.uniform() < rung.jump_share) {
        moves.push_back(jump);
        proposals.push_back(proposal_.jump(from, rung.temperature, random));
      } else if (random.uniform() < 0.5) {
        moves.push_back(walk);
        proposals.push_back(proposal_.walk(from, rung.temperature, rung.walk_step, random));
      } else {
        moves.push_back(slide);
        proposals.push_back(proposal_.slide(from, rung.temperature, rung.slide_step, random));
      }
    }
  }
  const RealVector values = evaluate(proposals);
  for (Index i = 0; i < values.size(); ++i) {
    const Index r = i % rungs();
    const Index at = slot(chains_[i / rungs()], r);
    const double log_odds =
        (values[i] - states_(dimension, at)) / ladder_[r].temperature + proposals[i].log_ratio;
    ++counts(moves[i], at);
    if (std::log(streams[at].random.uniform()) < log_odds) {
      ++counts(move_count + moves[i], at);
      states_.col(at).head(dimension) = proposals[i].point;
      states_(dimension, at) = values[i];
    }
  }
}

// Alternating even and odd neighbours carries states along the ladder rather than diffusing them.
// The whole team holds every state, so an exchange of temperatures sends no message.
void Replicas::exchange(Index parity, std::vector<Stream>& streams, RealMatrix& counts) {
  const Index density = proposal_.dimension();
  for (const Index chain : chains_) {
    for (Index r = parity; r + 1 < rungs(); r += 2) {
      const Index cold = slot(chain, r);
      const Index hot = slot(chain, r + 1);
      const double log_odds = (1 / ladder_[r].temperature - 1 / ladder_[r + 1].temperature) *
                              (states_(density, hot) - states_(density, cold));
      ++counts(swap, cold);
      if (std::log(streams[cold].random.uniform()) < log_odds) {
        ++counts(move_count + swap, cold);
        states_.col(cold).swap(states_.col(hot));
      }
    }
  }
}

// Gives every rank every chain's columns, where chains take turns in runs of the given length.
void Replicas::share(RealMatrix& values, Index columns_per_chain) const {
  if (teams_ == 1) return;
  for (Index j = 0; j < values.cols(); ++j) {
    const Index chain = (j / columns_per_chain) % options_.chains;
    if (chain % teams_ != comm_.rank()) values.col(j).setZero();
  }
  comm_.sum_in_place(values);
}

void Replicas::share(std::vector<Stream>& streams) const {
  if (teams_ == 1) return;
  std::vector<Stream> mine;
  for (Index r = 0; r < rungs() && team_.is_root(); ++r) {
    for (const Index chain : chains_) mine.push_back(streams[slot(chain, r)]);
  }
  for (const Stream& stream : gather_values(comm_, mine)) streams[stream.slot] = stream;
}

Trace Replicas::run(std::string_view phase, Index draws, Index thinning) {
  std::vector<Stream> streams;
  for (Index r = 0; r < rungs(); ++r) {
    for (Index c = 0; c < options_.chains; ++c) {
      streams.push_back({slot(c, r), Random(options_.seed, c * rungs_per_stream + r, runs_)});
    }
  }
  ++runs_;
  Trace trace{RealMatrix::Zero(states_.rows(), options_.chains * draws), options_.chains};
  RealMatrix counts = RealMatrix::Zero(counts_.rows(), counts_.cols());
  const Index sweeps = draws * thinning;
  Index done = 0;
  const Checkpoint checkpoint(progress_, phase, done, streams, states_, counts, trace.values);
  while (done < sweeps) {
    const Index stretch = progress_.store() != nullptr ? stretch_ : sweeps;
    const Index first = done;
    Stopwatch clock;
    for (const Index end = std::min(done + stretch, sweeps); done < end; ++done) {
      move_all(streams, counts);
      if (options_.exchanges) exchange(done % 2, streams, counts);
      if ((done + 1) % thinning != 0) continue;
      for (const Index chain : chains_) {
        trace.values.col(chain * draws + done / thinning) = states_.col(slot(chain, 0));
      }
      progress_(phase, static_cast<double>(done + 1) / static_cast<double>(sweeps));
    }
    const double per_sweep = clock.lap() / static_cast<double>(done - first);
    share(trace.values, draws);
    share(states_, 1);
    share(counts, 1);
    if (progress_.store() == nullptr) continue;
    // The draws do not depend on where the stretches end, so the clock may set their length.
    clock.lap();
    share(streams);
    checkpoint.offer();
    const double seconds = seconds_between_offers(comm_, clock.seconds());
    stretch_ = 1 + static_cast<Index>(seconds / std::max(comm_.max(per_sweep), 1e-7));
  }
  counts_ += counts;
  return trace;
}

double Replicas::rate(Move move, Index rung) const {
  const RealVector totals = counts_.middleCols(slot(0, rung), options_.chains).rowwise().sum();
  return totals[move] > 0 ? totals[move_count + move] / totals[move] : gap;
}

void Replicas::adapt() {
  const std::vector<double> old = temperatures();
  for (Index r = 0; r < rungs(); ++r) {
    Rung& rung = ladder_[r];
    if (!is_gap(rate(jump, r))) rung.jump_share = std::clamp(0.3 + 1.3 * rate(jump, r), 0.3, 0.95);
    if (!is_gap(rate(walk, r))) {
      rung.walk_step *= step_correction(rate(walk, r), local_acceptance_goal);
    }
    if (!is_gap(rate(slide, r))) {
      rung.slide_step =
          std::min(1.0, rung.slide_step * step_correction(rate(slide, r), local_acceptance_goal));
    }
    if (r == 0 || is_gap(rate(swap, r - 1))) continue;
    const double spacing =
        std::log(old[r] / old[r - 1]) * step_correction(rate(swap, r - 1), swap_rate_goal);
    rung.temperature = ladder_[r - 1].temperature * std::exp(std::clamp(spacing, 0.02, 2.0));
  }
  counts_.setZero();
}

void Replicas::refit_proposal(const Trace& trace, double effective, bool adds_components) {
  const RealMatrix draws = trace.values.topRows(proposal_.dimension());
  proposal_.refit(draws, effective);
  if (adds_components) proposal_.add_local_components(draws);
}

void Replicas::add_rungs(Index count) {
  // The spacing at which neighbouring Gaussians exchange at about the goal rate.
  const double ratio = std::exp(1.7 / std::sqrt(static_cast<double>(proposal_.dimension())));
  const Index chains = options_.chains;
  for (Index added = 0; added < count; ++added) {
    ladder_.push_back(ladder_.back());
    ladder_.back().temperature *= ratio;
    states_.conservativeResize(Eigen::NoChange, rungs() * chains);
    states_.rightCols(chains) = states_.middleCols(slot(0, rungs() - 2), chains);
  }
  counts_.setZero(Eigen::NoChange, rungs() * chains);
}

double Replicas::jump_acceptance() const { return rate(jump, 0); }

double Replicas::acceptance() const {
  const RealVector totals = counts_.leftCols(options_.chains).rowwise().sum();
  return totals.segment(move_count, swap).sum() / totals.head(swap).sum();
}

std::vector<double> Replicas::temperatures() const {
  std::vector<double> values(ladder_.size());
  for (Index r = 0; r < rungs(); ++r) values[r] = ladder_[r].temperature;
  return values;
}

std::vector<double> Replicas::swap_rates() const {
  std::vector<double> rates(ladder_.size() - 1);
  for (Index r = 0; r + 1 < rungs(); ++r) rates[r] = options_.exchanges ? rate(swap, r) : 0;
  return rates;
}

}  // namespace bayesdyn
