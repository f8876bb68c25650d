#!/usr/bin/env bash
# Builds into build-sanitize/ with the address and undefined-behaviour sanitizers, and runs the
# tests there. Arguments go to ctest.
set -euo pipefail
if [ -n "${BAYESDYN_DATA:-}" ]; then
  BAYESDYN_DATA=$(realpath "$BAYESDYN_DATA")
fi
# shellcheck source=jobs/setup.sh
source "$(dirname "$0")/setup.sh"

install_build_packages
parallel=${CMAKE_BUILD_PARALLEL_LEVEL:-$(job_count)}
cmake -S . -B build-sanitize -G Ninja -DCMAKE_UNITY_BUILD=ON -DBAYESDYN_SANITIZE=ON \
  -DCMAKE_BUILD_TYPE=Sanitize --log-level=WARNING
cmake --build build-sanitize --parallel "$parallel"

# Reports go to files, so that one from a program whose failure a test expects still counts.
reports=$PWD/build-sanitize/reports
rm -rf "$reports"
mkdir "$reports"
# Open MPI does not free what it allocates, and unloads its plugins before a leak could be traced.
export ASAN_OPTIONS=detect_leaks=0:log_path=$reports/address
export UBSAN_OPTIONS=print_stacktrace=1:log_path=$reports/undefined
# In OpenBLAS 0.3.21, the AVX kernels of zgemv read past the end of their vector. That faults under
# the sanitizer's allocator, where a small array can end at an unmapped page.
[ "$(uname -m)" != x86_64 ] || export OPENBLAS_CORETYPE=Nehalem
status=0
ctest --test-dir build-sanitize --output-on-failure --no-tests=error --parallel "$parallel" "$@" ||
  status=$?
if grep -r '' "$reports"; then exit 1; fi
exit "$status"
