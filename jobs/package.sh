#!/usr/bin/env bash
# Builds a Debian package that runs on any processor of this architecture, into build-package/.
set -euo pipefail
# shellcheck source=jobs/setup.sh
source "$(dirname "$0")/setup.sh"

install_build_packages
# Debian 12's C++ runtime is older than the compiler's, so the program carries its own.
cmake -S . -B build-package -G Ninja -DBAYESDYN_NATIVE=OFF -DBAYESDYN_TESTS=OFF \
  -DCMAKE_UNITY_BUILD=ON -DCMAKE_EXE_LINKER_FLAGS=-static-libstdc++
cmake --build build-package --parallel "$(job_count)" --target bayesdyn_program
(cd build-package && cpack)
