/* Replays a trainer's launches and synchronisations without its input time.
 *
 * A trainer that loads while queued kernels run loses its lead over the GPU, which then idles
 * later, between launches. So input time is counted up as lead that the trainer would have had. A
 * gap uses lead up, and a synchronisation wipes it out, since the trainer would have waited there
 * instead. */
#pragma once

#include "analyze/ledger.h"

/* What the replay leaves out of the trainer's time. */
enum removal {
    REMOVE_INPUT,
    REMOVE_SUPPLIERS,
    REMOVE_SUPPLIERS_AND_STORAGE,
    REMOVALS,
};

struct replay {
    const struct host *host;
    int64_t trainer;
    struct range window;
    int64_t reached;           /* of the trainer's time */
    ARRAY(struct range) syncs; /* still to come, by their starts */
    size_t next_sync;
    int64_t synced_until;
    double lead[REMOVALS];
    struct blame debt;      /* the input time behind the lead */
    double saved[REMOVALS]; /* idle time that vanishes */
    struct blame host_time;
    int64_t gaps_after_syncs;
    double sync_time;
};

double replay_removes(enum removal removal, const struct blame *time);
void replay_add_sync(struct replay *replay, struct range call);

/* Takes the next gap, whose work was launched within it, and completes its ledger entry. */
void replay_gap(struct replay *replay, struct range gap, int64_t launched, struct entry *entry);

/* No gap is left to take before `time`. */
void replay_busy_until(struct replay *replay, int64_t time);
void replay_free(struct replay *replay);
