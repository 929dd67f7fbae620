/* How busy the job's cores are, which shows when other programs use them too. */
#pragma once

#include "base/memory.h"
#include "store/sink.h"

#include <sched.h>

struct core_ticks {
    uint64_t all, idle;
};

struct core_meter {
    cpu_set_t watched;
    uint64_t sampled_at;
    bool are_full;                 /* under half a core idled in the latest sample */
    int64_t full_time;             /* so far */
    ARRAY(struct core_ticks) last; /* by core */
};

/* Records an EVENT_CORES for the watched cores since the last call, if the kernel counts their
 * time. */
void core_meter_sample(struct core_meter *meter, const struct sink *sink);
void core_meter_free(struct core_meter *meter);
