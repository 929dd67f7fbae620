/* The ranks of a job, each with a summary of its own. */
#pragma once

#include "analyze/attribute/attribute.h"
#include "analyze/ranks/clocks.h"
#include "analyze/ranks/local_ranks.h"

struct job_rank {
    struct summary summary; /* in its own times */
    struct alignment alignment;
    size_t stream;
    const struct local_ranks *local; /* the ranks of that stream */
    struct window_request window;
};

struct job_steps {
    struct step_loss *worst; /* by the first rank's steps: the largest of any rank's */
    size_t count;
};

struct job_ranks {
    ARRAY(struct job_rank) list; /* by rank */
    struct job_steps steps;
};
