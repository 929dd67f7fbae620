/* Finds each device's idle gaps and has them explained.
 *
 * A gap is explained a little after it ends, when the calls that overlapped it have returned and
 * the sampler has seen their run-queue wait. */
#pragma once

#include "analyze/replay.h"
#include "analyze/window.h"

struct devices;

/* With no GPU in the survey, `trainer` stands in for one. */
struct devices *devices_new(const struct host *host, const struct window *window, int64_t trainer,
                            double *idle_by_place, struct booking_tap tap);
void devices_add(struct devices *devices, const struct event *event);

/* Explains what is ripe at `now`. Returns the earliest time that is still to be explained. */
int64_t devices_catch_up(struct devices *devices, int64_t now);

/* What a GPU's work consists of. */
struct work_mix {
    double kernels, kernel_time;
    double launch_gap_time; /* in gaps as short as one launch makes */
    double copy_time, pageable_time;
};

/* The mean over the devices, in nanoseconds of the window. */
struct device_losses {
    struct blame idle;
    struct blame host; /* the trainer's time, whether or not its device was idle */
    double saved[REMOVALS];
    double syncs; /* a count: those that a gap followed */
    double sync_time;
    struct work_mix mix;
};

/* Explains the rest, adds the devices to the summary, and frees `devices`. */
struct device_losses devices_finish(struct devices *devices, double starved_share,
                                    struct summary *summary);
