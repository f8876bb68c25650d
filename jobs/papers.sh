#!/usr/bin/env bash
# Prints the tables of docs/papers.md and draws its figures into docs/papers/.
# Usage: jobs/papers.sh [equations|gyroscopes|weak|sphere]...     Default: all.
# `gyroscopes` needs BAYESDYN_DATA to name a folder with gyro.csv and gyro_true.csv.
set -euo pipefail
if [ -n "${BAYESDYN_DATA:-}" ]; then
  BAYESDYN_DATA=$(realpath "$BAYESDYN_DATA")
fi
# shellcheck source=jobs/setup.sh
source "$(dirname "$0")/setup.sh"

build bayesdyn_program >&2
# shellcheck disable=SC2119  # It needs no further packages.
install_peers >&2
build/peers/bin/python jobs/papers/reproduce.py "$@"
if (($# == 0)) || [[ " $* " == *" sphere "* ]]; then
  jobs/lfm-study.sh order
fi
