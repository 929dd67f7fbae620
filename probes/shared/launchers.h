/* What launchers tell a process of its rank. The shim and the iopf program both ask. */
#pragma once

#include <stdint.h>
#include <stdlib.h>

/* The earlier, the further inside others it runs. Run files hold these numbers. */
enum launcher {
    LAUNCHER_TORCHRUN,
    LAUNCHER_HOROVOD,
    LAUNCHER_OPEN_MPI,
    LAUNCHER_MPICH,
    LAUNCHER_SLURM,
    LAUNCHERS,
};

struct rank {
    uint32_t rank;
    uint32_t ranks; /* 0 if the process is no rank */
    uint32_t launcher;
};

/* -1 unless the variable holds a plain number. */
static inline long number_in_variable(const char *name)
{
    const char *digits = getenv(name);
    long number = digits && *digits ? 0 : -1;
    for (; number >= 0 && *digits; digits++)
        number =
            *digits >= '0' && *digits <= '9' && number < 100000 ? 10 * number + *digits - '0' : -1;
    return number;
}

/* A batch script has SLURM_PROCID and SLURM_NTASKS too, so only the size of a step shows that srun
 * started the process. */
static inline struct rank rank_from_environment(void)
{
    static const char *const names[LAUNCHERS][2] = {
        [LAUNCHER_TORCHRUN] = {"RANK", "WORLD_SIZE"},
        [LAUNCHER_HOROVOD] = {"HOROVOD_RANK", "HOROVOD_SIZE"},
        [LAUNCHER_OPEN_MPI] = {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
        [LAUNCHER_MPICH] = {"PMI_RANK", "PMI_SIZE"},
        [LAUNCHER_SLURM] = {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}};
    for (uint32_t launcher = 0; launcher < LAUNCHERS; launcher++) {
        long rank = number_in_variable(names[launcher][0]);
        long ranks = rank < 0 ? 0 : number_in_variable(names[launcher][1]);
        if (rank >= 0 && rank < ranks)
            return (struct rank){(uint32_t)rank, (uint32_t)ranks, launcher};
    }
    return (struct rank){0};
}
