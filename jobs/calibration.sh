#!/usr/bin/env bash
# Runs the calibration study on all cores and prints the table of docs/calibration.md.
# Options: --sets N, --only TEXT.
set -euo pipefail
# shellcheck source=jobs/setup.sh
source "$(dirname "$0")/setup.sh"

build bayesdyn-calibration >&2
mpirun -n "$(nproc)" build/bin/bayesdyn-calibration "$@"
