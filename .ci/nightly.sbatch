#!/usr/bin/env bash
# The nightly job on a Slurm cluster. From the root of a clone on a shared file system:
#   ./dev simrun --version    # sets up .venv, which needs the network
#   sbatch .ci/nightly.sbatch [CHECK...]
#SBATCH --job-name=simcore-nightly
#SBATCH --ntasks=7
#SBATCH --mem-per-cpu=2G
#SBATCH --time=1:00:00
set -euo pipefail

# The mpich wheel speaks PMI. A site's Open MPI needs LAUNCHER="srun --mpi=pmix".
export LAUNCHER=${LAUNCHER:-srun --mpi=pmi2}
exec .ci/nightly "$@"
