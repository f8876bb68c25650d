#pragma once

#include <string>
#include <utility>
#include <vector>

#include "bayesdyn/dmd/fit.hpp"
#include "bayesdyn/dmd/point_estimate.hpp"
#include "bayesdyn/io/dataset.hpp"
#include "bayesdyn/simulate/waves.hpp"
#include "bayesdyn/vmf/factorise.hpp"

/// What the commands print. Each summary is the text of one JSON object, and its table is made from
/// that text alone, so that a result file can be printed again.
namespace bayesdyn {

/// The size and units of a data matrix.
struct DataDescription {
  const Layout& layout;
  const Timeline& timeline;
  bool complex;
};

std::string fit_json(const FitSummary& summary, const FitOptions& options,
                     const DataDescription& data, Index draws_per_chain);
std::string fit_table(const std::string& json);
bool fit_converged(const std::string& json);

std::string dmd_json(const DmdEstimate& estimate, std::string_view method,
                     const DataDescription& data);
std::string dmd_table(const std::string& json);

template <class S>
std::string vmf_json(const Factorisation<S>& factors, const DataDescription& data);
std::string vmf_table(const std::string& json);

/// Series that `command` wrote to `files`, with the planted modes if `truth` is not null.
std::string series_json(std::string_view command, const std::vector<std::string>& files,
                        const DataDescription& data, const std::vector<std::string>& notes,
                        const WavesOptions* truth = nullptr);
std::string series_table(const std::string& json);

std::string file_json(std::string_view command, const std::string& file, Index bytes);
std::string file_table(const std::string& json);

/// Adds the member "seconds".
std::string with_seconds(const std::string& json,
                         const std::vector<std::pair<std::string, double>>& seconds);

}  // namespace bayesdyn
