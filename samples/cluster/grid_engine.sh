#!/usr/bin/env bash
# Usage: qsub grid_engine.sh python train.py
# The names of the parallel environment and of the GPU resource are your site's.
#$ -S /bin/bash -cwd -V
#$ -pe mpi 4
#$ -l gpu=1,h_rt=0:30:00

# Grid Engine kills without warning, so the recording ends before the time limit.
mpirun -n "$NSLOTS" iopf run --duration 25m -o "iopf-$JOB_ID-rank-%r.sqlite" -- "$@"
status=$?
iopf merge -o "iopf-$JOB_ID.sqlite" "iopf-$JOB_ID"-rank-*.sqlite*
exit $status
