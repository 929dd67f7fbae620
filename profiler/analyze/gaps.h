/* Joins a device's bookings into gaps, and finds the chain behind one: the thread that the device
 * waited for, the worker that this waited for, and the files that the worker was reading. */
#pragma once

#include "analyze/ledger.h"
#include "analyze/storage.h"

enum {
    GAP_FILES = 3
};

struct gap_summary {
    size_t device;     /* as in a booking */
    int64_t gpu;       /* its index, or NOT_MEASURED for a trainer that stands in */
    int64_t rank;      /* or NOT_MEASURED */
    int64_t recording; /* in a merged run */
    int64_t shift;     /* from the times here to the run's */
    struct range time;
    enum cause cause;
    double causes[CAUSES];
    struct party waiter, relay, worker;
    struct gap_file {
        char *path; /* NULL past the last */
        int64_t blocked;
    } files[GAP_FILES];
    bool read_earlier; /* those files were read just before the gap, not in it */
    /* The longest wait for them: a moment within it, its thread, and whether it was no call. */
    int64_t read_at;
    struct party reader;
    bool read_by_fault;
};

/* `wants_chain` sees a gap before its parties and files are known. `take` must copy the paths. */
struct gap_handler {
    bool (*wants_chain)(void *context, const struct gap_summary *gap);
    void (*take)(void *context, const struct gap_summary *gap); /* or NULL */
    void *context;
};

struct gaps {
    const struct timelines *timelines;
    const struct storage *storage;
    struct gap_handler handler;
    int64_t recording, shift;
    ARRAY(struct open_gap) open; /* by device */
};

void gaps_add(struct gaps *gaps, const struct booking *booking);

/* Hands over the last ones. */
void gaps_finish(struct gaps *gaps);
