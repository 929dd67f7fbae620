/* Time, divided among causes and the places behind them. */
#pragma once

#include "analyze/summary.h"

enum {
    BLAMED_PLACES = 4
};

/* Parts of the causes' time that the what-if model and the findings tell apart. */
enum part {
    PART_AWAITED,     /* input: waits for suppliers to make a batch */
    PART_OWN_STORAGE, /* input: the trainer's own reads and opens */
    PART_HAND_OFF,    /* input: taking a finished batch over */
    PART_RUNNABLE,    /* host_cpu: waits for a core */
    PART_AFTER_SYNC,  /* host_cpu: in gaps that a synchronisation opened */
    PART_REPORTING,   /* host_wait: waits for a process or a peer that supplies nothing */
    PARTS,
};

struct blame {
    double causes[CAUSES];
    double parts[PARTS];
    int64_t reported_to; /* a thread of that process, or 0 for a peer */
    /* The supplier behind most of PART_AWAITED, and one that stood between, such as a pin-memory
     * thread. Both are actors, or 0. */
    uint32_t worker, relay;
    double worker_time;
    /* The largest few. The storage time of any others is in `causes` only. */
    struct blamed_place {
        uint32_t place;
        double time;
    } places[BLAMED_PLACES];
};

/* `place` may be 0. */
void blame_add(struct blame *blame, enum cause cause, uint32_t place, double time);
double blame_total(const struct blame *blame);

/* Adds `time`, divided as `pattern` is. The pattern must not be empty. */
void blame_add_like(struct blame *blame, const struct blame *pattern, double time);

/* Adds `factor` times `other`. */
void blame_add_scaled(struct blame *blame, const struct blame *other, double factor);
double blame_input(const struct blame *blame);
