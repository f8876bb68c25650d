#!/usr/bin/env bash
# Prints the tables of docs/latent-forces.md.
# Usage: jobs/lfm-study.sh [seeds|order|gibbs|reference|held-out|length|ranks]...     Default: all.
# `reference` and `held-out` need BAYESDYN_DATA; `ranks` needs two idle cores.
set -euo pipefail
if [ -n "${BAYESDYN_DATA:-}" ]; then
  BAYESDYN_DATA=$(realpath "$BAYESDYN_DATA")
fi
# shellcheck source=jobs/setup.sh
source "$(dirname "$0")/setup.sh"

build bayesdyn-lfm-study >&2
program=build/bin/bayesdyn-lfm-study

length_heading() {
  echo '| Times | Ranks | Wall s | CPU s per rank | Peak MB per rank | Force RMSE | Coverage |'
  echo '|---|---|---|---|---|---|---|'
}

(($# > 0)) || set -- seeds order gibbs reference held-out length ranks
for study in "$@"; do
  printf '\n## %s\n\n' "$study"
  case $study in
    reference | held-out)
      if [ -z "${BAYESDYN_DATA:-}" ]; then
        echo 'Skipped: BAYESDYN_DATA is not set.'
      else
        "$program" "$study" "$BAYESDYN_DATA"
      fi
      ;;
    length)
      length_heading
      for times in 200 2000 20000 200000; do "$program" length "$times"; done
      ;;
    ranks)
      length_heading
      for ranks in 1 2; do mpirun -n "$ranks" "$program" length 200000; done
      ;;
    *) "$program" "$study" ;;
  esac
done
