#pragma once

#include "bayesdyn/io/write.hpp"
#include "command.hpp"

/// What `predict` does for every kind of result.
namespace bayesdyn {

/// The checked output, whose fields are mean, lower and upper, or the first alone. Collective.
SeriesOutput prediction_output(const Invocation& call);

/// The times that --times or --horizon ask for, for each trajectory of `fitted`. Collective.
Timeline prediction_times(const Invocation& call, const TimeAxis& axis, const Timeline& fitted);

/// `predict` on a result of `fit`, or of `lfm`. Collective.
ExitStatus predict_fit(const Invocation& call, const std::string& path);
ExitStatus predict_lfm(const Invocation& call, const std::string& path);

/// Every rank holds all of each field, with a column per time, and writes its share of the rows.
void write_fields(const Invocation& call, const SeriesOutput& output, const Layout& layout,
                  const Timeline& timeline, const std::vector<const RealMatrix*>& fields);

}  // namespace bayesdyn
