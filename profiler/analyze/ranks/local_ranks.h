/* Takes a recording with several ranks, such as torchrun's, and gives a stream of one rank's
 * events, as if it had been recorded alone. */
#pragma once

#include "analyze/ranks/membership.h"
#include "store/run.h"

struct local_ranks {
    const struct stream *whole;
    struct membership members;
    bool
        needs_views; /* the whole recording would not be surveyed as one rank of the right number */
    int64_t *by_thread;
    size_t threads, processes;
    int64_t launcher;
    int64_t shown;
};

/* Unnamed ranks are numbered from `first`. */
void local_ranks_find(struct local_ranks *local, const struct stream *whole,
                      const struct survey *survey, int64_t first);

/* Processes outside any rank go with the first. The stream holds until the next is asked for. */
struct stream local_ranks_show(struct local_ranks *local, int64_t rank);

/* The numbers of the processes in that rank. */
number_list local_ranks_processes(const struct local_ranks *local, int64_t rank);
void local_ranks_free(struct local_ranks *local);
