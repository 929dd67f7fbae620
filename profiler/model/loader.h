/* What the loader's workers and the trainer did in the window, and what that cost the devices.
 * Times are nanoseconds of the window. */
#pragma once

#include "model/breakdown.h"

#include <math.h>

/* Nanoseconds of one producer's work. */
struct work {
    double cpu;
    double storage;   /* blocked on a disk or a server, or on the CPU for one */
    double elsewhere; /* on a lock or a sleep */
    double runnable;
    double locked_out; /* waiting for Python's interpreter lock; this is not work */
};

struct loader_usage {
    int64_t workers;      /* at one time; 0 if the trainer loads for itself */
    int64_t idle_workers; /* others, which read nothing */
    int64_t workers_started;
    int64_t busiest_worker; /* a thread, or 0 */
    bool workers_are_processes;
    bool workers_take_turns; /* processes that each hand their batches to the trainer */
    struct work mean_worker, busiest_worker_work;
    double busiest_producer, busiest_producer_without_storage; /* of any stage */
    double locked_out; /* the most that a thread beside the trainer waited for Python's lock */
    double loader_cpu, storage_cpu;
    double client_cpu; /* the part of that in a server's client library */
    double pool_cpu;   /* of worker processes, outside their main threads */
    int64_t threads_per_worker;
    int64_t loader_cores; /* 0 if not known */
    double trainer_cpu, trainer_runnable;
    double helper_cpu; /* of the trainer's compute threads */
    double job_cpu;
    /* What other programs and the kernel took of the cores that the job may use; 0 if it is little,
     * or not known. */
    double others_cpu;
    double crowded_cores; /* how many those are, if unrelated work helped to fill them; or 0 */
    int64_t trainer_threads;
    int64_t trainer_reads, unmarked_reads, trainer_bytes, unmarked_bytes;
    int64_t marked_batches;
    int64_t shared_segments; /* that the trainer's process mapped */
};

static inline double work_total(struct work work)
{
    return work.cpu + work.storage + work.elsewhere + work.runnable;
}

/* Of the trainer's waits for a core, the share that the loader caused. */
static inline double share_starved_by_loader(const struct loader_usage *loader)
{
    double rivals = loader->crowded_cores > 0 ? loader->loader_cpu + loader->others_cpu : 0;
    return fmin(loader->loader_cpu / (fmax(loader->trainer_runnable, rivals) + 1), 1);
}

/* What a prediction takes out of the trainer's time. */
enum removal {
    REMOVE_INPUT,
    REMOVE_PRODUCERS,
    REMOVE_PRODUCERS_AND_STORAGE,
    REMOVALS,
};

/* What a GPU's work consists of. */
struct work_mix {
    double kernels, kernel_time;
    double launch_gap_time; /* in gaps as short as one launch makes */
    double copy_time, pageable_time;
    double loading_share; /* of the window, in kernels that decode or augment */
};

/* Adds `factor` times `more`, but for the loading share. */
static inline void work_mix_add(struct work_mix *sum, const struct work_mix *more, double factor)
{
    sum->kernels += factor * more->kernels;
    sum->kernel_time += factor * more->kernel_time;
    sum->launch_gap_time += factor * more->launch_gap_time;
    sum->copy_time += factor * more->copy_time;
    sum->pageable_time += factor * more->pageable_time;
}

/* The mean over the devices, in nanoseconds of the window. */
struct device_losses {
    struct breakdown idle;
    struct breakdown trainer; /* the trainer's time, whether or not its device was idle */
    double saved[REMOVALS];
    double syncs; /* a count: those that a gap followed */
    double sync_time;
    struct work_mix mix;
};
