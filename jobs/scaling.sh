#!/usr/bin/env bash
# Runs the scaling studies into build/scaling; --help lists the options. It wants idle cores, and
# 8 GB of memory for the simulated 1,024 ranks.
set -euo pipefail
caller=$PWD
# shellcheck source=jobs/setup.sh
source "$(dirname "$0")/setup.sh"

build bayesdyn_program bayesdyn-scaling >&2
install_python_packages python3-matplotlib >&2
source_tree=$PWD
cd "$caller"
PATH=$source_tree/build/bin:$PATH "$source_tree/jobs/scaling/study.py" \
  --output "$source_tree/build/scaling" "$@"
