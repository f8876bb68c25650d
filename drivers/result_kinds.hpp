#pragma once

#include "bayesdyn/io/result.hpp"
#include "bayesdyn/report/report.hpp"
#include "command.hpp"

namespace bayesdyn {

/// What `summary`, `predict` and `report` do with the results of one command. Null: not possible.
struct ResultKind {
  std::string_view name;
  TableOf table;
  ExitStatus (*predict)(const Invocation& call, const std::string& path);
  /// The page. Called on the first rank alone.
  std::string (*report)(const std::string& path, const ResultHeader& header,
                        const ReportOptions& options);
};

struct OpenedResult {
  std::string path;
  ResultHeader header;
  ResultKind kind;
};

/// The file that the argument "result" names. Collective.
OpenedResult open_result(const Invocation& call);

}  // namespace bayesdyn
