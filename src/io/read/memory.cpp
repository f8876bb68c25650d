#include "io/read/memory.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "bayesdyn/io/memory.hpp"

namespace bayesdyn::reading {
namespace {

double chosen_limit = infinity;

// SLURM's numbers are 0 or absent where there is no limit.
double get_slurm_limit() {
  const auto number = [](const char* variable) {
    const char* text = std::getenv(variable);
    const double value = text != nullptr ? std::strtod(text, nullptr) : 0;
    return value > 0 ? value : infinity;
  };
  return 0x1p20 * std::min(number("SLURM_MEM_PER_NODE"),
                           number("SLURM_MEM_PER_CPU") * number("SLURM_CPUS_ON_NODE"));
}

// The least of the machine's memory, the job's, and that of our control groups.
double get_shared_limit() {
  static const double limit = std::min(
      {static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE)),
       read_cgroup_limit("/proc/self/cgroup", "/sys/fs/cgroup"), get_slurm_limit()});
  return limit;
}

Index get_machine_id() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return static_cast<Index>(std::hash<std::string_view>()(name.data()));
}

double ranks_on_this_machine(const Comm& comm) {
  const std::vector<Index> machines = comm.gather(get_machine_id());
  return static_cast<double>(std::ranges::count(machines, machines[comm.rank()]));
}

double get_address_limit() {
  rlimit own{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &own);
  return static_cast<double>(own.rlim_cur);
}

void require(double bytes, double limit, std::string_view what) {
  if (bytes <= limit) return;
  throw InputError("{} needs {} of memory on a machine that allows {}", what, format_size(bytes),
                   format_size(limit));
}

}  // namespace

// A line is "0::PATH" in version 2, and "ID:CONTROLLER,...:PATH" in version 1.
double read_cgroup_limit(const std::filesystem::path& membership,
                         const std::filesystem::path& mount) {
  double limit = infinity;
  std::ifstream groups(membership);
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    if (!controllers.empty() && !(',' + controllers + ',').contains(",memory,")) continue;
    for (auto group = std::filesystem::path(path).relative_path();; group = group.parent_path()) {
      double bytes = 0;
      if (std::ifstream(mount / controllers / group /
                        (controllers.empty() ? "memory.max" : "memory.limit_in_bytes")) >>
          bytes)
        limit = std::min(limit, bytes);
      if (group.empty()) break;
    }
  }
  return limit;
}

std::string format_size(double bytes) {
  constexpr std::array units{"bytes", "kB", "MB", "GB", "TB", "PB", "EB"};
  std::size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < units.size(); ++unit) bytes /= 1000;
  return fmt::format("{:.3g} {}", bytes, units[unit]);
}

double memory_limit() { return std::min({get_shared_limit(), get_address_limit(), chosen_limit}); }

void require_memory(double bytes, std::string_view what) { require(bytes, memory_limit(), what); }

}  // namespace bayesdyn::reading

namespace bayesdyn {

void set_memory_limit(double bytes) { reading::chosen_limit = bytes; }

MemoryRoom memory_room(const Comm& comm) {
  // OpenBLAS maps this much at its first call, touches little of it, and never gives up trying.
  constexpr double blas_addresses = 140e6;
  double mapped = 0;
  double resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  const auto page = static_cast<double>(sysconf(_SC_PAGESIZE));
  const auto under = [](double limit, double used, const char* source) {
    return MemoryRoom{limit, limit - used, source};
  };
  return std::ranges::min(
      {under(reading::get_shared_limit() / reading::ranks_on_this_machine(comm), resident * page,
             "its share of the machine or job is"),
       under(reading::get_address_limit(), mapped * page + blas_addresses, "ulimit -v allows"),
       under(reading::chosen_limit, resident * page, "--memory allows")},
      {}, &MemoryRoom::left);
}

double require_room(const Comm& comm, const MemoryRoom& room, const Footprint& need,
                    std::string_view what) {
  const double spare = room.left - need.fixed - need.rows;
  const double all_rows = comm.sum(need.rows + need.held);
  all_or_throw(comm, [&] {
    if (spare >= 0) return;
    const double for_rows = room.left + need.held - need.fixed;
    // The margin allows for the sampling of the rows.
    const double ranks = std::max(std::ceil(1.1 * all_rows / for_rows), comm.size() + 1.0);
    throw InputError(
        "{} need about {} of memory on each rank, and {} {}; {}", what,
        reading::format_size(room.limit - spare), room.source, reading::format_size(room.limit),
        for_rows > 0 ? fmt::format("run on at least {:.0f} ranks with that much each", ranks)
                     : fmt::format("more ranks would still need {} each",
                                   reading::format_size(room.limit - for_rows)));
  });
  return -comm.max(-spare);
}

}  // namespace bayesdyn
