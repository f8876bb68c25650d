#pragma once

#include "bayesdyn/parallel/comm.hpp"

namespace bayesdyn {

/// Starts MPI if a launcher started this process, and ends it on destruction. For `main` only: a
/// caller that runs MPI itself passes its own communicator to `Comm`.
class MpiSession {
 public:
  MpiSession(int& argc, char**& argv);
  MpiSession(const MpiSession&) = delete;
  MpiSession& operator=(const MpiSession&) = delete;
  ~MpiSession();

  [[nodiscard]] const Comm& world() const { return *world_; }

 private:
  std::optional<Comm> world_;
};

}  // namespace bayesdyn
