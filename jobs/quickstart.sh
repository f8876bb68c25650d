#!/usr/bin/env bash
# Installs what is missing, builds the program, simulates a gappy field and fits it on two ranks.
set -euo pipefail
# shellcheck source=jobs/setup.sh
source "$(dirname "$0")/setup.sh"

build bayesdyn_program

show_and_run() {
  printf '\n$ %s\n' "$*"
  "$@"
}

out=build/quickstart
mkdir -p $out
show_and_run build/bin/bayesdyn simulate waves --grid 40x60 --noise 0.5 --gaps 0.3 -o $out/waves.nc
show_and_run mpirun -n 2 build/bin/bayesdyn fit $out/waves.nc -o $out/fit.nc
show_and_run build/bin/bayesdyn predict $out/fit.nc --horizon 20 -o $out/forecast.nc
show_and_run build/bin/bayesdyn report $out/fit.nc -o $out/report.html
