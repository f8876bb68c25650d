#!/usr/bin/env bash
# Installs what is missing, builds everything and runs the tests. Arguments go to ctest.
# Tests on reference data run if BAYESDYN_DATA names their folder, and are skipped otherwise.
set -euo pipefail
if [ -n "${BAYESDYN_DATA:-}" ]; then
  BAYESDYN_DATA=$(realpath "$BAYESDYN_DATA")
fi
# shellcheck source=jobs/setup.sh
source "$(dirname "$0")/setup.sh"

build all
ctest --test-dir build --output-on-failure --no-tests=error --parallel "$(job_count)" "$@"

# ctest shows only whole programs, so name the cases that skipped themselves.
grep -E '^\[  SKIPPED \] [A-Za-z][^ ]*$' build/Testing/Temporary/LastTest.log | sort -u || true
