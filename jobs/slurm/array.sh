#!/bin/bash
# sbatch --array=1-N array.sh LIST [OPTIONS]
# Task n fits the file on line n of LIST, into NAME-fit.nc beside it.

# Site settings: add your account, partition and modules.
#SBATCH --job-name=bayesdyn-array
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=8
#SBATCH --cpus-per-task=1
#SBATCH --time=01:00:00
#SBATCH --signal=USR1@120
launch=(srun --mpi=pmix --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}")

set -eu
input=$(sed -n "${SLURM_ARRAY_TASK_ID:?submit this with --array}{s/\r$//;p}" "$1")
: "${input:?$1 names no file on line $SLURM_ARRAY_TASK_ID}"
name=$(basename "$input")
"${launch[@]}" bayesdyn fit "$input" -o "$(dirname "$input")/${name%.*}-fit.nc" "${@:2}"
