#include "failure.hpp"

#include <atomic>
#include <csignal>
#include <cstdlib>

#include "bayesdyn/io/output_file.hpp"

namespace bayesdyn {
namespace {

const Comm* job = nullptr;
std::atomic<bool> asked_to_stop = false;
std::atomic<bool> asked_to_terminate = false;

void on_stop_request(int number) {
  asked_to_stop = true;
  if (number == SIGTERM) asked_to_terminate = true;
}

void on_signal(int number) {
  OutputFile::remove_unfinished();
  std::signal(number, SIG_DFL);
  std::raise(number);
}

[[noreturn]] void on_uncaught_exception() {
  const auto report = [](const char* cause) {
    std::fprintf(stderr, "bayesdyn: rank %d failed: %s\n", job->rank(), cause);
  };
  try {
    if (std::current_exception()) std::rethrow_exception(std::current_exception());
    report("internal error");
  } catch (const std::bad_alloc&) {
    report("out of memory");
  } catch (const std::exception& error) {
    report(error.what());
  } catch (...) {
    report("internal error");
  }
  OutputFile::remove_unfinished();
  if (job->size() == 1) std::_Exit(1);
  job->abort(1);
}

}  // namespace

void handle_failures(const Comm& comm) {
  job = &comm;
  std::set_terminate(on_uncaught_exception);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    // nohup and background jobs start with some signals ignored.
    if (std::signal(number, on_signal) == SIG_IGN) std::signal(number, SIG_IGN);
  }
  std::signal(SIGXFSZ, SIG_IGN);  // The write then fails, with a message.
}

void listen_for_stop_requests() { std::signal(SIGUSR1, on_stop_request); }
void defer_termination() { std::signal(SIGTERM, on_stop_request); }
bool stop_requested() { return asked_to_stop; }
bool termination_requested() { return asked_to_terminate; }

}  // namespace bayesdyn
