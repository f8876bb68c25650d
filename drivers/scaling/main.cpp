// Runs one fit and prints, as JSON, how each phase divides into computing and communicating.
//
// With --as-ranks P on two ranks, the first holds one P-th of the rows and the second all the rest.
// The first then does just what a rank of a P-rank job would: the same rows, the same sums, the
// same passes and the same repeated work. Its processor time and its messages feed the study's
// model.

#include <fmt/format.h>

#include "../measuring_main.hpp"
#include "bayesdyn/dmd/fit.hpp"
#include "bayesdyn/io/read.hpp"
#include "bayesdyn/parallel/traffic.hpp"
#include "bayesdyn/simulate/waves.hpp"

namespace bayesdyn {
namespace {

Snapshots<double> unevenly_shared(const Comm& comm, const WavesOptions& options, Index ranks) {
  if (comm.size() != 2) throw InputError("--as-ranks runs on 2 ranks");
  const Snapshots<double> all = streamed_waves<double>(Comm(), options);
  const Index share = even_share(options.rows, 0, ranks).count;
  const Index first = comm.is_root() ? 0 : share;
  RealMatrix rows(options.times, comm.is_root() ? share : options.rows - share);
  RealMatrix buffer;
  for (Index done = 0; done < rows.cols(); done += all.source->block_rows()) {
    const Index count = std::min(all.source->block_rows(), rows.cols() - done);
    rows.middleCols(done, count) = all.source->read(first + done, count, buffer);
  }
  return snapshots_from(comm, std::move(rows), all.timeline);
}

// The phase that lasted from `start` to `end` on this rank. Collective.
std::string phase_json(const Comm& comm, const std::vector<Message>& messages, double start,
                       double end) {
  const auto overlap = [&](double from, double to) {
    return std::max(std::min(to, end) - std::max(from, start), 0.0);
  };
  double waiting = 0;
  double processor = 0;
  double previous = 0;
  std::vector<std::string> sent;
  for (const Message& message : messages) {
    waiting += overlap(message.start, message.end);
    if (message.start > previous) {
      processor +=
          message.processor_before * overlap(previous, message.start) / (message.start - previous);
    }
    previous = message.end;
    if (message.start >= start && message.start < end) {
      sent.push_back(fmt::format(R"(["{}", {}])", message.kind, message.bytes));
    }
  }
  const double computing = comm.sum(end - start - waiting) / comm.size();
  return fmt::format(R"({{"compute": {}, "communicate": {}, "processor": {}, "messages": [{}]}})",
                     computing, comm.sum(waiting) / comm.size(), processor, fmt::join(sent, ", "));
}

template <class S>
void time_fit(const Comm& comm, const Snapshots<S>& data, const FitOptions& options) {
  comm.barrier();
  std::optional<TrafficLog> log(std::in_place);
  const FitSummary summary = fit(comm, data, options).summary;
  {
    const TrafficLog::Entry last("end", 0);
  }
  const std::vector<Message> messages = log->messages();
  log.reset();

  const FitSeconds& seconds = summary.seconds;
  std::vector<std::string> phases;
  double start = 0;
  // The trial of forces falls in the middle of the search.
  for (const auto& [name, length] : {std::pair{"read", seconds.read},
                                     {"vmf", seconds.vmf},
                                     {"search", seconds.search + seconds.forces},
                                     {"sample", seconds.sample},
                                     {"modes", seconds.modes}}) {
    phases.push_back(
        fmt::format(R"("{}": {})", name, phase_json(comm, messages, start, start + length)));
    start += length;
  }
  if (comm.is_root()) {
    fmt::print("{{\"rank\": {}, \"phases\": {{{}}}}}\n", summary.rank, fmt::join(phases, ", "));
  }
}

int time_fits(const Comm& comm, const po::variables_map& given) {
  set_blas_threads(given["threads"].as<int>());
  const auto as_ranks = given["as-ranks"].as<Index>();
  const FitOptions options{.rebalance = as_ranks == 0};
  // Driven modes in red noise, so that the fit needs forces.
  WavesOptions planted{.modes = 3, .driven = true, .noise = 0.5, .time_correlation = 0.8};
  planted.rows = given["rows"].as<Index>();
  planted.times = given["times"].as<Index>();
  planted.gaps = given["gaps"].as<double>();

  // The first fit in a process also pays for loading code and for the libraries' buffers.
  WavesOptions small = planted;
  small.rows = std::min<Index>(planted.rows / std::max<Index>(as_ranks, comm.size()) + 1, 4000);
  fit(Comm(), waves<double>(Comm(), small), options);

  Dataset dataset;
  if (given.contains("input")) {
    dataset = read_dataset(comm, {given["input"].as<std::string>()});
  } else {
    dataset.snapshots =
        as_ranks > 0 ? unevenly_shared(comm, planted, as_ranks) : waves<double>(comm, planted);
  }
  for (int run = 0; run < given["repeats"].as<int>(); ++run) {
    std::visit([&](const auto& data) { time_fit(comm, data, options); }, dataset.snapshots);
  }
  return 0;
}

}  // namespace
}  // namespace bayesdyn

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): see measuring_main.
  using namespace bayesdyn;
  const WavesOptions defaults;
  po::options_description options;
  auto add = options.add_options();
  add("input", po::value<std::string>());
  add("rows", po::value<Index>()->default_value(defaults.rows));
  add("times", po::value<Index>()->default_value(defaults.times));
  add("gaps", po::value<double>()->default_value(0));
  add("as-ranks", po::value<Index>()->default_value(0));
  add("threads", po::value<int>()->default_value(1));
  add("repeats", po::value<int>()->default_value(1));
  return measuring_main(argc, argv, options, time_fits);
}
