/* What launchers tell a process of its rank. The shim and the iopf program both ask. */
#pragma once

#include "shared/arch.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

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

/* The shell of `srun -n8 --pty bash` is task 0 of 8, but what it starts is no rank. The steps that
 * it starts inherit its variables, so only their input tells them from it. */
static inline bool is_in_slurm_terminal(void)
{
    const char *task = getenv("SLURM_TASK_PID");
    char path[32] = "/proc/", input[8] = "";
    if (!getenv("SLURM_PTY_PORT"))
        return false;
    if (!task || strlen(task) >= sizeof path - sizeof "/proc//fd/0")
        return true;
    stpcpy(stpcpy(path + strlen(path), task), "/fd/0");
    SYSCALL(SYS_readlinkat, AT_FDCWD, path, input, sizeof input);
    return memcmp(input, "/dev/pts", sizeof input) == 0;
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
        if (rank >= 0 && rank < ranks && !(launcher == LAUNCHER_SLURM && is_in_slurm_terminal()))
            return (struct rank){(uint32_t)rank, (uint32_t)ranks, launcher};
    }
    return (struct rank){0};
}
