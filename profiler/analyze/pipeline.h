/* What the loader's workers and the trainer did in the window, and what they had to do it with. */
#pragma once

#include "analyze/timeline.h"

/* Nanoseconds of one feeder's work. */
struct work {
    double cpu;
    double storage;   /* blocked on it, or on the CPU for it */
    double elsewhere; /* on a server, a lock or a sleep */
    double runnable;
    double locked_out; /* waiting for Python's interpreter lock; this is not work */
};

struct pipeline {
    int64_t workers;      /* at one time; 0 if the trainer loads for itself */
    int64_t idle_workers; /* others, which read nothing */
    int64_t workers_started;
    int64_t busiest_worker; /* a thread, or 0 */
    bool workers_are_processes;
    struct work mean_worker, busiest_worker_work;
    double busiest_feeder, busiest_feeder_without_storage; /* of any stage */
    double loader_cpu, storage_cpu;
    double pool_cpu; /* of worker processes, outside their main threads */
    int64_t threads_per_worker;
    int64_t loader_cores; /* 0 if not known */
    double trainer_cpu, trainer_runnable;
    double helper_cpu; /* of the trainer's compute threads */
    double job_cpu;
    int64_t trainer_threads;
    int64_t trainer_reads, unmarked_reads, trainer_bytes, unmarked_bytes;
    int64_t marked_batches;
    int64_t shared_segments; /* that the trainer's process mapped */
};

static inline double work_total(struct work work)
{
    return work.cpu + work.storage + work.elsewhere + work.runnable;
}

struct pipeline_meter;

struct pipeline_meter *pipeline_meter_new(const struct timelines *timelines, struct range window);
void pipeline_add_event(struct pipeline_meter *meter, const struct event *event,
                        struct target target);
void pipeline_add_slice(struct pipeline_meter *meter, int64_t thread, const struct slice *slice);

/* Adds the workers to the summary, and frees the meter. */
struct pipeline pipeline_finish(struct pipeline_meter *meter, struct summary *summary);

/* For sorting workers, the busiest first. */
int worker_by_load(const void *a, const void *b);
