#!/usr/bin/env bash
# Submits every script of jobs/slurm to a one-node cluster that lives in this test's namespaces.
# shellcheck source=tests/cluster/common.sh
source "$(dirname "$0")/common.sh"
for program in slurmctld slurmd sbatch munged ip; do
  command -v "$program" >/dev/null || skip "slurmctld, slurmd, slurm-client, munge and iproute2"
done
export PATH=$programs:/usr/bin:$PATH
python3 -c 'import matplotlib' || skip python3-matplotlib
isolate --net --mount
export BAYESDYN_SOURCE
BAYESDYN_SOURCE=$(realpath "$(dirname "$0")/../..")
enter_scratch_folder
chmod 755 .

start_cluster() {
  # Names resolve only if there is an address other than 127.0.0.1.
  ip link set lo up
  ip address add 127.0.0.2/8 dev lo
  export SLURM_CONF=$PWD/slurm.conf OMPI_MCA_oob_tcp_if_include=lo
  mkdir state spool
  (umask 077 && head -c 128 /dev/urandom >munge.key)
  echo CgroupPlugin=cgroup/v1 >cgroup.conf
  printf '%s\n' ClusterName=test SlurmctldHost=localhost SlurmUser=root \
    "AuthInfo=socket=$PWD/munge.socket,cred_expire=5" "StateSaveLocation=$PWD/state" \
    "SlurmdSpoolDir=$PWD/spool" "SlurmctldPidFile=$PWD/slurmctld.pid" \
    "SlurmdPidFile=$PWD/slurmd.pid" ProctrackType=proctrack/linuxproc \
    SelectType=select/cons_tres SelectTypeParameters=CR_CPU SlurmdParameters=config_overrides \
    SchedulerParameters=batch_sched_delay=0,sched_interval=1 \
    "NodeName=localhost CPUs=4 RealMemory=16000" "PartitionName=all Nodes=ALL Default=YES" \
    >slurm.conf
  munged --foreground --force --key-file=munge.key --socket="$PWD/munge.socket" \
    --pid-file=munge.pid --seed-file=munge.seed 2>munged.txt &
  daemons=($!)
  wait_until test -S munge.socket
  slurmctld -D -c >slurmctld.txt 2>&1 &
  daemons+=($!)
  slurmd -D -N localhost >slurmd.txt 2>&1 &
  daemons+=($!)
  trap 'kill "${daemons[@]}"; wait; rm -rf "$scratch"' EXIT
}

# submit [SBATCH OPTION...] SCRIPT ARGUMENT...: prints the job's number.
submit() { sbatch --parsable --nodes=1 --ntasks-per-node=2 --output=%j.log "$@"; }
has_left() { [ -z "$(squeue --noheader --jobs "$1")" ]; }
shows() { scontrol show job "$1" | grep "$2" >/dev/null; }
expect_success() {
  wait_until has_left "$1"
  if shows "$1" 'ExitCode=\([1-9]\|0:[1-9]\)' || ! shows "$1" JobState=COMPLETED; then
    fail "job $1: $(scontrol show job "$1")"
  fi
}

start_cluster
scripts=$BAYESDYN_SOURCE/jobs/slurm
make_example 60000
bayesdyn simulate sphere -o sphere.csv >/dev/null
for seed in 1 2; do bayesdyn simulate waves --seed "$seed" -o "run $seed.nc" >/dev/null; done
printf '%s\n' run*.nc >files.txt

echo "A fit, a latent force fit, and an array"
fit=$(submit "$scripts/fit.sh" "${example[@]}" -o fit.nc)
lfm=$(submit --ntasks-per-node=1 --cpus-per-task=2 "$scripts/lfm.sh" \
  sphere.csv --system sphere_system.json -o forces.nc)
array=$(submit --array=1-2 "$scripts/array.sh" files.txt --rank 6)
for job in "$fit" "$lfm" "$array"; do expect_success "$job"; done
expect_unbroken fit.nc
for result in forces.nc "run 1-fit.nc" "run 2-fit.nc"; do
  expect_status 0 bayesdyn summary "$result"
done

echo "A fit that is told to stop, and requeues itself"
job=$(submit "$scripts/requeue.sh" "${example[@]}" -o requeued.nc --checkpoint-every 0)
wait_until test -e requeued.nc.checkpoint
scancel --signal=USR1 "$job"
wait_until shows "$job" Restarts=1
echo "The scaling studies, while it waits"
small=(--rows 400 --times 40 --repeats 1)
strong=$(submit "$scripts/strong-scaling.sh" "${small[@]}")
weak=$(submit "$scripts/weak-scaling.sh" "${small[@]}")
for study in "$job" "$strong" "$weak"; do expect_success "$study"; done
grep -q 'stopped on a signal' "$job.log" || fail "the job did not stop"
grep -q 'resuming from' "$job.log" || fail "the job did not resume"
expect_unbroken requeued.nc
for folder in "strong-$strong" "weak-$weak"; do
  grep -q '^| 2 | measured' "$folder/scaling.md" || fail "no row for 2 ranks in $folder"
  [ -s "$folder/scaling.png" ] || fail "no plot in $folder"
done

echo "A job whose batch shell and ranks receive SIGTERM requeues itself"
job=$(submit "$scripts/requeue.sh" "${example[@]}" -o terminated.nc --checkpoint-every 0)
wait_until test -e terminated.nc.checkpoint
scancel --batch --signal=TERM "$job"
scancel --signal=TERM "$job"
wait_until shows "$job" Restarts=1
expect_success "$job"
expect_unbroken terminated.nc

echo "A cancelled job saves, and is not requeued"
job=$(submit "$scripts/requeue.sh" "${example[@]}" -o cancelled.nc --checkpoint-every 0)
wait_until test -e cancelled.nc.checkpoint
scancel "$job"
wait_until has_left "$job"
shows "$job" Restarts=0 || fail "the cancelled job was requeued"
expect_status 0 bayesdyn fit "${example[@]}" -o cancelled.nc --resume
grep -q 'resuming from' last.log || fail "nothing to resume"

echo "A job that loses a rank ends"
job=$(submit "$scripts/requeue.sh" "${example[@]}" -o killed.nc --checkpoint-every 0)
wait_until test -e killed.nc.checkpoint
kill -KILL "$(scontrol listpids "$job.0" | awk '$5 == 1 { print $1 }')"
wait_until has_left "$job"
shows "$job" JobState=FAILED || fail "the job did not fail"
