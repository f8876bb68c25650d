#!/bin/bash
# sbatch lfm.sh INPUT --system SYSTEM.json -o RESULT.nc [OPTIONS]
# Ranks share segments, restarts and chains, so a short record has work for only a few.

# Site settings: add your account, partition and modules.
#SBATCH --job-name=bayesdyn-lfm
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=4
#SBATCH --cpus-per-task=1
#SBATCH --time=01:00:00
#SBATCH --signal=USR1@120
launch=(srun --mpi=pmix --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}")

"${launch[@]}" bayesdyn lfm "$@"
