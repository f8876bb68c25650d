#pragma once

#include "bayesdyn/io/dataset.hpp"
#include "bayesdyn/io/output_file.hpp"
#include "bayesdyn/io/result.hpp"
#include "bayesdyn/lfm/fit.hpp"

namespace bayesdyn {

/// Gives every rank all of a real dataset of few channels, or throws InputError. Collective.
lfm::Observations gather_observations(const Comm& comm, const Dataset& dataset);

/// "g1", "g2", ...
std::vector<std::string> force_names(const lfm::System& system);
/// An observed state takes its channel's name; state i, from 0, is otherwise "state_i".
std::vector<std::string> state_names(const lfm::System& system, const Layout& layout);

/// Writes and commits the result. Collective.
void write_lfm_result(const Comm& comm, const OutputFile& output, const ResultHeader& header,
                      const Layout& layout, const lfm::Fit& fit);

struct LfmResult {
  Layout layout;
  lfm::Fit fit;  ///< Without its summary, which the header holds.
};

/// With share `part` of `parts` of the layout's coordinates. Throws InputError on this rank alone.
LfmResult read_lfm_result(const std::string& path, Index part = 0, Index parts = 1);

}  // namespace bayesdyn
