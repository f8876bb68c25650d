#!/bin/bash
# sbatch strong-scaling.sh [--input FILE] [OPTIONS]
# Fits the same data on 1, 2, 4, ... of the job's ranks, and writes a table and a plot.

# Site settings: add your account, partition and modules.
#SBATCH --job-name=bayesdyn-strong-scaling
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=32
#SBATCH --cpus-per-task=1
#SBATCH --time=01:00:00
launch="srun --mpi=pmix --cpus-per-task=${SLURM_CPUS_PER_TASK:-1} --ntasks"
source_tree=${BAYESDYN_SOURCE:-$HOME/bayesdyn}

export PATH=$PATH:$source_tree/build/bin
"$source_tree/jobs/scaling/study.py" strong --launcher "$launch" --ranks "$SLURM_NTASKS" \
  --simulate 0 --output "strong-$SLURM_JOB_ID" "$@"
