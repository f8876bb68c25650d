#!/bin/bash
# sbatch requeue.sh INPUT... -o RESULT.nc [OPTIONS]
# Goes back into the queue whenever its time is up or it is pre-empted, until the fit is done.

# Site settings: add your account, partition and modules.
#SBATCH --job-name=bayesdyn-requeue
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=32
#SBATCH --cpus-per-task=1
#SBATCH --time=04:00:00
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
launch=(srun --mpi=pmix --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}")
max_restarts=20

# SLURM also sends SIGTERM to this shell. With a trap, the shell waits for the job step to end.
is_terminated=false
trap 'is_terminated=true' TERM

# scancel sends SIGTERM too, and leaves a completing job without a timeout or a pre-emption.
is_cancelled() {
  local job
  job=$(scontrol show job "$SLURM_JOB_ID")
  [[ $job =~ JobState=(COMPLETING|CANCELLED) && ! $job =~ Reason=TimeLimit|PreemptTime=[0-9] ]]
}

"${launch[@]}" bayesdyn fit "$@" --resume
status=$?
# Status 4 is a stop at a checkpoint. Above 128, the signal ended the step before that.
if [ "$status" -eq 4 ] || { $is_terminated && [ "$status" -gt 128 ]; }; then
  if [ "${SLURM_RESTART_COUNT:-0}" -lt "$max_restarts" ] && ! is_cancelled; then
    scontrol requeue "$SLURM_JOB_ID"
  fi
fi
exit "$status"
