/* Time, divided among causes and the places behind them. */
#pragma once

#include "model/cause.h"

enum {
    TOP_PLACES = 4
};

/* Parts of the causes' time that the what-if model and the findings tell apart. */
enum part {
    PART_AWAITED,     /* input: waits for producers to make a batch */
    PART_OWN_STORAGE, /* input: the trainer's own reads and opens */
    PART_OWN_CLIENT,  /* input: the part of that on the CPU, in a server's client library */
    PART_HAND_OFF,    /* input: taking a finished batch over */
    PART_LOCKED_OUT,  /* input: waits for the interpreter lock while a loader's thread held it */
    PART_UNDECIDED,   /* host_cpu: in code that could be loading or training */
    PART_RUNNABLE,    /* host_cpu: waits for a core */
    PART_AFTER_SYNC,  /* host_cpu: in gaps that a synchronisation opened */
    PART_LOGGER,      /* host_wait: waits for a process or a peer that supplies nothing */
    PARTS,
};

struct breakdown {
    double causes[CAUSES];
    double parts[PARTS];
    int64_t logger; /* a thread of that process, or 0 for a peer */
    /* The producer behind most of PART_AWAITED, and one that stood between, such as a pin-memory
     * thread. Both are representatives, or 0. */
    uint32_t worker, relay;
    double worker_time;
    /* The largest few. The storage time of any others is in `causes` only. */
    struct top_place {
        uint32_t place;
        double time;
    } places[TOP_PLACES];
};

void breakdown_add_to_place(struct breakdown *breakdown, uint32_t place, double time);

/* `place` may be 0. */
static inline void breakdown_add(struct breakdown *breakdown, enum cause cause, uint32_t place,
                                 double time)
{
    breakdown->causes[cause] += time;
    if (place)
        breakdown_add_to_place(breakdown, place, time);
}

double breakdown_total(const struct breakdown *breakdown);

/* Adds `time`, divided as `pattern` is. The pattern must not be empty. */
void breakdown_add_like(struct breakdown *breakdown, const struct breakdown *pattern, double time);

/* Adds `factor` times `other`. */
void breakdown_add_scaled(struct breakdown *breakdown, const struct breakdown *other,
                          double factor);
/* Scales each cause by its share, and its parts and places with it. The input causes have one
 * share. */
void breakdown_scale_causes(struct breakdown *breakdown, const double shares[CAUSES]);
double breakdown_input(const struct breakdown *breakdown);
