#!/usr/bin/env bash
# Times bayesdyn beside its peers and prints the tables of docs/performance.md. Needs 5 GB of temporary
# space, a quiet machine and half an hour. BAYESDYN_DATA names the real records' directory.
# --help lists the cases and options.
set -euo pipefail
# shellcheck source=jobs/setup.sh
source "$(dirname "$0")/setup.sh"

build bayesdyn_program bayesdyn-benchmark >&2
install_peers netCDF4==1.7.6 pyOMA-2==1.4.4 statsmodels==0.15.0 utide==0.4.0 >&2
build/peers/bin/python jobs/benchmark/compare.py "$@"
