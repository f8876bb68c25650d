#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "bayesdyn/data/snapshots.hpp"

namespace bayesdyn {

/// XXH3, which guards against accidents but not against forgery.
std::uint64_t compute_hash(std::string_view bytes, std::uint64_t seed = 0);

/// Gives a hash of some data that is the same on every rank and for any number of them. Collective.
using Fingerprint = std::function<std::uint64_t()>;

/// Of the values, times and weights. Replaces the data's source by one that hashes the rows as the
/// first pass reads them, so that the fingerprint needs no pass of its own after that.
template <class S>
Fingerprint watch_rows(const Comm& comm, Snapshots<S>& data);

}  // namespace bayesdyn
