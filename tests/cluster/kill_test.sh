#!/usr/bin/env bash
# Kills one of two ranks at 20 random moments, while a checkpoint is written at every step.
# shellcheck source=tests/cluster/common.sh
source "$(dirname "$0")/common.sh"
enter_scratch_folder
make_example 20000
fit=(mpirun -n 2 bayesdyn fit "${example[@]}" -o a.nc --resume --checkpoint-every 0)
milliseconds() { date +%s%3N; }

start=$(milliseconds)
expect_status 0 "${fit[@]}"
length=$(($(milliseconds) - start))
rm a.nc

find_ranks() {
  launcher=$(pgrep -P "$watchdog") || return 1
  mapfile -t ranks < <(list_ranks "$launcher")
  [ ${#ranks[@]} -eq 2 ]
}
has_ranks_or_ended() { find_ranks || ! kill -0 "$watchdog" 2>/dev/null; }

RANDOM=7
kills=0 resumed=0 finished=0
while [ "$kills" -lt 20 ]; do
  [ ! -e a.nc.checkpoint ] || resumed=$((resumed + 1))
  timeout 120 "${fit[@]}" >killed.log 2>&1 &
  watchdog=$!
  wait_until has_ranks_or_ended
  sleep "$((RANDOM * length * 2 / 3 / 32768))e-3"
  victim=$((RANDOM % 2))
  if find_ranks; then kill -KILL "${ranks[victim]}" 2>/dev/null || true; fi
  status=0
  wait "$watchdog" || status=$?
  [ "$status" -ne 124 ] || fail "the job hung"
  ! grep -q '^bayesdyn:' killed.log || fail "the job refused to go on"
  [ "$status" -eq 0 ] || kills=$((kills + 1))
  if [ -e a.nc ]; then
    expect_unbroken a.nc
    rm a.nc
    finished=$((finished + 1))
  fi
done
expect_status 0 "${fit[@]}"
expect_unbroken a.nc
[ "$resumed" -gt 0 ] || fail "no kill left a checkpoint"
echo "$kills kills; $resumed runs began at a checkpoint; $((finished + 1)) results, all as unbroken"
