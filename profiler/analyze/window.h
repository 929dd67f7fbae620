/* The part of the run to judge, chosen from its beats. */
#pragma once

#include "analyze/beats.h"

#define RECENT_NS (5 * SECOND)

struct window_request {
    enum {
        WINDOW_STEADY,
        WINDOW_ALL,
        WINDOW_LAST,
        WINDOW_RANGE,
        WINDOW_RECENT, /* of a run in progress */
    } kind;
    struct range range;
    /* For a range that another rank has chosen: what that one called it. Otherwise NULL. */
    const char *name, *description;
};

struct window {
    struct range range;
    bool each_device_its_own; /* from its first to its last work */
    const char *kind;
    const char *description;
    struct range cold_epoch; /* comes before the range, if its end is not 0 */
    int64_t other_bursts;    /* of work, which pauses set apart from this one */
};

bool window_choose(struct window *window, struct window_request request, const struct beats *beats,
                   const struct survey *survey, int64_t trainer, struct error *error);
