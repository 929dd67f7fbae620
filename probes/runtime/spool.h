/* Writes records to the spool. Nothing here locks, allocates, waits or touches errno. */
#pragma once

#include "shared/record.h"

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* Safe to share between threads and with signal handlers. Zero it after a fork. */
struct spool_writer {
    _Atomic uint64_t lease; /* the chunk's generation << 32 | its index + 1 */
    struct record_origin origin;
};

/* NULL until spool_attach() has succeeded. */
extern __attribute__((visibility("hidden"))) struct spool *spool;
extern char spool_path[];

/* Maps the spool that the environment names. On failure the probe stays off. */
bool spool_attach(void);

/* Unmaps what a lowered `ulimit -v` leaves no room for. */
void spool_fit_address_limit(void);

static inline bool spool_is_recording(void)
{
    return spool && atomic_load_explicit(&spool->phase, memory_order_relaxed) == SPOOL_RECORDING;
}

uint32_t spool_pid_namespace(void);

/* Copies a record and its text, which may be NULL. Returns false, and counts the loss, when the
 * spool is full. */
bool spool_write(struct spool_writer *writer, const struct record *record, size_t size,
                 const char *text);

/* Hands the writer's chunk back early. */
void spool_release(struct spool_writer *writer);

/* A lease on the chunk that holds that record, which the collector must not have taken yet. */
static inline uint64_t spool_lease_of(const struct record *record)
{
    uint64_t index =
        (uint64_t)((const char *)record - (const char *)spool->chunks) / SPOOL_CHUNK_BYTES;
    return (uint64_t)CHUNK_GENERATION(spool->chunks[index].state) << 32 | (index + 1);
}

static inline bool spool_lease_holds(uint64_t lease)
{
    return CHUNK_GENERATION(spool->chunks[(uint32_t)lease - 1].state) == CHUNK_GENERATION(lease);
}

/* Counts the loss if there is none. */
unsigned char *spool_reserve_in_new_chunk(struct spool_writer *writer, size_t size);

/* Adds `amount` to the leased chunk's state, if the lease holds and `room` bytes are left.
 * Returns where the unreserved part began. */
static inline unsigned char *spool_advance_lease(struct spool_writer *writer, uint64_t amount,
                                                 size_t room)
{
    uint64_t lease = atomic_load_explicit(&writer->lease, memory_order_acquire);
    if (lease == 0)
        return NULL;
    struct spool_chunk *chunk = &spool->chunks[(uint32_t)lease - 1];
    uint64_t state = atomic_load_explicit(&chunk->state, memory_order_relaxed);
    do {
        if (CHUNK_GENERATION(state) != CHUNK_GENERATION(lease) || (state & CHUNK_SEALED) ||
            CHUNK_USED(state) + room > sizeof chunk->data)
            return NULL;
    } while (!atomic_compare_exchange_weak(&chunk->state, &state, state + amount));
    return chunk->data + CHUNK_USED(state);
}

/* spool_write(), for a caller whose size is a constant. Returns the copy, or NULL. */
HOT struct record *spool_write_inline(struct spool_writer *writer, const struct record *record,
                                      size_t size, const char *text)
{
    enum {
        LOOK_AHEAD_BYTES = 256
    };
    size_t text_size = text ? strnlen(text, RECORD_MAX_TEXT) : 0;
    /* Free chunks are zeroed, so the text's NUL only needs room. */
    size_t total = (size + text_size + (text != NULL) + 7) & ~(size_t)7;
    unsigned char *slot = spool_advance_lease(writer, total, total);
    if (!slot && !(slot = spool_reserve_in_new_chunk(writer, total)))
        return NULL;
    /* The collector's core had these lines last, and the next exchange would wait for them. */
    __builtin_prefetch(slot + LOOK_AHEAD_BYTES, 1);
    struct record *head = (struct record *)slot;
    head->size = (uint16_t)total;
    head->time = record->time;
    memcpy(head + 1, record + 1, size - sizeof *record);
    if (text)
        memcpy(slot + size, text, text_size);
    /* Release: the collector takes a record as whole once it sees the kind. */
    atomic_store_explicit(&head->kind, atomic_load_explicit(&record->kind, memory_order_relaxed),
                          memory_order_release);
    return head;
}
