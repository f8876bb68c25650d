#pragma once

#include "bayesdyn/data/footprint.hpp"

namespace bayesdyn {

/// Gives this process a limit of its own, below those of its machine and its job.
void set_memory_limit(double bytes);

/// Under the tightest of a rank's limits, in bytes.
struct MemoryRoom {
  double limit = infinity;
  double left = infinity;
  const char* source = "";  ///< Of the limit, for messages.
};

/// The ranks on a machine have equal shares of what it and the job allow. Collective.
MemoryRoom memory_room(const Comm& comm);

/// Returns the least that any rank has left after `need`. If that is negative, throws InputError
/// with the number of ranks that would do. Collective.
double require_room(const Comm& comm, const MemoryRoom& room, const Footprint& need,
                    std::string_view what = "these data");

}  // namespace bayesdyn
