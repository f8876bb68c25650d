#pragma once

#include <stdexcept>

#include "bayesdyn/core/error.hpp"
#include "bayesdyn/core/types.hpp"
#include "core/as_int.hpp"

namespace bayesdyn {

inline void check_lapack(int info, const char* routine) {
  if (info != 0) throw std::runtime_error(fmt::format("{} failed with status {}", routine, info));
}

/// Calls `routine(work, lwork, info)` with lwork = -1 to query the workspace size, and then with
/// it.
template <class S, class Routine>
void call_with_workspace(const char* name, const Routine& routine) {
  S optimal_size = 0;
  int size = -1;
  int info = 0;
  routine(&optimal_size, &size, &info);
  check_lapack(info, name);
  size = std::max(static_cast<int>(std::real(optimal_size)), 1);
  routine(Vector<S>(size).data(), &size, &info);
  check_lapack(info, name);
}

/// Some implementations do not terminate on NaN.
template <class S>
void require_no_nan(const Matrix<S>& a, const char* routine) {
  if (a.hasNaN()) throw std::runtime_error(fmt::format("the input of {} contains NaN", routine));
}

/// The routine for scalar S, of a real and a complex one.
template <class S, class RealRoutine, class ComplexRoutine>
constexpr auto routine_for(RealRoutine real, ComplexRoutine complex) {
  if constexpr (is_complex<S>) {
    return complex;
  } else {
    return real;
  }
}

}  // namespace bayesdyn
