#pragma once

#include <algorithm>

#include "bayesdyn/core/archive.hpp"
#include "bayesdyn/parallel/comm.hpp"

/// For loops whose state is dealt out, and must be brought together for each checkpoint.
namespace bayesdyn {

/// Every rank's values in rank order, on every rank. See `Archive` for their types. Collective.
template <class Value>
std::vector<Value> gather_values(const Comm& comm, std::vector<Value>& mine) {
  if (comm.size() == 1) return mine;
  Archive writer;
  for (Value& value : mine) {
    // Padding to whole words keeps one rank's values next to the following rank's.
    std::string bytes = archived(value);
    bytes.resize((bytes.size() + sizeof(double) - 1) / sizeof(double) * sizeof(double));
    writer(bytes);
  }
  const std::string sent = std::move(writer).written();
  RealMatrix words(1, sent.size() / sizeof(double));
  sent.copy(reinterpret_cast<char*>(words.data()), sent.size());
  words = comm.gather_columns(words);

  Archive reader({reinterpret_cast<const char*>(words.data()), words.size() * sizeof(double)});
  std::vector<Value> all(comm.sum(std::ssize(mine)));
  std::string bytes;
  for (Value& value : all) {
    reader(bytes);
    Archive{bytes}(value);
  }
  return all;
}

/// How long to work before the next offer, if the last took `cost` seconds: long enough for offers
/// to take little of the time, and short enough to stop promptly. Collective.
inline double seconds_between_offers(const Comm& comm, double cost) {
  return std::max(0.1, 30 * comm.max(cost));
}

}  // namespace bayesdyn
