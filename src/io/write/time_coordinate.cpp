#include "io/write/time_coordinate.hpp"

#include "io/dates.hpp"
#include "io/write/netcdf_arrays.hpp"

namespace bayesdyn {

bool is_stored_in_days(const TimeAxis& axis) {
  return axis.has_dates() && axis.seconds > seconds_per_day;
}

void put_time_coordinate(const netcdf::Group& group, const std::string& name, const TimeAxis& axis,
                         const RealVector& times) {
  RealVector stored = times;
  std::string units = axis.seconds ? axis.units() : "1";
  if (is_stored_in_days(axis)) {
    for (double& time : stored) time = to_elapsed_seconds(axis, time) / seconds_per_day;
    units = "days since " + axis.epoch;
  }
  const netcdf::Variable variable =
      netcdf::put_array(group, name, {{name, times.size()}}, stored.data(), "time", units);
  if (!axis.has_dates()) return variable.set("time_unit", axis.unit);
  variable.set("axis", "T");
  variable.set("standard_name", "time");
  if (!axis.calendar.empty()) variable.set("calendar", axis.calendar);
}

}  // namespace bayesdyn
