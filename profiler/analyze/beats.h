/* The second pass: the moments that give the job its rhythm, its steps and its epochs. */
#pragma once

#include "analyze/passes.h"
#include "analyze/survey.h"

/* Its totals run from the start of the recording. */
struct beat {
    int64_t time;
    int64_t number;
    int64_t lull; /* the trainer's time without input before it */
    int64_t gpu_time;
    int64_t loading; /* within the trainer's marks */
    int64_t effort;  /* the job's time on CPUs and GPUs, and in calls on files and sockets */
    int64_t writing; /* the part of that in writes */
    int64_t stall;   /* blocked on data */
};

struct beat_list {
    ARRAY(struct beat) beats;
    int64_t count;
    int64_t resolution; /* closer beats are kept as one; it grows to bound memory */
};

struct beats {
    /* The starts of GPU work, or with no GPU the moments at which the trainer meets its input. */
    struct beat_list pulses;
    struct beat_list steps;
    time_array collective_ends; /* the first of them, which all ranks reach together */
    enum step_source step_source;
    int64_t first_epoch_start; /* or 0 */
    time_array epoch_starts;   /* of the second and later epochs */
    bool epochs_are_marked;
    int64_t epoch_batches;    /* as the loader says, or 0 */
    int64_t unmarked_reading; /* the time over which the trainer read data outside any mark */
    int64_t first_batch;      /* or 0 */
    int64_t first_supply;     /* when a supplier first read, or 0 */
};

/* Needs the roles. `linked` is what roles_assign() returned. Free the beats in any case. */
bool beats_listen(struct beats *beats, const struct stream *stream, struct survey *survey,
                  int64_t trainer, bool linked, struct error *error);

/* The index of the first beat at or after `time`, or their count. */
size_t beats_find(const struct beat_list *list, int64_t time);
void beats_free(struct beats *beats);
