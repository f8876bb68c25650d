#!/bin/bash
# sbatch fit.sh INPUT... -o RESULT.nc [OPTIONS]
# Just before its time is up, the fit saves and stops. Submit it again with --resume.

# Site settings: add your account, partition and modules.
#SBATCH --job-name=bayesdyn-fit
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=32
#SBATCH --cpus-per-task=1
#SBATCH --time=01:00:00
#SBATCH --signal=USR1@120
launch=(srun --mpi=pmix --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}")

"${launch[@]}" bayesdyn fit "$@"
