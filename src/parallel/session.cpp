#include "bayesdyn/parallel/session.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>

namespace bayesdyn {
namespace {

std::string_view get_environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// Launchers identify a rank through the environment. srun may instead provide PMI-1 as a library.
bool has_launcher() {
  constexpr std::array names{"OMPI_COMM_WORLD_RANK", "PMIX_RANK",   "PMI_RANK",   "PMI_ID",
                             "MPIRUN_RANK",          "ALPS_APP_PE", "PALS_RANKID"};
  const std::string_view task_count = get_environment_variable("SLURM_STEP_NUM_TASKS");
  return std::ranges::any_of(names,
                             [](const char* name) { return std::getenv(name) != nullptr; }) ||
         (!task_count.empty() && task_count != "1");
}

}  // namespace

// Without a launcher, MPI_Init would only add start-up time, and a session directory on which
// simultaneous runs race. Settings that the user has made are not overwritten.
MpiSession::MpiSession(int& argc, char**& argv) {
  if (!has_launcher()) {
    world_.emplace();
    return;
  }
  // Open MPI spends most of its start-up probing for fabrics, which one node does not need.
  const std::string_view size = get_environment_variable("OMPI_COMM_WORLD_SIZE");
  if (!size.empty() && size == get_environment_variable("OMPI_COMM_WORLD_LOCAL_SIZE")) {
    setenv("OMPI_MCA_pml", "ob1", 0);
  }
  // A rank that is killed while it holds the lock of PMIx's shared store hangs the launcher.
  setenv("PMIX_MCA_gds", "hash", 0);
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  world_.emplace(MPI_COMM_WORLD);
}

MpiSession::~MpiSession() {
  world_.reset();
  int is_initialized = 0;
  MPI_Initialized(&is_initialized);
  if (is_initialized != 0) MPI_Finalize();
}

}  // namespace bayesdyn
