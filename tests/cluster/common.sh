#!/usr/bin/env bash
# Sourced by the tests here, whose one argument is the folder of the built programs.
set -euo pipefail
programs=$(realpath "$1")
this_test=$(realpath "$0")
export PATH="$programs:$PATH:/usr/sbin"
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_mpi_yield_when_idle=1
export OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none
export OMPI_MCA_odls_base_sigkill_timeout=0

fail() {
  echo "FAILED: $*" >&2
  tail -n 30 -- *.log >&2 || true
  exit 1
}

skip() {
  echo "[  SKIPPED ] $(basename "$0")"
  echo "It needs $*."
  exit 77
}

# isolate FLAG...: starts the test again in namespaces of its own. All that it starts ends with it,
# since it is the first process of a new PID namespace.
isolate() {
  [ -z "${BAYESDYN_ISOLATED:-}" ] || return 0
  [ "$(id -u)" -eq 0 ] || skip root
  local command=(unshare --pid --fork --kill-child --mount-proc "$@")
  "${command[@]}" true || skip "the right to make namespaces"
  BAYESDYN_ISOLATED=1 exec "${command[@]}" "$this_test" "$programs"
}

enter_scratch_folder() {
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  cd "$scratch" || exit
}

# wait_until COMMAND...
wait_until() {
  local deadline=$((SECONDS + 180))
  until "$@"; do
    [ "$SECONDS" -lt "$deadline" ] || fail "timed out on: $*"
    sleep 0.02
  done
}

# list_ranks LAUNCHER_PID: they are its children under Open MPI, and a proxy's under MPICH.
list_ranks() { pgrep --exact bayesdyn --parent "$({ echo "$1"; pgrep -P "$1"; } | paste -sd,)"; }

# expect_status STATUS COMMAND...
expect_status() {
  local status=0
  "${@:2}" >last.log 2>&1 || status=$?
  [ "$status" -eq "$1" ] || fail "status $status instead of $1 from: ${*:2}"
}

# make_example DRAWS: a short fit that passes through every phase, and its result on two ranks.
make_example() {
  bayesdyn simulate waves --rows 6000 --times 60 --modes 2 --gaps 0.3 -o waves.npy >/dev/null
  example=("$PWD/waves.npy" --rank 4 --draws "$1")
  expect_status 0 timeout 300 mpirun -n 2 bayesdyn fit "${example[@]}" -o unbroken.nc
}

expect_unbroken() { cmp "$1" unbroken.nc || fail "$1 differs from the unbroken run's result"; }
