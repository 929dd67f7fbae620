/* The summary's devices and threads. A device is a GPU, or the trainer thread where it stands in
 * for one. */
#pragma once

#include "base/memory.h"
#include "model/cause.h"

struct interval {
    int64_t start;
    int64_t end;
    int64_t idle_causes[CAUSES];
};

typedef ARRAY(struct interval) interval_list;

struct device_summary {
    bool is_gpu;
    bool is_sampled; /* its busy time is the driver's estimate */
    int64_t index;
    char *name; /* the GPU's, or the program's where a trainer stands in; NULL if none was traced */
    int64_t tid,
        pid; /* of such a trainer. Only a job that is watched from outside has the second. */
    struct device_time time;         /* as it was recorded */
    double added_by_tracing[CAUSES]; /* shares of its span; negative where tracing hid a wait */
    double loading_share;            /* of its span, in kernels that decode or augment */
    interval_list intervals;
    int64_t rank; /* or NOT_MEASURED */
};

typedef ARRAY(struct device_summary) device_list;

/* A thread of the job. */
struct thread_identity {
    int64_t pid, tid; /* 0 if there is none */
    char name[32];    /* its program's */
};

/* One of the loader's workers. The shares are of the window, from 0 to 1. */
struct worker_summary {
    struct thread_identity identity;
    double cpu, storage, elsewhere, runnable;
};

typedef ARRAY(struct worker_summary) worker_list;

enum throttle {
    THROTTLE_HEAT,
    THROTTLE_POWER_CAP,
    THROTTLE_HARDWARE, /* the GPU's own brake, for heat or for its power supply */
    THROTTLE_BOARD,    /* its board limit or reliability policy, while the clock is low */
    THROTTLES,
};

/* One of the job's GPUs in the window, as the driver saw it. Any figure can be NOT_MEASURED. */
struct card_summary {
    int64_t index; /* as in nvidia-smi */
    char *name;
    int64_t busy_percent;
    int64_t memory_used, memory_total;
    int64_t celsius; /* the highest, like the memory */
    int64_t watts, clock_percent;
    int64_t throttled_percent[THROTTLES];
    bool is_shared; /* with another job */
};

typedef ARRAY(struct card_summary) card_list;

/* For sorting workers, the busiest first. */
int worker_by_load(const void *a, const void *b);

/* The device's `time` as it would be without iopf. */
struct device_time device_without_tracing(const struct device_summary *device,
                                          struct device_time time);

static inline struct device_time device_bare_time(const struct device_summary *device)
{
    return device_without_tracing(device, device->time);
}

struct device_summary device_copy(const struct device_summary *device);
void device_list_free(device_list *devices);
