#pragma once

#include <string_view>
#include <vector>

#include "bayesdyn/core/progress.hpp"

namespace bayesdyn {

/// One collective call, as one rank saw it.
struct Message {
  std::string_view kind;  ///< "reduce", "broadcast", "gather", "exchange" or "split".
  double bytes = 0;       ///< From this rank.
  double start = 0;       ///< In seconds since the log began.
  double end = 0;
  double processor_before = 0;  ///< The seconds of computing since the call before.
};

/// While it lives, it lists what every `Comm` of this process sends. ScaLAPACK's own messages pass
/// it by.
class TrafficLog {
 public:
  TrafficLog();
  TrafficLog(const TrafficLog&) = delete;
  TrafficLog& operator=(const TrafficLog&) = delete;
  ~TrafficLog();

  [[nodiscard]] double seconds() const { return clock_.seconds(); }
  [[nodiscard]] const std::vector<Message>& messages() const { return messages_; }

  /// Enters a call that lasts as long as this object, if there is a log.
  class Entry {
   public:
    Entry(std::string_view kind, double bytes);
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry();
  };

 private:
  Stopwatch clock_;
  double processor_at_last_end_;
  std::vector<Message> messages_;
};

}  // namespace bayesdyn
