#!/bin/bash
# sbatch weak-scaling.sh [--rows PER_RANK] [OPTIONS]
# Fits data that grow with 1, 2, 4, ... of the job's ranks, and writes a table and a plot.

# Site settings: add your account, partition and modules.
#SBATCH --job-name=bayesdyn-weak-scaling
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=32
#SBATCH --cpus-per-task=1
#SBATCH --time=01:00:00
launch="srun --mpi=pmix --cpus-per-task=${SLURM_CPUS_PER_TASK:-1} --ntasks"
source_tree=${BAYESDYN_SOURCE:-$HOME/bayesdyn}

export PATH=$PATH:$source_tree/build/bin
"$source_tree/jobs/scaling/study.py" weak --launcher "$launch" --ranks "$SLURM_NTASKS" \
  --simulate 0 --output "weak-$SLURM_JOB_ID" "$@"
