/* Estimates a GPU's idle time between two bursts of tracing. Takes the trainer's time there, and
 * the pattern that the latest bursts showed. docs/gpus.md has an outline. */
#pragma once

#include "analyze/attribute/idle_log.h"
#include "analyze/steps/steps.h"
#include "model/loader.h"

/* What the trainer did in some stretch. */
struct trainer_time {
    struct breakdown time;
    double all_samples;
    double samples, outside_model; /* of its stacks while it was not loading */
};

/* Sums over whole traced steps. A span of 0 means that there have been none. */
struct pattern {
    double span, steps; /* no steps if they are not known */
    double busy, copy_only, collective_only;
    double launched_time; /* the GPU's time on what those steps launched */
    double tracing_time;  /* that tracing is assumed to have added to them */
    double idle[CAUSES];
    struct trainer_time trainer;
    struct work_mix mix;
    double syncs, sync_time, after_syncs;
};

struct estimator {
    const struct cause_context *context;
    const struct steps *steps;
    const struct pattern *pattern;
    struct idle_log *idle_log;
    int64_t trainer;
    double backlog;                         /* work that was launched and has not yet run */
    double recent_training, recent_loading; /* of the trainer's CPU time; the past fades */
                                            /* What the estimated time adds to the traced. */
    double span, steps_taken;
    double saved[REMOVALS];
    struct work_mix mix;
    double syncs, sync_time;
};

struct trainer_time trainer_time_of(const struct cause_context *context, int64_t trainer,
                                    struct range range);

/* Where the stretch that begins at `start` should end, to be estimated as one. */
int64_t estimate_stretch_end(const struct steps *steps, int64_t start);

/* Logs the stretch's busy and idle time. */
void estimate_stretch(struct estimator *estimator, struct range stretch);
