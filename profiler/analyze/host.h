/* Gives a cause to what a trainer, or a thread that launches for it, did over some range.
 * Its own work comes out as CAUSE_HOST_CPU, which on a CPU device is busy time. */
#pragma once

#include "analyze/feeders.h"
#include "analyze/turnover.h"

struct host {
    const struct timelines *timelines;
    struct feeders *feeders;
    /* The input is accounted for: a supplier is linked, loading is marked, or the trainer reads.
     * Otherwise anything that it waits for could be a loader whose reads were not seen. */
    bool pipeline_is_visible;
    bool has_suppliers;
    struct turnover turnover;
};

/* Adds exactly the range's length to `blame`. */
void host_explain(const struct host *host, int64_t thread, struct range range, struct blame *blame);
