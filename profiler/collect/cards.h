/* Records NVML's readings. A process of its own takes them, since NVML can hang with its driver. */
#pragma once

#include "collect/tasks.h"

struct cards {
    pid_t reader; /* or -1 */
    int pipe;
    uint64_t read_at[EVENT_MAX_CARD]; /* 0 before a card's first reading */
};

void cards_start(struct cards *cards);

/* Adds the readings that have arrived. */
void cards_collect(struct cards *cards, const struct tasks *tasks, uint32_t pid_namespace);

/* Call after the kernel's counts were taken, which would otherwise include the reader's. */
void cards_stop(struct cards *cards);
