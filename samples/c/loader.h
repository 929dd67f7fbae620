/* Reader threads that fill a bounded queue of batches, which the trainer takes in order. */
#pragma once

#include "model.h"
#include "reading.h"

struct loader;

struct loader *loader_start(const struct dataset *dataset, int readers, bool use_ring,
                            uint64_t steps);

/* Waits for the next batch. */
void loader_take(struct loader *loader, struct batch *batch);
void loader_finish(struct loader *loader);
