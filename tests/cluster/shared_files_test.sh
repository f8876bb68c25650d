#!/usr/bin/env bash
# Simultaneous runs, a file system like NFS without locks, and an input that is being written.
# shellcheck source=tests/cluster/common.sh
source "$(dirname "$0")/common.sh"
enter_scratch_folder
bayesdyn simulate waves --grid 7x11 --times 40 --modes 1 -o waves.nc >/dev/null

echo "Simultaneous runs without a launcher"
expect_status 0 bayesdyn fit waves.nc -o fit.nc
seq 200 | xargs --max-procs=8 -I{} bayesdyn summary fit.nc >/dev/null || fail "a run failed"

echo "An input that changes between passes"
bayesdyn simulate waves --rows 40000 --times 60 --modes 2 -o tall.npy >/dev/null
for ranks in 1 2 3; do
  rm -f changed.nc*
  timeout 300 mpirun -n "$ranks" bayesdyn fit tall.npy -o changed.nc --checkpoint-every 0 \
    --draws 100000 >changed.log 2>&1 &
  wait_until test -e changed.nc.checkpoint
  touch tall.npy
  expect_status 2 wait $!
  [ "$(grep -c 'tall.npy changed while it was being read' changed.log)" -eq 1 ] ||
    fail "not one message on $ranks ranks"
  [ ! -e changed.nc ] || fail "a result from an input that changed"
done

# The address sanitizer must be the first library loaded.
if ldd "$programs/bayesdyn" | grep -q libasan; then exit 0; fi
preload=(env "LD_PRELOAD=$programs/libnetwork_file_system.so")

echo "No locks"
expect_status 0 "${preload[@]}" bayesdyn fit waves.nc -o unlocked.nc
cmp fit.nc unlocked.nc || fail "the result differs without locks"
expect_status 2 "${preload[@]}" HDF5_USE_FILE_LOCKING=TRUE bayesdyn fit waves.nc

echo "Ranks that share pages"
predict=(bayesdyn predict fit.nc --no-bounds -o)
for format in nc npy csv; do
  expect_status 0 timeout 300 mpirun -n 3 "${predict[@]}" "local.$format"
  expect_status 0 timeout 300 mpirun -n 3 "${preload[@]}" "${predict[@]}" "nfs.$format"
  cmp "local.$format" "nfs.$format" || fail "bytes were lost from a .$format file"
done
expect_status 0 timeout 300 mpirun -n 3 "${preload[@]}" BAYESDYN_HIDE_NFS=1 \
  "${predict[@]}" cached.nc
if cmp --silent local.nc cached.nc; then fail "the model of the cache lost no bytes"; fi
