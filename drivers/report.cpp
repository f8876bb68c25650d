#include "bayesdyn/report/summaries.hpp"
#include "commands.hpp"
#include "result_kinds.hpp"

namespace bayesdyn {
namespace {

void add_report_options(po::options_description& options) {
  add_output_option(options, "the page, as .html");
  auto add = options.add_options();
  add("channels", value<std::vector<std::string>>("NAME,..."),
      "the rows to draw: column names, or grid indices such as 2_8");
  add("horizon", value<Index>("N"), "the steps to forecast in those drawings");
  add("title", value<std::string>("TEXT"), "the heading; by default, the result's name");
}

ExitStatus run_report(const Invocation& call) {
  const OpenedResult result = open_result(call);
  if (result.kind.report == nullptr) {
    throw InputError("{} is a result of {}, which has no report; summary prints it", result.path,
                     result.kind.name);
  }
  const OutputFile output(call.comm(), call.output_name(), call.inputs());
  if (output.extension() != ".html" && output.extension() != ".htm") {
    throw InputError("a report is a web page, so {} should end in .html", output.name());
  }
  const ReportOptions options{
      call.given<std::string>("title").value_or(std::filesystem::path(result.path).filename()),
      call.list("channels"), call.given<Index>("horizon")};
  const std::string page = all_or_throw(call.comm(), [&] {
    return call.comm().is_root() ? result.kind.report(result.path, result.header, options) : "";
  });
  output.write_text(page);
  call.print_summary(file_json("report", output.name(), std::ssize(page)), file_table);
  return ExitStatus::done;
}

}  // namespace

Command report_command() {
  return {"report",
          "Draw a result on one web page",
          "RESULT.nc -o FILE.html",
          "The page works offline. It holds a verdict, the spectrum, the modes' shapes, some\n"
          "channels with their data and predictive bands, and the chains' traces.\n",
          {"bayesdyn report sst-fit.nc -o sst.html",
           "bayesdyn report sensors-fit.nc --channels gyro_x,gyro_y --horizon 50 -o sensors.html"},
          "result",
          add_report_options,
          run_report};
}

}  // namespace bayesdyn
