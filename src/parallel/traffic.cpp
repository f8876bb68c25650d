#include "bayesdyn/parallel/traffic.hpp"

#include <ctime>

namespace bayesdyn {
namespace {

TrafficLog* open_log = nullptr;

double processor_seconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

}  // namespace

TrafficLog::TrafficLog() : processor_at_last_end_(processor_seconds()) { open_log = this; }

TrafficLog::~TrafficLog() { open_log = nullptr; }

TrafficLog::Entry::Entry(std::string_view kind, double bytes) {
  if (open_log == nullptr) return;
  const double computed = processor_seconds() - open_log->processor_at_last_end_;
  open_log->messages_.push_back({kind, bytes, open_log->seconds(), 0, computed});
}

TrafficLog::Entry::~Entry() {
  if (open_log == nullptr) return;
  open_log->messages_.back().end = open_log->seconds();
  open_log->processor_at_last_end_ = processor_seconds();
}

}  // namespace bayesdyn
