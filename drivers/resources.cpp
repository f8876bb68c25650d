#include "resources.hpp"

#include <sched.h>

#include <cstdlib>

#include "bayesdyn/data/footprint.hpp"
#include "bayesdyn/io/memory.hpp"
#include "bayesdyn/linalg/dense.hpp"
#include "quantities.hpp"

namespace bayesdyn {
namespace {

Index number_in(const char* variable, Index otherwise) {
  const char* text = std::getenv(variable);
  const Index number = text != nullptr ? std::strtol(text, nullptr, 10) : 0;
  return number > 0 ? number : otherwise;
}

// mpirun may bind a rank to fewer cores than a task has, or start several ranks within one task.
Index slurm_threads() {
  const Index asked = number_in("SLURM_CPUS_PER_TASK", 1);
  cpu_set_t cores;
  const Index bound = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : asked;
  const Index ranks = number_in("OMPI_COMM_WORLD_LOCAL_SIZE", number_in("MPI_LOCALNRANKS", 1));
  const Index share = number_in("SLURM_CPUS_ON_NODE", asked * ranks) / ranks;
  return std::max<Index>(std::min({asked, bound, share}), 1);
}

}  // namespace

void add_resource_options(po::options_description& options) {
  auto add = options.add_options();
  add("threads", value<Index>("N"),
      "BLAS threads on each rank; by default SLURM_CPUS_PER_TASK or 1");
  add("memory", value<std::string>("SIZE"),
      "the most for each rank, such as 2G; by default, its share of the machine's or the job's");
}

void apply_resource_options(const Invocation& call) {
  // Ranks that repeat a calculation must round it alike, so all take the same number.
  const Index threads = call.given<Index>("threads").value_or(-call.comm().max(-slurm_threads()));
  if (threads < 1 || threads > 1024) {
    throw InputError("--threads must be from 1 to 1024, not {}", threads);
  }
  set_blas_threads(static_cast<int>(threads));
  if (threads > 1 && !call.has("threads")) {
    call.note(fmt::format("each rank has {} BLAS threads, after SLURM_CPUS_PER_TASK", threads));
  }
  if (call.has("memory")) set_memory_limit(bytes_from("memory", call.get<std::string>("memory")));
}

double plan_memory(const Comm& comm, Dataset& dataset) {
  const MemoryRoom room = memory_room(comm);
  const auto plan = [&](auto& data) {
    Footprint need = all_or_throw(comm, [&] { return footprint_of(data, room.left); });
    // The rest is for the rows' results, and for the error of these estimates.
    data.gappy_row_memory = 0.75 * std::max(room.left - need.fixed, 0.0);
    need.rows = std::min(need.rows, data.gappy_row_memory);
    return require_room(comm, room, need);
  };
  return std::visit(plan, dataset.snapshots);
}

}  // namespace bayesdyn
