#include "bayesdyn/io/export.hpp"

#include "bayesdyn/report/summaries.hpp"
#include "commands.hpp"
#include "result_kinds.hpp"

namespace bayesdyn {
namespace {

void add_export_options(po::options_description& options) {
  add_output_option(options, "the modes, as .vtu or, for a structured grid, .vts or .vti");
}

ExitStatus run_export(const Invocation& call) {
  const OpenedResult result = open_result(call);
  const OutputFile output(call.comm(), call.output_name(), call.inputs());
  const Index size = export_modes(call.comm(), result.path, output);
  call.print_summary(file_json("export", output.name(), size), file_table);
  return ExitStatus::done;
}

}  // namespace

Command export_command() {
  return {
      "export",
      "Write the modes on the input's mesh, for ParaView",
      "RESULT.nc -o FILE.vtu",
      "Writes each mode's real and imaginary part, amplitude, phase and standard deviation, the\n"
      "offset and the noise level, as VTK XML. predict -o FILE.pvd writes a time series.\n",
      {"bayesdyn export wake-fit.nc -o wake-modes.vtu"},
      "result",
      add_export_options,
      run_export};
}

}  // namespace bayesdyn
