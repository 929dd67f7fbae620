/* Writes records to the spool. Nothing here locks, allocates, waits or touches errno. */
#pragma once

#include "record.h"

#include <stdbool.h>
#include <stddef.h>

/* Safe to share between threads and with signal handlers. Zero it after a fork. */
struct spool_writer {
    _Atomic uint64_t lease; /* the chunk's generation << 32 | its index + 1 */
    struct record_origin origin;
};

/* NULL until spool_attach() has succeeded. */
extern struct spool *spool;

/* Maps the spool that the environment names. On failure the probe stays off. */
bool spool_attach(void);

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
