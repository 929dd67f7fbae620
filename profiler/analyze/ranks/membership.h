/* Takes a recording's survey, and gives the ranks in it and the processes of each. Ranks are
 * trainers that work together. A launcher's variables name them, and stand for those that show too
 * little. */
#pragma once

#include "analyze/survey/facts.h"

struct membership {
    number_list ranks;   /* rising; empty if the recording has none */
    int64_t *by_process; /* NOT_MEASURED for a process outside all ranks, such as their launcher */
    int64_t size;        /* the ranks of the whole job */
    bool is_unnamed;     /* no launcher says where these stand among other recordings' ranks */
    bool adopts_a_label; /* a trainer's rank is known only from its child's variables */
};

/* Unnamed ranks are numbered from `first`. */
struct membership membership_find(const struct survey *survey, int64_t first);
void membership_free(struct membership *membership);
