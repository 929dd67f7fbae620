#include "loader.h"

#include <err.h>
#include <pthread.h>
#include <stdlib.h>

enum {
    QUEUE_SLOTS = 8
};

_Static_assert((int)BATCH == (int)MODEL_BATCH && (int)CLASSES == (int)MODEL_CLASSES,
               "the model must fit the data");

struct loader {
    const struct dataset *dataset;
    bool use_ring;
    uint64_t steps;
    pthread_mutex_t lock;
    pthread_cond_t filled, emptied;
    uint64_t next_to_read, next_to_take;
    bool is_ready[QUEUE_SLOTS];
    struct batch slots[QUEUE_SLOTS];
    int reader_count;
    pthread_t readers[];
};

static void decode(const struct sample samples[BATCH], struct batch *batch)
{
    for (int row = 0; row < BATCH; row++) {
        batch->labels[row] = samples[row].label % CLASSES;
        for (int input = 0; input < MODEL_INPUTS; input++)
            batch->inputs[row][input] = (float)samples[row].pixels[input] / 64 - 2;
    }
}

/* Waits until the step's slot is free. Returns false when all steps are given out. */
static bool claim_step(struct loader *loader, uint64_t *step)
{
    pthread_mutex_lock(&loader->lock);
    *step = loader->next_to_read++;
    while (*step < loader->steps && *step >= loader->next_to_take + QUEUE_SLOTS)
        pthread_cond_wait(&loader->emptied, &loader->lock);
    pthread_mutex_unlock(&loader->lock);
    return *step < loader->steps;
}

static void *read_batches(void *argument)
{
    struct loader *loader = argument;
    struct io_uring *ring = loader->use_ring ? ring_open() : NULL;
    struct sample samples[BATCH];
    for (uint64_t step = 0; claim_step(loader, &step);) {
        read_batch(ring, loader->dataset, step, samples);
        decode(samples, &loader->slots[step % QUEUE_SLOTS]);
        pthread_mutex_lock(&loader->lock);
        loader->is_ready[step % QUEUE_SLOTS] = true;
        pthread_mutex_unlock(&loader->lock);
        pthread_cond_signal(&loader->filled);
    }
    if (ring)
        ring_close(ring);
    return NULL;
}

struct loader *loader_start(const struct dataset *dataset, int readers, bool use_ring,
                            uint64_t steps)
{
    struct loader *loader = calloc(1, sizeof *loader + (size_t)readers * sizeof(pthread_t));
    if (!loader)
        err(1, "cannot start the loader");
    loader->dataset = dataset;
    loader->use_ring = use_ring;
    loader->steps = steps;
    loader->reader_count = readers;
    pthread_mutex_init(&loader->lock, NULL);
    pthread_cond_init(&loader->filled, NULL);
    pthread_cond_init(&loader->emptied, NULL);
    for (int index = 0; index < readers; index++)
        if (pthread_create(&loader->readers[index], NULL, read_batches, loader) != 0)
            errx(1, "cannot start a reader; use fewer --readers");
    return loader;
}

void loader_take(struct loader *loader, struct batch *batch)
{
    pthread_mutex_lock(&loader->lock);
    size_t slot = loader->next_to_take % QUEUE_SLOTS;
    while (!loader->is_ready[slot])
        pthread_cond_wait(&loader->filled, &loader->lock);
    *batch = loader->slots[slot];
    loader->is_ready[slot] = false;
    loader->next_to_take++;
    pthread_mutex_unlock(&loader->lock);
    pthread_cond_broadcast(&loader->emptied);
}

void loader_finish(struct loader *loader)
{
    for (int index = 0; index < loader->reader_count; index++)
        pthread_join(loader->readers[index], NULL);
    free(loader);
}
