#!/usr/bin/env bash
# Fits a file of more than 2³¹ entries on two ranks, each with 1 GB of address space, and checks the
# planted eigenvalues. Needs 16 GB in the temporary folder, which is emptied afterwards.
set -euo pipefail
# shellcheck source=jobs/setup.sh
source "$(dirname "$0")/setup.sh"

build bayesdyn_program >&2
install_packages time >&2
install_python_packages python3-numpy >&2
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

python3 jobs/large-file/planted.py write "$folder/large.npy"
mpirun -n 2 prlimit --as=1000000000 time --format 'a rank held at most %M kB' \
  build/bin/bayesdyn fit "$folder/large.npy" -o "$folder/fit.nc" --json >"$folder/fit.json"
python3 jobs/large-file/planted.py check "$folder/fit.json"
