/* The what-if model's input and output: the loads on a job's resources, and what changes would
 * gain. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Times are nanoseconds of the window. */
struct loads {
    double span;
    double trainer;                 /* with no input time at all */
    double trainer_without_waits;   /* with no waits for producers, but its own loading */
    double trainer_without_storage; /* the same, less its own reads */
    double cold; /* what the trainer would gain by not having waited before its steps */
    double cold_at_most;
    double assumed_tracing; /* taken off the trainer's loads, though it was not measured */
    double inline_loading;  /* what workers could take off it, if it has none */
    double producer;        /* the busiest, without its waits for a core */
    double producer_without_storage;
    double awaited_storage; /* storage's share of the waits for producers, from 0 to 1 */
    double reader_storage;
    double reader_without_storage; /* the other work of whoever reads: a worker, or the trainer */
    double hidden_storage; /* how much of the trainer's own reading queued kernels can hide */
    double loader_cpu, storage_cpu; /* the second is part of the first */
    double client_cpu;              /* the part of the second that talking to a server takes */
    double unseen_storage_cpu;      /* the most of the first that may be storage's besides */
    double other_cpu;
    double cores, loader_cores;
    double taken_cores; /* by other programs, so that more workers cannot have them */
    int64_t workers;
    bool workers_are_processes;
    bool workers_can_multiply; /* they are all busy, and not for a saturated disk */
    bool scaling_is_doubtful;  /* they wait for a disk, a server or a lock that may have no room */
    bool is_short_of_cores;
    int64_t bytes_to_cache; /* the data set's size if it does not fit in memory, or 0 */
};

enum change {
    CHANGE_INSTANT_STORAGE,
    CHANGE_MORE_WORKERS,
    CHANGE_MORE_CORES,
    CHANGE_MORE_MEMORY,
    CHANGE_NO_INPUT_WAIT,
    CHANGE_STORAGE_ON,
    CHANGE_STORAGE_ASSUMED,
    CHANGES,
};

enum limit {
    LIMIT_TRAINER,
    LIMIT_LOADER,
    LIMIT_CORES,
    LIMITS,
};

struct what_if {
    bool applies;
    double speedup, low, high;
    enum limit limit;              /* after the change */
    int64_t workers, cores, bytes; /* that it takes; 0 if the change has none */
};

/* Batches a second, of all ranks. Each is 0 if it is not known. */
struct throughput {
    double actual;
    double loader_capacity; /* if the trainer took them at once */
    double trainer_demand;  /* if they were ready */
};

struct prediction {
    struct loads loads; /* with a span of 0 if they are not known */
    struct what_if what_if[CHANGES];
};
