#!/usr/bin/env bash
# SIGUSR1 and SIGTERM save and stop with status 4, whichever ranks they reach.
# shellcheck source=tests/cluster/common.sh
source "$(dirname "$0")/common.sh"
enter_scratch_folder
make_example 40000

# stop_by SIGNAL WHOM
stop_by() {
  rm -f a.nc
  mpirun -n 2 bayesdyn fit "${example[@]}" -o a.nc --checkpoint-every 0 >stopped.log 2>&1 &
  local launcher=$! ranks
  wait_until test -e a.nc.checkpoint
  mapfile -t ranks < <(list_ranks "$launcher")
  case $2 in
    mpirun) kill "-$1" "$launcher" ;;
    last) kill "-$1" "${ranks[-1]}" ;;
    all) kill "-$1" "${ranks[@]}" ;;
  esac
  expect_status 4 wait "$launcher"
  grep -q 'stopped on a signal' stopped.log || fail "no word of SIG$1 to $2"
  [ ! -e a.nc ] || fail "a result after SIG$1 to $2"
  expect_status 0 mpirun -n 2 bayesdyn fit "${example[@]}" -o a.nc --resume
  grep -q 'resuming from' last.log || fail "nothing to resume after SIG$1 to $2"
  expect_unbroken a.nc
}
stop_by USR1 mpirun
stop_by USR1 last
stop_by TERM all

# The first rank saves and leaves even if the other never reaches the next step.
mpirun -n 2 bayesdyn fit "${example[@]}" -o b.nc --checkpoint-every 0 >stopped.log 2>&1 &
launcher=$!
wait_until test -e b.nc.checkpoint
mapfile -t ranks < <(list_ranks "$launcher")
kill -STOP "${ranks[1]}"
kill -TERM "${ranks[0]}"
expect_status 4 wait "$launcher"
expect_status 0 mpirun -n 2 bayesdyn fit "${example[@]}" -o b.nc --resume
expect_unbroken b.nc
