#pragma once

#include <boost/program_options.hpp>
#include <iostream>

#include "bayesdyn/linalg/dense.hpp"
#include "bayesdyn/parallel/session.hpp"

namespace bayesdyn {

namespace po = boost::program_options;

/// The `main` of the programs that measure the library: starts MPI, with one BLAS thread, and reads
/// the options.
inline int measuring_main(
    int argc, char** argv, po::options_description options,
    const std::function<int(const Comm&, const po::variables_map&)>& run) try {
  const MpiSession session(argc, argv);
  set_blas_threads(1);
  options.add_options()("help", "show this");
  po::variables_map given;
  po::store(po::parse_command_line(argc, argv, options), given);
  if (given.contains("help")) {
    if (session.world().is_root()) std::cout << options;
    return 0;
  }
  po::notify(given);
  return run(session.world(), given);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}

}  // namespace bayesdyn
