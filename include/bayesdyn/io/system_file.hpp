#pragma once

#include <string>

#include "bayesdyn/lfm/system.hpp"

/// A latent force model's matrices as JSON; docs/latent-forces.md describes the members. These
/// functions throw InputError on the calling rank alone.
namespace bayesdyn {

/// `channels` is the number of states if nothing in the text gives it.
lfm::System parse_system(const std::string& text, Index channels);

/// Also checks the system against the data's number of channels. Messages name the file.
lfm::System read_system(const std::string& path, Index channels);

/// What `parse_system` reads back exactly.
std::string system_json(const lfm::System& system);

}  // namespace bayesdyn
