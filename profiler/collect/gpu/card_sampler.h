/* Records the cards' readings. A process of its own takes them, since a driver can hang. */
#pragma once

#include "collect/spool/tasks.h"

struct card_process_counts {
    int64_t own, other;
    int64_t eldest; /* of the job's own, or 0 */
};

struct card_sampler {
    pid_t reader; /* or -1 */
    int pipe;
    uint64_t read_at[EVENT_MAX_CARD];     /* 0 before a GPU's first reading */
    struct card_process_counts processes; /* of the reading that is arriving */
};

void card_sampler_start(struct card_sampler *sampler);

/* Adds the readings that have arrived. */
void card_sampler_collect(struct card_sampler *sampler, const struct tasks *tasks,
                          uint32_t pid_namespace);

/* Call after the kernel's counts were taken, which would otherwise include the reader's. */
void card_sampler_stop(struct card_sampler *sampler);
