#pragma once

#include <set>

#include "bayesdyn/dmd/model.hpp"
#include "io/write/grid_file.hpp"

/// What the results of `fit` and `dmd` share.
namespace bayesdyn {

/// The names that `put_mode_kinds` and the summaries of the modes take in the root group.
std::set<std::string> mode_names();

/// The coordinate `dimension`, from 1, and the variable of that name with the suffix `_kind`.
void put_mode_kinds(const netcdf::Group& root, const ModeSet& modes,
                    const std::string& dimension = "mode");

/// Those kinds again, and the attribute `offset` of `model`.
ModeSet get_mode_set(const netcdf::Group& root, const netcdf::Group& model,
                     const std::string& dimension = "mode");

/// Declares the maps of the modes and of any offset. `mean` and `sd` are as in SpatialModes; `sd`
/// may be null.
template <class S>
void add_mode_maps(GridFile& file, const ModeSet& modes, Index trajectories,
                   const ComplexMatrix& mean, const RealMatrix* sd);

/// The units of a rate, such as "1/hours".
inline std::string rate_units(const TimeAxis& time) {
  return time.seconds ? "1/" + time.unit : "1";
}

}  // namespace bayesdyn
