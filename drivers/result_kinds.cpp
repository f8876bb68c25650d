#include "result_kinds.hpp"

#include "bayesdyn/report/lfm_report.hpp"
#include "bayesdyn/report/summaries.hpp"
#include "prediction.hpp"

namespace bayesdyn {

OpenedResult open_result(const Invocation& call) {
  const std::vector<ResultKind> kinds{
      {"fit", fit_table, predict_fit, fit_report},
      {"lfm", lfm_table, predict_lfm, lfm_report},
      {"dmd", dmd_table, nullptr, nullptr},
      {"vmf", vmf_table, nullptr, nullptr},
  };
  const auto path = call.get<std::string>("result");
  const ResultHeader header = read_result_header(call.comm(), path);
  for (const ResultKind& kind : kinds) {
    if (kind.name == header.kind) return {path, header, kind};
  }
  throw InputError("{} is a result of '{}', which this release does not know", path, header.kind);
}

}  // namespace bayesdyn
