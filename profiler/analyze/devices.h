/* Finds each device's idle gaps and has them explained.
 *
 * A gap is explained a little after it ends, when the calls that overlapped it have returned and
 * the sampler has seen their run-queue wait. */
#pragma once

#include "analyze/ledger.h"
#include "analyze/window.h"

struct devices;

/* With no GPU in the survey, `trainer` stands in for one. */
struct devices *devices_new(const struct host *host, const struct window *window, int64_t trainer,
                            double *idle_by_place);
void devices_add(struct devices *devices, const struct event *event);

/* Explains what is ripe at `now`. Returns the earliest time that is still to be explained. */
int64_t devices_catch_up(struct devices *devices, int64_t now);

/* Explains the rest, adds the devices to the summary, and frees `devices`. */
void devices_finish(struct devices *devices, struct summary *summary);
