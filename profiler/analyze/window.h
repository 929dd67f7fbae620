/* The second pass: the part of the run to judge.
 *
 * It follows the job's beats: the starts of GPU work, or with no GPU the moments at which the
 * trainer meets its input. */
#pragma once

#include "analyze/survey.h"

struct window_request {
    enum {
        WINDOW_STEADY,
        WINDOW_ALL,
        WINDOW_LAST,
        WINDOW_RANGE
    } kind;
    struct range range;
};

struct window {
    struct range range;
    bool each_device_its_own; /* from its first to its last work */
    bool has_rhythm;
    const char *kind;
    const char *description;
};

/* Needs the roles. `linked` is what roles_assign() returned. */
bool window_choose(struct window *window, struct window_request request, struct run *run,
                   struct survey *survey, int64_t trainer, bool linked, struct error *error);
