/* Whether calls on one mount take longer when they overlap, as they do on a saturated disk. */
#pragma once

#include "analyze/survey.h"

enum {
    CROWDING_KEPT = 128
};

/* Calls arrive by their ends, so each is judged once half as many later ones are known. */
struct crowding {
    struct crowded_call {
        struct range time;
        bool is_open;
    } recent[CROWDING_KEPT];
    int64_t count;
    struct overlap_effect reads, opens;
};

/* Takes a read or an open that blocked. */
void crowding_add(struct crowding *crowding, struct range time, bool is_open);
void crowding_finish(struct crowding *crowding);
