#include <string>

#include "bayesdyn/linalg/dense.hpp"
#include "bayesdyn/parallel/session.hpp"
#include "study.hpp"

int main(int argc, char** argv) try {
  using namespace bayesdyn;
  const MpiSession session(argc, argv);
  set_blas_threads(1);
  const std::string_view name = argc > 1 ? argv[1] : "";
  if (argc == 2 && name == "seeds") {
    study::seeds();
  } else if (argc == 2 && name == "order") {
    study::order();
  } else if (argc == 2 && name == "gibbs") {
    study::gibbs();
  } else if (argc == 3 && name == "length") {
    study::length(session.world(), std::stol(argv[2]));
  } else if (argc == 3 && name == "reference") {
    study::reference(argv[2]);
  } else if (argc == 3 && name == "held-out") {
    study::held_out(argv[2]);
  } else {
    throw InputError(
        "name a study: seeds, order, gibbs, length TIMES, reference FOLDER or held-out FOLDER");
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "bayesdyn-lfm-study: %s\n", error.what());
  return 2;
}
