#include <malloc.h>

#include "bayesdyn/core/checkpoint.hpp"
#include "bayesdyn/io/hdf5_setup.hpp"
#include "bayesdyn/parallel/session.hpp"
#include "command_line.hpp"
#include "failure.hpp"

namespace {

// Passes over the data allocate and free the same few matrices for every block of rows. By default
// glibc hands them back to the kernel each time, and the page faults cost more than the arithmetic.
void keep_freed_memory() {
#ifdef __GLIBC__
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  mallopt(M_ARENA_MAX, 1);  // Each helper thread's own would take 64 MB of `ulimit -v`.
#endif
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): see handle_failures.
  using namespace bayesdyn;
  listen_for_stop_requests();
  keep_freed_memory();
  initialize_hdf5();
  const MpiSession session(argc, argv);
  const Comm& world = session.world();
  handle_failures(world);
  ExitStatus status = ExitStatus::bad_input;
  try {
    status = run_command_line(world, {argv + 1, argv + argc});
  } catch (const InputError& error) {
    if (world.is_root()) fmt::print(stderr, "bayesdyn: {}\n", error.what());
  } catch (const Stopped&) {
    status = ExitStatus::stopped;
  }
  if (std::fflush(stdout) != 0) {
    std::perror("bayesdyn: cannot write to standard output");
    status = ExitStatus::failed;
  }
  return static_cast<int>(status);
}
