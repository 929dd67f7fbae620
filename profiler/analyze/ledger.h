/* One device's time over its window, interval by interval. */
#pragma once

#include "analyze/host.h"

enum {
    LEDGER_INTERVALS = 120
};

/* Some time of a device, as it was explained. On a CPU, CAUSE_HOST_CPU is its busy time. */
struct booking {
    size_t device; /* in the order of the survey's GPUs */
    struct range time;
    int64_t thread; /* that it was explained by, or 0 */
    const struct blame *blame;
};

struct booking_tap {
    void (*take)(void *context, const struct booking *booking); /* or NULL */
    void *context;
};

struct ledger {
    const struct survey *survey;
    struct range window;
    int64_t busy, copy_only, collective_only;
    double idle[LEDGER_INTERVALS][CAUSES];
    double runnable[LEDGER_INTERVALS]; /* the part of host_cpu spent waiting for a core */
    struct blame total;
    double *idle_by_place; /* shared by all devices */
    size_t device;
    struct booking_tap tap;
};

/* How to explain some idle time. Where records were lost it is unknown regardless. */
struct entry {
    const struct host *host;
    int64_t thread; /* by what this thread was doing, or if it is 0 by `cause` */
    enum cause cause;
    bool follows_sync;
    /* This share of what is known not to be input is owed to earlier input, divided as `debt`. */
    double owed_share;
    const struct blame *debt;
};

/* Books `range`, as far as it is in the window. */
void ledger_book(struct ledger *ledger, struct range range, const struct entry *entry);

/* Fills in the device's times so that they add up exactly. `starved_share` of the trainer's waits
 * for a core were the loader's doing. */
void ledger_close(struct ledger *ledger, double starved_share, struct device_summary *device);
