#include "program/program.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <map>

#include "bayesdyn/io/read.hpp"
#include "bayesdyn/io/write.hpp"
#include "io/netcdf.hpp"

namespace bayesdyn::test {
namespace {

namespace fs = std::filesystem;

std::string contents_of(const fs::path& path) {
  std::ostringstream contents;
  contents << std::ifstream(path).rdbuf();
  return contents.str();
}

std::map<std::string, std::size_t> fingerprints(const fs::path& folder) {
  std::map<std::string, std::size_t> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    files[entry.path()] =
        entry.is_regular_file() ? std::hash<std::string>{}(contents_of(entry)) : 0;
  }
  return files;
}

// Lets Open MPI start as root and oversubscribe the cores.
constexpr std::string_view launcher_environment =
    "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_mpi_yield_when_idle=1"
    " OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none"
    " OMPI_MCA_odls_base_sigkill_timeout=0";

}  // namespace

Outcome Program::run(const std::string& arguments, int ranks, const std::string& before) const {
  const std::string launcher = ranks > 1 ? fmt::format("'{}' -n {}", BAYESDYN_MPIEXEC, ranks) : "";
  const std::string command = fmt::format(
      "cd '{0}' || exit; {1}\n{2} timeout 300 {3} '{4}' </dev/null >'{5}/out' 2>'{5}/err' {6}",
      folder_.path().string(), before, launcher_environment, launcher, BAYESDYN_PROGRAM,
      logs_.path().string(), arguments);
  const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, contents_of(logs_ / "out"),
          contents_of(logs_ / "err")};
}

nlohmann::json Program::succeed(const std::string& arguments, int ranks) const {
  const Outcome outcome = run(arguments + " --json", ranks);
  if (outcome.status != 0) {
    throw std::runtime_error(fmt::format("{} on {} ranks gave status {}\n{}{}", arguments, ranks,
                                         outcome.status, outcome.out, outcome.err));
  }
  return nlohmann::json::parse(outcome.out);
}

void Program::expect_refusal(const std::string& arguments, const std::string& cause, int ranks,
                             const std::string& before) const {
  SCOPED_TRACE(fmt::format("{} on {} ranks", arguments, ranks));
  const auto files = fingerprints(folder_.path());
  const Outcome outcome = run(arguments, ranks, before);
  EXPECT_EQ(outcome.status, 2);
  EXPECT_EQ(outcome.out, "");
  std::vector<std::string> messages;
  std::istringstream lines(outcome.err);
  for (std::string line; std::getline(lines, line);) {
    // mpirun adds a notice of its own.
    if (ranks == 1 || line.starts_with("bayesdyn")) messages.push_back(line);
  }
  EXPECT_THAT(messages, ::testing::ElementsAre(::testing::HasSubstr(cause)));
  EXPECT_EQ(fingerprints(folder_.path()), files);
}

std::string Program::text(const std::string& name) const { return contents_of(folder_ / name); }

void Program::put(const std::string& name, const std::string& contents) const {
  std::ofstream(folder_ / name) << contents;
}

void Program::save(const std::string& name, const Layout& layout, const Timeline& timeline,
                   const RealMatrix& values) const {
  const Comm alone;
  SeriesOutput(alone, path(name), {{"data"}})
      .write<double>(layout, timeline, {0, values.cols(), values.cols()},
                     [&](Index first, Index count) {
                       return std::vector<RealMatrix>{values.middleCols(first, count)};
                     });
}

Array Program::array(const std::string& name, const std::string& variable) const {
  const netcdf::File file = netcdf::File::open(path(name));
  const std::size_t slash = variable.find('/');
  const netcdf::Variable found =
      slash == std::string::npos
          ? file.variable(variable)
          : file.group(variable.substr(0, slash)).variable(variable.substr(slash + 1));
  const std::vector<double> values = found.get_all<double>();
  Array result{{}, found.shape(), RealVector::Map(values.data(), std::ssize(values))};
  for (const Dimension& dimension : found.dimensions()) result.axes.push_back(dimension.name);
  return result;
}

Dataset Program::dataset(const std::string& name) const {
  const std::size_t colon = name.find(':');
  ReadOptions options;
  if (colon != std::string::npos) options.variables = {name.substr(colon + 1)};
  return read_dataset(Comm(), {path(name.substr(0, colon))}, options);
}

RealMatrix Program::values(const std::string& name) const {
  const auto data = std::get<Snapshots<double>>(dataset(name).snapshots);
  RealMatrix buffer;
  return data.source->read(0, data.source->rows(), buffer);
}

double distance(const RealMatrix& actual, const RealMatrix& expected) {
  if (actual.rows() != expected.rows() || actual.cols() != expected.cols()) return infinity;
  double largest = 0;
  for (Index i = 0; i < actual.size(); ++i) {
    if (is_gap(actual(i)) != is_gap(expected(i))) return infinity;
    if (!is_gap(actual(i))) largest = std::max(largest, std::abs(actual(i) - expected(i)));
  }
  return largest;
}

}  // namespace bayesdyn::test
