#!/usr/bin/env bash
# A disk that fills up harms neither the earlier result nor the last checkpoint.
# shellcheck source=tests/cluster/common.sh
source "$(dirname "$0")/common.sh"
isolate --mount
enter_scratch_folder
make_example 2000
mkdir disk
mount -t tmpfs -o size=16m tmpfs disk
trap 'umount "$scratch/disk"; rm -rf "$scratch"' EXIT
fit=(timeout 300 mpirun -n 2 bayesdyn fit "${example[@]}" -o disk/a.nc --resume)

# leave BYTES
leave() {
  cat /dev/zero >disk/ballast 2>/dev/null || true
  truncate --size "-$1" disk/ballast
}
expect_only() {
  [ "$(cat disk/a.nc)" = earlier ] || fail "the earlier result has changed"
  [ "$(find disk -type f | wc -l)" -eq "$1" ] || fail "files were left behind: $(ls -A disk)"
}

echo earlier >disk/a.nc
expect_status 4 "${fit[@]}" --time-limit 0.000001
cp disk/a.nc.checkpoint first

leave 0
expect_status 2 "${fit[@]}" --time-limit 0.000001
grep -q 'cannot write the checkpoint disk/a.nc.checkpoint: No space' last.log || fail "no cause"
expect_status 2 "${fit[@]}" --checkpoint-every 0
[ "$(grep -c '^warning: cannot write the checkpoint' last.log)" -eq 1 ] || fail "not one warning"
grep -q 'cannot write disk/a.nc' last.log || fail "no word of the result"
cmp first disk/a.nc.checkpoint || fail "the checkpoint has changed"
expect_only 3

# Room for some checkpoints, but not for the result.
leave 600000
expect_status 2 "${fit[@]}" --checkpoint-every 0
expect_only 3

rm disk/ballast
expect_status 0 "${fit[@]}"
grep -q 'resuming from' last.log || fail "nothing to resume"
expect_unbroken disk/a.nc
