#!/usr/bin/env bash
# Usage: sbatch slurm.sh python train.py
#SBATCH --nodes=2 --ntasks-per-node=4 --gpus-per-node=4 --cpus-per-task=8
#SBATCH --time=30

# The recording ends before the time limit, so each rank's report is written even if the job is not done.
srun iopf run --duration 25m -o "iopf-$SLURM_JOB_ID-rank-%r.sqlite" -- "$@"
status=$?
iopf merge -o "iopf-$SLURM_JOB_ID.sqlite" "iopf-$SLURM_JOB_ID"-rank-*.sqlite*
exit $status
