#include "bayesdyn/lfm/system.hpp"

#include <algorithm>

#include "bayesdyn/core/error.hpp"

namespace bayesdyn::lfm {
namespace {

void check_matrix(const RealMatrix& matrix, Index rows, Index cols, const std::string& name) {
  if (matrix.rows() != rows || matrix.cols() != cols) {
    throw InputError("{} is {} x {}, but a system of {} states needs {} x {}", name, matrix.rows(),
                     matrix.cols(), rows, rows, cols);
  }
  if (matrix.array().isInf().any()) throw InputError("{} has an infinite entry", name);
}

void check_channels(const System& system, Index channels) {
  if (system.observed.empty()) {
    if (channels == system.states()) return;
    throw InputError("the system's matrices have {} states, but the data have {} channels{}",
                     system.states(), channels,
                     channels < system.states() ? "; list their states under 'observed'" : "");
  }
  if (std::ssize(system.observed) != channels) {
    throw InputError("'observed' lists {} states, but the data have {} channels",
                     system.observed.size(), channels);
  }
  for (const Index state : system.observed) {
    if (state < 0 || state >= system.states()) {
      throw InputError("'observed' lists state {}, but the states are numbered 0 to {}", state,
                       system.states() - 1);
    }
    if (std::ranges::count(system.observed, state) > 1) {
      throw InputError("'observed' lists state {} twice", state);
    }
  }
}

}  // namespace

void System::validate(Index channels) const {
  const Index d = states();
  if (d < 1 || d > max_states) {
    throw InputError("a system has 1 to {} states, but this one has {}", max_states, d);
  }
  if (drift.cols() != d) {
    throw InputError("the drift matrix is {} x {}, but must be square", d, drift.cols());
  }
  check_matrix(drift, d, d, "the drift matrix");
  for (std::size_t r = 0; r < multiplicative.size(); ++r) {
    check_matrix(multiplicative[r], d, d, fmt::format("multiplicative matrix {}", r + 1));
  }
  for (std::size_t k = 0; k < basis.size(); ++k) {
    check_matrix(basis[k], d, d, fmt::format("basis matrix {}", k + 1));
    if (basis[k].hasNaN() || basis[k].isZero(0)) {
      throw InputError("basis matrix {} must be fully given, and not zero", k + 1);
    }
  }
  if (additive.size() > 0) check_matrix(additive, d, additive.cols(), "the additive matrix");
  if (offset.size() > 0) check_matrix(offset, d, 1, "the offset");
  if (shared_forces && std::ssize(multiplicative) != additive.cols()) {
    throw InputError(
        "shared forces need as many multiplicative matrices ({}) as additive columns ({})",
        multiplicative.size(), additive.cols());
  }
  if (forces() < 1 || forces() > max_forces) {
    throw InputError("a system has 1 to {} multiplicative or additive forces, but this one has {}",
                     max_forces, forces());
  }
  const Index first_additive = forces() - additive.cols();
  for (Index r = 0; r < forces(); ++r) {
    if (r < std::ssize(multiplicative) && !multiplicative[r].isZero(0)) continue;
    if (r >= first_additive && !additive.col(r - first_additive).isZero(0)) continue;
    throw InputError("force {} acts on nothing: all of its entries are zero", r + 1);
  }
  check_channels(*this, channels);
}

std::vector<RealMatrix> skew_basis(Index n) {
  std::vector<RealMatrix> basis;
  for (Index i = 0; i < n; ++i) {
    for (Index j = i + 1; j < n; ++j) {
      RealMatrix& rotation = basis.emplace_back(RealMatrix::Zero(n, n));
      rotation(j, i) = 1;
      rotation(i, j) = -1;
    }
  }
  return basis;
}

}  // namespace bayesdyn::lfm
