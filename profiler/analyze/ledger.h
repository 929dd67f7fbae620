/* One device's time over its window, interval by interval. */
#pragma once

#include "analyze/host.h"

enum {
    LEDGER_INTERVALS = 120
};

struct ledger {
    const struct survey *survey;
    struct range window;
    int64_t busy, copy_only, collective_only;
    double idle[LEDGER_INTERVALS][CAUSES];
    double *idle_by_place; /* shared by all devices */
};

/* Books `range`, as far as it is in the window, to what `thread` was doing. With a thread of 0,
 * books it to `cause`. Where records were lost it is unknown either way. */
void ledger_book(struct ledger *ledger, struct range range, const struct host *host, int64_t thread,
                 enum cause cause);

/* Fills in the device's times so that they add up exactly. */
void ledger_close(struct ledger *ledger, struct device_summary *device);
