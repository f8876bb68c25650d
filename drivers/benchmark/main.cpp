// Times the library on one file, without process start-up, beside the least that any method must
// do: read the file and form one Gram matrix. Or times the two eigensolvers.
// Prints one JSON object.

#include <fmt/ranges.h>
#include <sys/resource.h>

#include <filesystem>
#include <fstream>
#include <map>

#include "../measuring_main.hpp"
#include "bayesdyn/core/random.hpp"
#include "bayesdyn/dmd/fit.hpp"
#include "bayesdyn/dmd/point_estimate.hpp"
#include "bayesdyn/io/read.hpp"
#include "bayesdyn/linalg/distributed_eigen.hpp"

namespace bayesdyn {
namespace {

// The least time of several runs, each as long as its slowest rank.
double measure_min_seconds(const Comm& comm, int repeats, const std::function<void()>& work) {
  double best = infinity;
  for (int run = 0; run < repeats; ++run) {
    comm.barrier();
    const Stopwatch stopwatch;
    work();
    best = std::min(best, comm.max(stopwatch.seconds()));
  }
  return best;
}

// Each rank reads its share of the bytes through a small buffer, then calls syrk once on a matrix
// of its share's shape that is already in memory.
template <class S>
double time_read_and_gram(const Comm& comm, const std::string& path, const Snapshots<S>& data,
                          int repeats) {
  const RowRange bytes = even_share(comm, static_cast<Index>(std::filesystem::file_size(path)));
  const Index times = data.timeline.size();
  const bool tall = data.range.total >= times;
  const Matrix<S> values = Matrix<S>::Ones(tall ? times : data.range.total,
                                           tall ? data.range.count : even_share(comm, times).count);
  return measure_min_seconds(comm, repeats, [&] {
    std::ifstream file(path, std::ios::binary);
    file.seekg(bytes.first);
    std::vector<char> buffer(1 << 18);
    for (Index left = bytes.count; left > 0; left -= std::ssize(buffer)) {
      file.read(buffer.data(), std::min(left, std::ssize(buffer)));
    }
    Matrix<S> gram = Matrix<S>::Zero(values.rows(), values.rows());
    add_gram<S>(values, gram);
  });
}

using Figures = std::map<std::string, double>;

Figures time_eigensolvers(const Comm& comm, Index order, int repeats) {
  RealMatrix gram = RealMatrix::Zero(order, order);
  add_gram<double>(Random(1).normal_matrix(order, 2 * order), gram);
  return {{"lapack", measure_min_seconds(comm, repeats, [&] { hermitian_eigen(gram); })},
          {"scalapack", measure_min_seconds(comm, repeats, [&] { scalapack_eigen(comm, gram); })}};
}

template <class S>
Figures time_file(const Comm& comm, const std::string& path, const Snapshots<S>& data,
                  const FitOptions& options, const po::variables_map& given, int repeats) {
  const auto read = [&] { return std::get<Snapshots<S>>(read_dataset(comm, {path}).snapshots); };
  Figures figures{{"open", measure_min_seconds(comm, repeats, read)}};
  if (given.contains("read-only")) return figures;
  Index rank = 0;
  double& reduce = figures["reduce"] = infinity;
  double& sample = figures["sample"] = infinity;
  figures["fit"] = measure_min_seconds(comm, repeats, [&] {
    const Fit<S> result = fit(comm, read(), options);
    const FitSeconds seconds = result.summary.seconds;
    rank = result.shared.modes.rank();
    reduce = std::min(reduce, comm.max(seconds.read));
    sample = std::min(sample, comm.max(seconds.sample));
  });
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  figures["megabytes"] = comm.max(static_cast<double>(usage.ru_maxrss) / 1024);
  if (given.contains("fit-only")) return figures;

  figures["optimized"] = measure_min_seconds(
      comm, repeats, [&] { point_estimate(comm, read(), {DmdMethod::optimized, rank, false}); });
  figures["floor"] = time_read_and_gram(comm, path, data, repeats);
  return figures;
}

int benchmark(const Comm& world, const po::variables_map& given) {
  constexpr int repeats = 3;
  Figures figures;
  if (given.contains("eigen")) {
    figures = time_eigensolvers(world, given["eigen"].as<Index>(), repeats);
  } else {
    if (!given.contains("input")) throw InputError("give --input FILE or --eigen ORDER");
    const auto path = given["input"].as<std::string>();
    FitOptions options;
    if (given.contains("rank")) options.rank = given["rank"].as<Index>();
    if (given.contains("no-offset")) options.offset = Offset::off;
    if (given.contains("vmf-prior")) options.prior = Prior::vmf;
    figures = std::visit(
        [&](const auto& data) { return time_file(world, path, data, options, given, repeats); },
        read_dataset(world, {path}).snapshots);
  }
  if (world.is_root()) fmt::print("{}\n", figures);
  return 0;
}

}  // namespace
}  // namespace bayesdyn

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): see measuring_main.
  using namespace bayesdyn;
  po::options_description options;
  auto add = options.add_options();
  add("input", po::value<std::string>());
  add("rank", po::value<Index>());
  add("eigen", po::value<Index>());
  for (const char* flag : {"vmf-prior", "no-offset", "fit-only", "read-only"}) add(flag, "");
  return measuring_main(argc, argv, options, benchmark);
}
