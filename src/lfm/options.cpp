#include "bayesdyn/lfm/fit.hpp"

namespace bayesdyn::lfm {
namespace {

constexpr std::array<std::string_view, 4> method_names{"laplace", "neumann-em", "gibbs",
                                                       "variational"};

void check_range(std::string_view name, Index value, Index least, Index most) {
  if (value < least || value > most) {
    throw InputError("{} must lie between {} and {}, but is {}", name, least, most, value);
  }
}

void check_positive(std::string_view name, const std::vector<double>& values) {
  for (const double value : values) {
    if (!(value > 1e-100 && value < 1e100)) {
      throw InputError("{} must be positive and finite, but is {}", name, value);
    }
  }
}

}  // namespace

std::string_view name_of(Method method) {
  return method_names.at(static_cast<std::size_t>(method));
}

Method method_named(std::string_view name) {
  for (std::size_t i = 0; i < method_names.size(); ++i) {
    if (name == method_names.at(i)) return static_cast<Method>(i);
  }
  throw InputError("unknown method '{}': choose laplace, neumann-em, gibbs or variational", name);
}

void Options::validate() const {
  check_positive("a length-scale", length_scale);
  check_positive("an amplitude", amplitude);
  check_positive("the noise", noise);
  check_range("the number of restarts", restarts.value_or(1), 1, 10'000);
  check_range("the number of substeps", substeps, 1, 1000);
  check_range("the order of the series", series.order, 1, 100);
  check_range("the length of a window", series.window, 1, 128);
  check_range("the number of panels", series.panels.value_or(1), 1, 32);
  check_range("the number of steps", series.max_steps, 1, 1'000'000);
  check_range("the number of chains", series.chains, 1, 1024);
  check_range("the number of draws", series.draws.value_or(100), 100, 100'000'000);
  check_range("the number of sweeps", series.max_sweeps, 100, 100'000'000);
  if (!(series.precision > 1 && series.precision < 1e12)) {
    throw InputError("the iterates' precision must lie between 1 and 1e12, but is {}",
                     series.precision);
  }
}

}  // namespace bayesdyn::lfm
