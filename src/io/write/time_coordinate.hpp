#pragma once

#include "io/netcdf.hpp"

namespace bayesdyn {

/// Whether `put_time_coordinate` stores days instead of the axis' own unit. CF discourages dates in
/// months or years, and xarray cannot decode those or weeks.
bool is_stored_in_days(const TimeAxis& axis);

/// Writes a CF coordinate variable. A unit that is not one of time, such as "samples", goes into
/// the attribute `time_unit`.
void put_time_coordinate(const netcdf::Group& group, const std::string& name, const TimeAxis& axis,
                         const RealVector& times);

}  // namespace bayesdyn
