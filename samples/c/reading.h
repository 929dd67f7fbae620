/* The two ways to read a batch. */
#pragma once

#include "dataset.h"

enum {
    BATCH = 32
};

struct io_uring;

/* Exits if this build or this machine has no io_uring. */
struct io_uring *ring_open(void);
void ring_close(struct io_uring *ring);

/* One pread after another, or with a ring all at once. */
void read_batch(struct io_uring *ring, const struct dataset *dataset, uint64_t step,
                struct sample samples[BATCH]);
